// The Volumes tab: its tree, and the beginning of a file that the editor does not open.
import { offerWithoutSaving } from "../actions.js";
import { one } from "../dom.js";
import { bringUp, isShown } from "../panes.js";
import { Refusal, ask, fill, on, topics } from "../server.js";
import { rowOf, trees } from "./tree.js";

// A volume can hold a great many files, so it is listed only while it is on the screen.
const PAUSE_MILLISECONDS = 2000;
let chosen = null;
let shown = {};
let timer;
let requests = 0;

async function preview(key) {
  const number = ++requests;
  const html = await ask("volumes", { key });
  if (number !== requests) return;
  fill(one("#file-preview"), html);
  trees.volume.choose(one("#file-preview [data-shown]")?.dataset.shown ?? null);
}

export async function listVolumes() {
  const roots = await ask("volume_tree");
  if (JSON.stringify(roots) !== shown.roots) trees.volume.show(roots);
  shown.roots = JSON.stringify(roots);
}

export async function refreshVolumes() {
  clearTimeout(timer);
  if (!isShown("volumes") || !topics.isOnline) return;
  const began = performance.now();
  try {
    await listVolumes();
    const madeFrom = JSON.stringify([chosen, rowOf(chosen)?.version ?? shown.roots, topics.revision]);
    if (madeFrom !== shown.preview) await preview(chosen).catch(() => preview((chosen = null)));
    shown.preview = madeFrom;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
  }
  clearTimeout(timer);
  timer = setTimeout(refreshVolumes, Math.max(PAUSE_MILLISECONDS, 5 * (performance.now() - began)));
}

export async function previewFile({ key }) {
  await preview(key);
  chosen = key;
  bringUp("volumes");
}

on("lesson", ({ lesson }) => {
  if (lesson?.number !== topics.lesson.number) chosen = null;
});
on(["revision", "isOnline", "tree"], refreshVolumes);
one("#panel-volumes").addEventListener("shown", refreshVolumes);

offerWithoutSaving({ previewFile });
