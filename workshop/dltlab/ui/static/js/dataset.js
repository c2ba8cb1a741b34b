// The chosen dataset and the chosen update: each tab has its own.
import { offer, offerWithoutSaving, reporting, saveFirst } from "./actions.js";
import { one } from "./dom.js";
import { markChosen } from "./graph.js";
import { bringUp, isShown, showPanel } from "./panes.js";
import { ask, fill, on, showInstead, topics } from "./server.js";

const target = one("#dataset");
let wanted = null;
let earlierUpdate = null;
let requests = 0;

export const chosenDataset = () => wanted?.name;
export const chosenView = () => wanted?.view;
export const isViewingEarlier = () => earlierUpdate !== null;

async function load(request) {
  const number = ++requests;
  target.ariaBusy = "true";
  try {
    const { name, html } = await ask("dataset", { ...request, update: earlierUpdate });
    if (number !== requests) return;
    const isOther = name !== wanted?.name;
    wanted = { ...request, name };
    fill(target, html);
    target.dispatchEvent(new Event("filled", { bubbles: true }));
    if (isOther) markChosen(name);
  } finally {
    if (number === requests) target.ariaBusy = "false";
  }
}

async function dataset({ name, view, rule = null, key = [] }) {
  const last = topics.update?.datasets.at(-1)?.full;
  name ??= wanted?.name ?? last;
  view ??= wanted?.view ?? "rows";
  if (view === "code") await saveFirst();
  if (name) await load({ name, view, rule, key });
  bringUp("dataset");
}

/** That of the chosen dataset, or else of one that has expectations. */
function quality() {
  const judged = topics.update.datasets.filter(({ hasRules }) => hasRules).map(({ full }) => full);
  return dataset({ name: judged.includes(wanted?.name) ? wanted.name : judged.at(-1), view: "quality" });
}

export function forgetDataset() {
  wanted = null;
  requests++;
  fill(target, "");
  target.ariaBusy = "false";
  target.dispatchEvent(new Event("filled", { bubbles: true }));
  markChosen(null);
}

/** After an update, there are rows to see without a click. */
export function showSomeRows() {
  const made = topics.update.datasets.filter((d) => d.status === "COMPLETED" && d.kind !== "view");
  if (!wanted && made.length) load({ name: made.at(-1).full, view: "rows" }).catch(forgetDataset);
}

/** Also while it is hidden, so that no erased row stays in the page. That can wait for a run. */
function reload() {
  const isBusy = topics.update?.isLive || topics.jobs?.main?.isRunning;
  if (!wanted || (isBusy && !isShown("dataset")) || target.ariaBusy === "true") return;
  load(wanted).catch((error) => ["OFFLINE", "LESSON_CHANGED"].includes(error.code) || forgetDataset());
}

export async function viewUpdate({ id } = {}) {
  earlierUpdate = null;
  showInstead({});
  if (id && id !== topics.update.id) earlierUpdate = id;
  one("#earlier").hidden = !earlierUpdate;
  await loadEarlier();
}

/** A reset may remove that update, and an erasure the rows that it quotes. */
async function loadEarlier() {
  const update = earlierUpdate;
  if (!update) return;
  try {
    const parts = await ask("earlier", { update });
    if (update === earlierUpdate) showInstead(parts);
  } catch (error) {
    if (update === earlierUpdate && error.code !== "OFFLINE") viewUpdate();
    throw error;
  }
}

// A live update changes the graph many times a second, which is more than rows need.
let timer = null;
function reloadSoon() {
  const isLive = topics.update?.isLive;
  const again = () => {
    timer = target.ariaBusy === "true" ? setTimeout(again, 200) : null;
    reload();
  };
  if (!isLive) clearTimeout(timer);
  if (!isLive || !timer) timer = setTimeout(again, isLive ? 1500 : 0);
}

on(["revision", "drawing"], reloadSoon);
on("files", () => wanted?.view === "code" && reloadSoon());
on("revision", () => loadEarlier().catch(() => {}));
target.addEventListener("outdated", reload);
one("#panel-dataset").addEventListener("shown", reload);
target.addEventListener("change", ({ target: { id, value } }) => {
  if (id === "diff-key") reporting(() => dataset({ view: "changes", key: value ? [value] : [] }));
});

offer({ preview: (fields) => ask("preview", fields) });
offerWithoutSaving({
  dataset,
  quality,
  async viewUpdate(fields) {
    await viewUpdate(fields);
    if (fields.id && topics.update.state === "FAILED") showPanel("problems");
  },
});
