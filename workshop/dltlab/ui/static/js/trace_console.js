// `trace`: its condition, and its steps on the graph.
import { offer, offerWithoutSaving, perform } from "./actions.js";
import { all, one } from "./dom.js";
import { markTrace } from "./graph.js";
import { bringUp } from "./panes.js";
import { ask, on, topics } from "./server.js";

on("trace-result", (before) => {
  const steps = all("[data-traced]").map((step) => JSON.parse(step.dataset.traced));
  if (before["trace-result"]) markTrace(one("[data-condition]")?.dataset.condition ?? "", steps);
});

// The graph has no room to say that a count is old, so it shows none that is.
on("out-of-date", () => topics["out-of-date"].trace?.reason && markTrace(""));

offer({ runTrace: ({ condition }) => ask("trace", { condition }) });
offerWithoutSaving({
  traceConsole({ text }, subject) {
    bringUp("trace");
    one("#condition").value = text ?? one("#condition").value;
    one("#condition").focus();
    if (text) perform("runTrace", { condition: text }, subject);
  },
});
