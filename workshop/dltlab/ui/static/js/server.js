// Orders go to the server, and topics come back. Every address is relative, for a proxy's sake.
import { one, parsed, patch } from "./dom.js";
import { mountWidgets } from "./widgets.js";

export const REFUSED = "Dltlab-Refused";
export const topics = {};
const latest = {};
const listeners = [];
let standIns = {};
let socket;

export class Refusal extends Error {
  constructor({ code, html }) {
    super(code);
    Object.assign(this, { code, html });
  }
}

function offline() {
  const html = "The server does not answer. Reload the page, or ask whoever started it for its new address.";
  throw new Refusal({ code: "OFFLINE", html });
}

/** The request names the lesson that this tab shows, unless an earlier one is given. */
export async function ask(order, fields = {}, { lesson = topics.lesson?.number, ...options } = {}) {
  const request = { method: "POST", body: JSON.stringify(fields), ...options };
  const response = await fetch(`do/${order}${lesson ? `?lesson=${lesson}` : ""}`, request).catch(offline);
  const type = response.headers.get("content-type");
  if (response.ok && type === "application/octet-stream") return response.blob().catch(offline);
  if (!type?.includes("json") || !(response.ok || response.headers.has(REFUSED))) offline();
  const answer = await response.json().catch(offline);
  if (socket.readyState === WebSocket.OPEN) socket.send("look");
  if (response.headers.has(REFUSED)) throw new Refusal(answer);
  return answer;
}

/** The listener is called after any of these topics has changed, and is on the screen. */
export function on(names, listener) {
  listeners.push({ names: [names].flat(), listener });
}

/** Shows these in place of the latest topics, such as those of an earlier update. */
export function showInstead(others) {
  const names = Object.keys({ ...standIns, ...others });
  standIns = others;
  publish(names);
}

export function fill(target, html) {
  patch(target, parsed(html));
  mountWidgets(target);
}

export function connect() {
  socket = new WebSocket(new URL("live", location.href.replace(/^http/, "ws")));
  socket.onopen = () => receive({ isOnline: true });
  socket.onmessage = (message) => receive(JSON.parse(message.data));
  socket.onclose = () => {
    receive({ isOnline: false });
    setTimeout(connect, 1500);
  };
}

function receive(changes) {
  Object.assign(latest, changes);
  publish(Object.keys(changes).filter((name) => !(name in standIns)));
}

function publish(names) {
  const before = { ...topics };
  for (const name of names) {
    topics[name] = standIns[name] ?? latest[name];
    const slot = one(`[data-topic="${name}"]`);
    if (slot) fill(slot, topics[name]);
  }
  for (const each of listeners) {
    if (each.names.some((name) => names.includes(name))) each.listener(before);
  }
}
