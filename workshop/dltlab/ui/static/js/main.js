import { perform } from "./actions.js";
import "./console.js";
import { showSomeRows } from "./dataset.js";
import { one } from "./dom.js";
import { restoreDrafts, showOnly } from "./editor/buffers.js";
import "./editor/files.js";
import "./steps.js";
import "./command_console.js";
import "./trace_console.js";
import "./out_of_date.js";
import "./downloads.js";
import "./live_class.js";
import { showPanel } from "./panes.js";
import "./running.js";
import { connect, on, topics } from "./server.js";

const isCourse = document.body.classList.contains("course");

function actionFor({ key, ctrlKey, metaKey, shiftKey, target }) {
  if (key === "F6") return "goToNextPane";
  if (key === "F8") return "goToNextProblem";
  if (!(ctrlKey || metaKey)) return null;
  if (key === "s") return "save";
  if (key !== "Enter" || target.closest(".grid, .ag-popup")) return null; // there it opens a filter
  if (target.closest("#panel-sql")) return "runSql";
  return shiftKey ? (isCourse ? "check" : "test") : "run";
}

// Before the editor, which has its own use for Ctrl+Enter.
document.addEventListener("keydown", (event) => {
  const action = actionFor(event);
  if (!action || one("dialog[open]")) return;
  event.preventDefault();
  event.stopPropagation();
  perform(action, action === "goToNextPane" ? { backwards: event.shiftKey } : {});
}, true);

on("isOnline", () => {
  one("#offline").hidden = topics.isOnline;
});

on("pipeline", () => {
  if (isCourse || !topics.pipeline) return;
  one("#pipeline-name").textContent = topics.pipeline.name;
  document.title = `${topics.pipeline.name} · dltlab`;
});

on("files", (before) => {
  if (before.files) return;
  if (!isCourse) showOnly((topics.pipeline?.sources ?? Object.keys(topics.files)).slice(0, 1));
  if (!isCourse && one("#panel-problems .problem")) showPanel("problems");
  restoreDrafts();
  if (topics.update) showSomeRows();
});

connect();
