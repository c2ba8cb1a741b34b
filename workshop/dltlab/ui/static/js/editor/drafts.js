// Unsaved typing is kept twice: here at once, for when the server stops, and in the lab soon
// after, for when the page comes back in another browser or on another port.
import { ask } from "../server.js";
import { recall, recallAll, remember } from "../storage.js";

const PAUSE_MILLISECONDS = 400;
const ANSWER_MILLISECONDS = 400;
const LARGEST_AT_EXIT = 20_000;
const prefix = `draft:${document.body.dataset.context}:`;
const unsent = new Map();
const ownIds = new Set();
const tabs = new BroadcastChannel(prefix);
let timer;
let sending = Promise.resolve();
let lastTime = 0;
let isRemembered = true;

/** Also for a file since closed, whose draft the server may not have ended yet. */
export const isOwnDraft = (id) => ownIds.has(id);

/** A null text ends the draft. */
export function keepDraft({ id, key, text, base = null, since = null }) {
  ownIds.add(id);
  lastTime = Math.max(Date.now(), lastTime + 1);
  keep({ id, key, text, base, since, time: lastTime });
}

/** For a draft that this tab has taken over. What its own tab has typed since is kept. */
export const endDraft = (draft) => keep({ ...draft, text: null });

const isSuperseded = (draft) => recall(prefix + draft.id)?.time > draft.time;

function keep(draft) {
  const isKept = isSuperseded(draft) || remember(prefix + draft.id, draft);
  if (draft.text !== null) isRemembered = isKept;
  unsent.set(draft.id, draft);
  clearTimeout(timer);
  timer = setTimeout(sendDrafts, draft.text === null ? 0 : PAUSE_MILLISECONDS);
}

/** A draft ends only once the lab has those that may have taken its text over. */
export function sendDrafts() {
  const sendAll = (isWanted) => Promise.all([...unsent.values()].filter(isWanted).map(send));
  sending = sending.then(async () => {
    const results = await sendAll(({ text }) => text !== null);
    if (results.every(Boolean)) await sendAll(({ text }) => text === null);
  });
}

async function send(draft) {
  try {
    await ask("keep_draft", { draft }, { keepalive: (draft.text ?? "").length < LARGEST_AT_EXIT });
  } catch {
    return false; // it is sent again when the server is back
  }
  if (unsent.get(draft.id) === draft) {
    unsent.delete(draft.id);
    if (draft.text === null && !isSuperseded(draft)) remember(prefix + draft.id, null);
  }
  return true;
}

tabs.addEventListener("message", ({ data }) => data === "ask" && tabs.postMessage([...ownIds]));

/** Of this browser's other tabs. One that does not answer in time counts as closed. */
async function idsInOpenTabs() {
  const [ids, signal] = [[], AbortSignal.timeout(ANSWER_MILLISECONDS)];
  tabs.addEventListener("message", ({ data }) => data === "ask" || ids.push(...data), { signal });
  tabs.postMessage("ask");
  await new Promise((resolve) => (signal.onabort = resolve));
  return ids;
}

/** Those of other tabs, the newest first. Each says whether its tab is still open. */
export async function keptDrafts() {
  const latest = new Map();
  for (const draft of [...(await ask("drafts")), ...recallAll(prefix)]) {
    if (!(latest.get(draft.id)?.time > draft.time)) latest.set(draft.id, draft);
  }
  const drafts = [...latest.values()].sort((a, b) => b.time - a.time);
  drafts.filter(({ text }) => text === null).forEach(endDraft);
  const others = drafts.filter(({ id, text }) => text !== null && !ownIds.has(id));
  const inUse = others.length ? await idsInOpenTabs() : [];
  return others.map((draft) => ({ draft, isInUse: inUse.includes(draft.id) }));
}

// With the browser's store full or forbidden, typing that is not sent yet is nowhere else.
addEventListener("beforeunload", (event) => {
  if (!isRemembered && [...unsent.values()].some(({ text }) => text !== null)) event.preventDefault();
});
