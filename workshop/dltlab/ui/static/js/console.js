// The SQL console.
import { offer, offerWithoutSaving } from "./actions.js";
import { one, speak } from "./dom.js";
import { newState, newView, placeholder } from "./editor/code.js";
import { bringUp } from "./panes.js";
import { ask, on } from "./server.js";
import { recall, remember } from "./storage.js";

const keptAs = `query:${document.body.dataset.context}`;
const result = one("#sql-result");

const view = newView(one("#query"));
const ready = newState({
  text: recall(keptAs) ?? "",
  language: "SQL",
  label: "SQL query",
  onChange(text) {
    remember(keptAs, text);
    document.dispatchEvent(new Event("query"));
  },
  extensions: [placeholder("SELECT * FROM …")],
}).then((state) => {
  view.setState(state);
  document.dispatchEvent(new Event("query"));
});

/** The statement whose result is shown, if the console does not hold it any more. */
export function otherStatement() {
  const ran = one("[data-statement]", result)?.textContent.trim();
  return ran && !view.state.doc.toString().includes(ran) ? ran : null;
}

async function sqlConsole({ text }) {
  bringUp("sql");
  await ready;
  const whole = { from: 0, to: view.state.doc.length };
  if (text) view.dispatch({ changes: { ...whole, insert: text }, selection: { anchor: text.length } });
  view.focus();
}

function runSql() {
  const { from, to, empty } = view.state.selection.main;
  // Selecting anew closes the completions, which would cover the result.
  view.dispatch({ selection: view.state.selection });
  return ask("sql", { text: empty ? view.state.doc.toString() : view.state.sliceDoc(from, to) });
}

on("sql-result", (before) => {
  if (before["sql-result"]) speak(one(".foot span, .cause, .lead", result)?.textContent ?? "");
});

offer({ runSql });
offerWithoutSaving({
  sqlConsole,
  async queryTable({ name }) {
    await sqlConsole({ text: `SELECT *\nFROM ${name}\nLIMIT 100` });
  },
});
