// Unsaved typing is kept twice: here at once, for when the server stops, and in the lab soon
// after, for when the page comes back in another browser or on another port.
import { ask } from "../server.js";
import { recallAll, remember } from "../storage.js";

const PAUSE_MILLISECONDS = 400;
const LARGEST_AT_EXIT = 20_000;
const prefix = `draft:${document.body.dataset.context}:`;
const unsent = new Map();
let timer;
let sending = Promise.resolve();

export function newDraftId() {
  return [...crypto.getRandomValues(new Uint8Array(8))].map((n) => n.toString(16).padStart(2, "0")).join("");
}

/** A null text ends the draft. */
export function keepDraft({ id, key, text, base = null }) {
  const draft = { id, key, text, base, time: Date.now() };
  remember(prefix + id, draft);
  unsent.set(id, draft);
  clearTimeout(timer);
  timer = setTimeout(sendDrafts, text === null ? 0 : PAUSE_MILLISECONDS);
}

export function sendDrafts() {
  sending = sending.then(() => Promise.all([...unsent.values()].map(send)));
}

async function send(draft) {
  try {
    await ask("keep_draft", { draft }, { keepalive: (draft.text ?? "").length < LARGEST_AT_EXIT });
  } catch {
    return; // it is sent again when the server is back
  }
  if (unsent.get(draft.id) !== draft) return;
  unsent.delete(draft.id);
  if (draft.text === null) remember(prefix + draft.id, null);
}

/** The newest first. */
export async function keptDrafts() {
  const latest = new Map();
  for (const draft of [...(await ask("drafts")), ...recallAll(prefix)]) {
    if (!(latest.get(draft.id)?.time > draft.time)) latest.set(draft.id, draft);
  }
  const drafts = [...latest.values()].sort((a, b) => b.time - a.time);
  drafts.filter(({ text }) => text === null).forEach(keepDraft);
  return drafts.filter(({ text }) => text !== null);
}
