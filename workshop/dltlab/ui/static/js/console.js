// The SQL console with its chart, `trace`, and commands.
import { offer, perform } from "./actions.js";
import { all, element, one, speak } from "./dom.js";
import { newState, newView, placeholder } from "./editor/code.js";
import { markTrace } from "./graph.js";
import { bringUp } from "./panes.js";
import { ask, on } from "./server.js";
import { recall, remember } from "./storage.js";
import { mountWidgets } from "./widgets.js";

const keptAs = `query:${document.body.dataset.context}`;
const result = one("#sql-result");

const view = newView(one("#query"));
const ready = newState({
  text: recall(keptAs) ?? "",
  language: "SQL",
  label: "SQL query",
  onChange: (text) => remember(keptAs, text),
  extensions: [placeholder("SELECT * FROM …")],
}).then((state) => view.setState(state));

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

function showChart() {
  const kind = one("#chart-kind")?.value;
  const [grid, frame] = [one(".grid", result), one("#sql-chart")];
  if (!grid) return;
  grid.hidden = !!kind;
  for (const part of [frame, ...all("[data-of-chart]")]) part.hidden = !kind;
  frame.replaceChildren();
  if (kind) {
    const { columns, rows } = JSON.parse(grid.dataset.grid);
    const [x, y] = [one("#chart-x").value, one("#chart-y").value];
    const values = rows.map((row) => (row[y] === null ? null : Number(row[y])));
    const chart = {
      label: `${columns[y].name} by ${columns[x].name}. The table has the same figures.`,
      kind,
      categories: rows.map((row) => row[x] ?? "NULL"),
      series: [{ name: columns[y].name, values }],
    };
    frame.append(element("div", { class: "chart", "data-chart": JSON.stringify(chart) }));
  }
  mountWidgets(result);
}

result.addEventListener("change", ({ target }) => target.id.startsWith("chart-") && showChart());
on("sql-result", (before) => {
  showChart();
  if (before["sql-result"]) speak(one(".foot span, .cause, .lead", result)?.textContent ?? "");
});

on("trace-result", (before) => {
  const steps = all("[data-traced]").map((step) => JSON.parse(step.dataset.traced));
  if (before["trace-result"]) markTrace(one("[data-condition]")?.dataset.condition ?? "", steps);
});

offer({
  sqlConsole,
  runSql,
  runTrace: ({ condition }) => ask("trace", { condition }),
  async runCommand({ text, given }) {
    await ask("command", { text, given });
    one("#command-input").value = "";
  },
  commandConsole({ text }) {
    bringUp("command");
    one("#command").value = text;
    one("#command").focus();
  },
  async queryTable({ name }) {
    await sqlConsole({ text: `SELECT *\nFROM ${name}\nLIMIT 100` });
  },
  traceConsole({ text }) {
    bringUp("trace");
    one("#condition").value = text ?? one("#condition").value;
    one("#condition").focus();
    if (text) perform("runTrace", { condition: text });
  },
});
