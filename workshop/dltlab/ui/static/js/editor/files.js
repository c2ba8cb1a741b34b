// Around the editor: the open files' tabs, and what their buttons do.
import { offerWithoutSaving, perform } from "../actions.js";
import { askIn, template } from "../dialogs.js";
import { all, closeButton, element, one, patch, speak } from "../dom.js";
import { askPath, usualFolder } from "../files/changing.js";
import "../files/dropping.js";
import "../files/menu.js";
import { trees } from "../files/tree.js";
import { previewFile } from "../files/volumes.js";
import { uncover } from "../panes.js";
import { ask, on, topics } from "../server.js";
import { keepChoice } from "../storage.js";
import { toast } from "../toasts.js";
import * as editor from "./buffers.js";
import { EditorView } from "./code.js";
import { listedProblems } from "./marks.js";

const { buffers, isUnsaved, nameOf, view } = editor;
const ON_SAVE = { check: ["check", {}], dry: ["run", { dry_run: true }], run: ["run", {}] };
let problemsVisited = 0;
let lastShown = null;

function fileButton(key, ...children) {
  const act = JSON.stringify({ do: "openFile", key });
  const attributes = { type: "button", title: key, "aria-current": key === editor.current?.key };
  return element("button", { ...attributes, "data-act": act }, ...children);
}

function drawOpenFiles() {
  const { current } = editor;
  const tabs = [...buffers.values()].map((buffer) => {
    const name = nameOf(buffer.key);
    const button = fileButton(buffer.key, name);
    if (isUnsaved(buffer)) Object.assign(button, { className: "unsaved", ariaLabel: `${name}, not saved` });
    const closer = closeButton(`Close ${name}`, { do: "closeFile", key: buffer.key });
    return element("span", { class: "open-file" }, button, closer);
  });
  patch(one("#open-files"), element("div", {}, ...tabs));
  // The whole tab, with the mark that it gains when its file is not saved.
  const shown = current && `${current.key} ${isUnsaved(current)}`;
  if (shown !== lastShown) one("#open-files :has(> [aria-current=true])")?.scrollIntoView({ inline: "nearest", block: "nearest" });
  lastShown = shown;
  one("#code").hidden = one("#editor-foot").hidden = !current;
  one("#no-file").hidden = !!current;
  one("#conflict").hidden = !current?.isInConflict;
  if (current) one("#file-state").textContent = stateOf(current);
}

function stateOf(buffer) {
  if (buffer.isRemoved) return "The file was removed. Saving makes it again.";
  const secret = buffer.hidesSecret ? " · A secret in it is hidden" : "";
  return `${isUnsaved(buffer) ? "Not saved" : "Saved"}${secret}`;
}

async function openFile({ key, line }) {
  const isOnlyShown = trees.volume.rows.has(key) || (trees.source.rows.has(key) && !(key in topics.files));
  if (isOnlyShown && !buffers.has(key)) return previewFile({ key });
  await editor.open(key);
  uncover("#editor");
  if (line) {
    const { from, text } = view.state.doc.line(Math.min(line, view.state.doc.lines));
    const anchor = from + text.length - text.trimStart().length;
    view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
  }
  view.focus();
}

async function closeFile({ key }) {
  const buffer = buffers.get(key);
  const choice = isUnsaved(buffer) ? await askIn(template("close")) : "close";
  if (choice === "save") await editor.save(buffer);
  if (choice) await editor.close(buffer, choice === "discard");
}

async function save() {
  const changed = [...buffers.values()].filter(isUnsaved);
  await editor.saveAll({ mayCreate: true });
  speak("Saved");
  const [action, fields] = ON_SAVE[one("#on-save").value] ?? [];
  const isEndless = topics.jobs.main?.isRunning && topics.jobs.main.title.startsWith("Continuous");
  const matters = changed.some(({ key }) => !/\.(md|txt)$/.test(key));
  if (action && matters && !isEndless) await perform(action, { ...fields, may_wait: true });
}

async function askNewFile({ folder }) {
  const path = `${folder ?? (await usualFolder("source"))}/`;
  const help = "To make it part of a pipeline that has settings, list it under “libraries” there.";
  await askPath({ title: "New file", verb: "Create", help, path }, async (key) => {
    if (!(key in topics.files)) await ask("save", { key, text: "", base: null });
    await editor.open(key);
    await openFile({ key });
  });
}

document.addEventListener("buffers", () => {
  drawOpenFiles();
  trees.source.choose(editor.current?.key ?? null);
});
on("tree", () => trees.source.show(topics.tree.roots));
on("problems", () => {
  const count = all("#panel-problems .problem").length;
  Object.assign(one("#problem-count"), { hidden: !count, textContent: count });
});
keepChoice(one("#on-save"), `on-save:${document.body.className}`);

offerWithoutSaving({
  openFile,
  closeFile,
  save,
  askNewFile,
  async keepMine({ buffer = editor.current }) {
    const aside = await editor.save(buffer, { insists: true });
    if (aside) toast({ text: `Saved. The other version is kept as ${aside}.` });
  },
  async takeTheirs({ buffer = editor.current }) {
    toast({ text: `Your version is kept as ${await editor.takeTheirs(buffer)}.` });
  },
  async compare() {
    const buffer = editor.current;
    const choice = await askIn(await ask("compare", { key: buffer.key, text: editor.textOf(buffer) }));
    if (choice) await perform(choice, { buffer });
  },
  async goToNextProblem() {
    const problems = listedProblems();
    const problem = problems[problemsVisited++ % problems.length];
    if (problem) await openFile(problem);
    speak(problem ? `Line ${problem.line}: ${problem.text}` : "No line has a problem.");
  },
});
