// A whole result as a chart. The server chooses the points, and renders the choices with them.
import { all, element, one, parsed } from "./dom.js";
import { ask, fill, Refusal } from "./server.js";
import { shownIn } from "./widgets.js";

// By a result's columns, so that they last through another run of the query, or an update.
const choicesFor = new Map();

/** Returns how to dispose of it. */
export function chartResult(frame) {
  const parent = frame.parentElement;
  const listening = new AbortController();
  const columns = () => JSON.stringify(JSON.parse(one(".grid", parent).dataset.grid).columns);
  let requests = 0;

  async function draw() {
    const kind = one(".chart-kind", parent)?.value;
    if (!kind || !frame.isConnected) return;
    const number = ++requests;
    const fields = { ...shownIn(one(".grid", parent)), kind, choices: choicesFor.get(columns()) };
    frame.ariaBusy = "true";
    const answer = await ask("chart", fields).catch((error) => error);
    if (number !== requests) return;
    frame.ariaBusy = "false";
    if (!(answer instanceof Error)) return fill(frame, answer);
    if (!(answer instanceof Refusal)) throw answer;
    showRefusal(frame, answer);
  }

  parent.addEventListener("change", ({ target }) => {
    if (frame.contains(target)) choicesFor.set(columns(), choicesIn(frame));
    if (frame.contains(target) || target.matches(".chart-kind")) draw();
  }, { signal: listening.signal });
  parent.addEventListener("viewed", draw, { signal: listening.signal });
  draw();
  return () => listening.abort();
}

function choicesIn(frame) {
  const valueOf = ({ name, value }) => (name === "aggregate" ? value : value ? Number(value) : null);
  return Object.fromEntries(all("select", frame).map((select) => [select.name, valueOf(select)]));
}

/** The choices stay, since another may do. */
function showRefusal(frame, { html }) {
  const message = element("div", { class: "empty", role: "alert" }, element("p", {}, parsed(html)));
  frame.replaceChildren(...all(".strip", frame), message);
}
