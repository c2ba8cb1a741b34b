// `trace`: its condition, and its steps on the graph.
import { offer, perform } from "./actions.js";
import { all, one } from "./dom.js";
import { markTrace } from "./graph.js";
import { bringUp } from "./panes.js";
import { ask, on } from "./server.js";

on("trace-result", (before) => {
  const steps = all("[data-traced]").map((step) => JSON.parse(step.dataset.traced));
  if (before["trace-result"]) markTrace(one("[data-condition]")?.dataset.condition ?? "", steps);
});

offer({
  runTrace: ({ condition }) => ask("trace", { condition }),
  traceConsole({ text }) {
    bringUp("trace");
    one("#condition").value = text ?? one("#condition").value;
    one("#condition").focus();
    if (text) perform("runTrace", { condition: text });
  },
});
