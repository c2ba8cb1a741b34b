// A query's result as a chart.
import { all, element, one } from "./dom.js";
import { on } from "./server.js";
import { mountWidgets } from "./widgets.js";

const result = one("#sql-result");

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
on("sql-result", showChart);
