// Says above a result that it no longer holds, and why. The server compares each result with the
// lab. This adds what only a tab knows: its own typing, and the dataset that it shows.
import { offer } from "./actions.js";
import { otherStatement } from "./console.js";
import { chosenDataset, chosenView, isViewingEarlier } from "./dataset.js";
import { all, element, one, patch } from "./dom.js";
import { buffers, isUnsaved, nameOf } from "./editor/buffers.js";
import { isOwnDraft } from "./editor/drafts.js";
import { ask, on, topics } from "./server.js";

const OF_THE_LATEST_UPDATE = ["graph", "events", "problems"];

function reasonOf({ reason, sources, typing }) {
  if (reason) return reason;
  const here = sources.find((key) => buffers.has(key) && isUnsaved(buffers.get(key)));
  if (here) return `${nameOf(here)} has changes that are not saved.`;
  const elsewhere = typing.find(({ id }) => !isOwnDraft(id));
  return elsewhere && `${nameOf(elsewhere.key)} has changes in another tab that are not saved.`;
}

/** The first that is out of date counts. */
function resultsIn(panel) {
  const results = topics["out-of-date"] ?? {};
  if (OF_THE_LATEST_UPDATE.includes(panel) && isViewingEarlier()) return [];
  // A trace counts the rows of the last update, and so is as old as the source that made them.
  if (panel === "trace" && one("[data-condition]")) return [results.trace, results.traced];
  if (panel === "sql" && otherStatement()) {
    const beginning = otherStatement().replace(/^(.{60}).+/su, "$1…");
    return [{ reason: `this is the result of another statement: ${beginning}` }];
  }
  if (panel !== "dataset") return [results[panel]];
  const { preview, ...others } = results;
  const isOfChosen = (result) => result?.datasets.includes(chosenDataset());
  const isPreview = chosenView() === "rows" && isOfChosen(preview);
  return [isPreview ? preview : Object.values(others).find(isOfChosen)];
}

function notice(panel, { button }, reason) {
  const text = element("span", {}, element("strong", {}, "Out of date:"), ` ${reason}`);
  const made = element("p", { class: "banner", "data-out-of-date": panel }, text);
  if (!button) return made;
  const lane = button.action.do === "again" ? "data-queries" : "data-starts";
  const attributes = { type: "button", [lane]: "", "data-act": JSON.stringify(button.action) };
  made.append(element("button", attributes, button.label));
  return made;
}

function show() {
  for (const slot of all("[data-notice-for]")) {
    const panel = slot.dataset.noticeFor;
    const result = resultsIn(panel).find((each) => each && reasonOf(each));
    const hadFocus = slot.contains(document.activeElement);
    patch(slot, element("div", {}, ...(result ? [notice(panel, result, reasonOf(result))] : [])));
    if (hadFocus && !result) slot.closest(".pane").focus();
  }
  document.dispatchEvent(new Event("filled"));
}

on(["out-of-date", "update", "trace-result", "sql-result"], show);
document.addEventListener("query", show);
document.addEventListener("buffers", show);
one("#dataset").addEventListener("filled", show);

offer({ again: (fields) => ask("again", fields) });
