// The open files: what was typed in each, and how that stands to the file on disk.
import { reporting } from "../actions.js";
import { one } from "../dom.js";
import { randomId } from "../random_id.js";
import { Refusal, ask, on, topics } from "../server.js";
import { toast } from "../toasts.js";
import { changeBetween, changeOfKind, newState, newView } from "./code.js";
import { endDraft, keepDraft, keptDrafts, sendDrafts } from "./drafts.js";
import { marks, marksFor } from "./marks.js";

export const buffers = new Map();
export const view = newView(one("#code"));
export let current = null;

const stateOf = (buffer) => (buffer === current ? view.state : buffer.state);
export const textOf = (buffer) => stateOf(buffer).doc.toString();
export const isUnsaved = (buffer) => textOf(buffer) !== buffer.saved;
export const nameOf = (key) => key.split("/").at(-1);
const announce = () => document.dispatchEvent(new Event("buffers"));

// One thing at a time, so that a reload cannot overtake a save.
let turn = Promise.resolve();
const inTurn = (work) => (...given) => (turn = turn.catch(() => {}).then(() => work(...given)));

function change(buffer, spec) {
  if (buffer === current) view.dispatch(spec);
  else buffer.state = buffer.state.update(spec).state;
}

function noteDraft(buffer) {
  const text = isUnsaved(buffer) ? textOf(buffer) : null;
  if (text !== null || buffer.hasDraft) keepDraft({ ...buffer, text });
  buffer.hasDraft = text !== null;
  announce();
}

function setText(buffer, text) {
  change(buffer, { changes: changeBetween(textOf(buffer), text) });
  noteDraft(buffer);
}

function adopt(buffer, { text, version, hides_secret }) {
  Object.assign(buffer, { saved: text, base: version, isInConflict: false, hidesSecret: hides_secret });
  setText(buffer, text);
}

async function load({ key, since, text, version, language, hides_secret }) {
  const buffer = { id: randomId(), key, since, saved: text, base: version, hidesSecret: hides_secret };
  const onChange = () => {
    noteDraft(buffer);
    if (buffer.isInConflict && !isUnsaved(buffer)) followDisk();
  };
  buffer.state = await newState({ text, language, label: key, onChange, extensions: [marks] });
  change(buffer, marksFor(key));
  buffers.set(key, buffer);
  return buffer;
}

const loaded = async (key) => buffers.get(key) ?? load(await ask("read", { key }));

function show(buffer) {
  if (current) current.state = view.state;
  if (buffer && buffer !== current) view.setState(buffer.state);
  current = buffer ?? null;
  announce();
}

function drop(buffer) {
  if (buffer.hasDraft) keepDraft({ ...buffer, text: null });
  buffers.delete(buffer.key);
  show(buffer === current ? [...buffers.values()].at(-1) : current);
}

export const open = inTurn(async (key) => show(await loaded(key)));

/** It stays open if more was typed while it was being saved. */
export const close = inTurn((buffer, discards) => (discards || !isUnsaved(buffer)) && drop(buffer));

/** Files with unsaved typing stay open too. */
export const showOnly = inTurn(async (keys) => {
  [...buffers.values()].filter((each) => !isUnsaved(each) && !keys.includes(each.key)).forEach(drop);
  const present = keys.filter((key) => key in topics.files);
  for (const key of present) await reporting(() => loaded(key));
  show(buffers.get(present[0]) ?? current);
});

/** Gives where the file's other version was put, if it had to give way. */
export const save = inTurn(async (buffer, { insists = false, mayCreate = true } = {}) => {
  const [{ key, base, since }, text] = [buffer, textOf(buffer)];
  const isDue = buffer.isRemoved ? mayCreate : isUnsaved(buffer) || insists;
  if (!isDue || buffers.get(key) !== buffer) return;
  try {
    const saved = await ask("save", { key, text, base, since, insists, may_create: mayCreate });
    buffer.isRemoved = !saved;
    if (saved) Object.assign(buffer, { saved: text, base: saved.version, isInConflict: false });
    return saved?.aside;
  } catch (error) {
    buffer.isInConflict ||= error.code === "FILE_CHANGED";
    show(buffer);
    throw error;
  } finally {
    noteDraft(buffer);
  }
});

/** Only Save itself makes a deleted file again. One that cannot be saved keeps no other from it. */
export async function saveAll({ mayCreate = false } = {}) {
  const results = await Promise.allSettled([...buffers.values()].map((each) => save(each, { mayCreate })));
  const failure = results.findLast(({ status }) => status === "rejected");
  if (failure) throw failure.reason;
}

/** Gives where the typing was put, with all that was typed on the way there. */
async function setAside(buffer) {
  const text = textOf(buffer);
  const aside = await ask("set_aside", { key: buffer.key, text });
  return text === textOf(buffer) ? aside : setAside(buffer);
}

export const takeTheirs = inTurn(async (buffer) => {
  const theirs = await ask("read", { key: buffer.key });
  const aside = await setAside(buffer);
  adopt(buffer, theirs);
  return aside;
});

/** Its tab keeps its place, and its text can still be undone. */
async function followRename(buffer, { key, language }) {
  const [newKind, other] = [await changeOfKind({ language, label: key }), buffers.get(key)];
  if (other && isUnsaved(other)) {
    toast({ text: `Your typing in the earlier ${nameOf(key)} is kept as ${await setAside(other)}.` });
  }
  if (other && other === current) show(buffer);
  if (other) drop(other);
  const inOrder = [...buffers.values()];
  buffer.key = key;
  buffers.clear();
  inOrder.forEach((each) => buffers.set(each.key, each));
  change(buffer, newKind);
}

async function follow(buffer) {
  const file = await ask("read_again", { key: buffer.key, since: buffer.since });
  if (!file) {
    Object.assign(buffer, { isRemoved: true, isInConflict: false });
    return isUnsaved(buffer) || drop(buffer);
  }
  if (file.key !== buffer.key) await followRename(buffer, file);
  Object.assign(buffer, { isRemoved: false, since: file.since });
  if (!isUnsaved(buffer) || file.text === textOf(buffer)) return adopt(buffer, file);
  buffer.isInConflict = file.version !== buffer.base;
  if (!buffer.isInConflict) buffer.saved = file.text;
  noteDraft(buffer);
}

/** After an outage even a file that looks the same may be another, which took its name. */
const followDisk = inTurn(async ({ afterOutage } = {}) => {
  for (const buffer of [...buffers.values()]) {
    const isCurrent = topics.files[buffer.key] === buffer.base && !buffer.isInConflict && !buffer.isRemoved;
    if (buffers.get(buffer.key) !== buffer || (isCurrent && !afterOutage)) continue;
    await follow(buffer).catch(ignoreRefusal); // tried again at the next change
  }
  announce();
});

function ignoreRefusal(error) {
  if (!(error instanceof Refusal)) throw error;
}

/** Gives its buffer, if that now has its text. */
async function restore(draft) {
  const file = await ask("read_again", { key: draft.key, since: draft.since });
  const gone = { key: draft.key, since: draft.since, text: "", version: null };
  const buffer = buffers.get((file ?? gone).key) ?? (await load(file ?? gone));
  buffer.isRemoved = !file;
  if (draft.text === buffer.saved || draft.text === textOf(buffer)) return null;
  if (isUnsaved(buffer)) {
    const aside = await ask("set_aside", { key: buffer.key, text: draft.text });
    toast({ text: `Another tab had other typing in ${nameOf(buffer.key)}. That is kept as ${aside}.` });
    return null;
  }
  buffer.isInConflict = buffer.base !== null && buffer.base !== draft.base;
  buffer.base = draft.base;
  setText(buffer, draft.text);
  show(buffer);
  return buffer;
}

let areDraftsDue = false;
const namesIn = (keys) => [...new Set(keys.map(nameOf))].join(", ");

/** Typing stays with its own tab while that is open, or each would conflict with the other. */
export const restoreDrafts = inTurn(async () => {
  const [restored, left, isFirstTry] = [[], [], !areDraftsDue];
  areDraftsDue = false;
  const leaveForLater = (error) => {
    ignoreRefusal(error);
    areDraftsDue = true;
  };
  for (const { draft, isInUse } of (await keptDrafts().catch(leaveForLater)) ?? []) {
    if (isInUse) left.push(draft.key);
    else await restore(draft).then((buffer) => {
      if (buffer) restored.push(buffer.key);
      endDraft(draft);
    }, leaveForLater);
  }
  areDraftsDue ||= left.length > 0;
  if (restored.length) toast({ text: `Your unsaved typing in ${namesIn(restored)} is back.` });
  if (left.length && isFirstTry) toast({ text: `Another tab has unsaved typing in ${namesIn(left)}.` });
});

on("files", () => followDisk());
on("problems", () => buffers.forEach((buffer) => change(buffer, marksFor(buffer.key))));
on("isOnline", () => {
  if (!topics.isOnline) return;
  sendDrafts();
  if (topics.files) followDisk({ afterOutage: true });
  if (areDraftsDue) restoreDrafts();
});
addEventListener("focus", () => areDraftsDue && restoreDrafts());
// A tab in another browser may have taken over this one's drafts, and then ended them.
document.addEventListener("visibilitychange", () => {
  buffers.forEach(noteDraft);
  sendDrafts();
});
