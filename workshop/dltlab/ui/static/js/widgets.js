// Grids and charts. Their libraries are large, so each is fetched when it is first seen.
import { all } from "./dom.js";

const mounted = new Map();

/** Each grid's sort and filters, by its element. */
export const views = new WeakMap();

/** The fields by which a request names a grid's rows, as its user has sorted and filtered them. */
export const shownIn = (grid) => ({ result: JSON.parse(grid.dataset.grid).result, view: views.get(grid) ?? {} });

const whenSeen = new ResizeObserver((entries) => {
  for (const { target, contentRect } of entries) {
    if (!contentRect.width || mounted.has(target)) continue;
    whenSeen.unobserve(target);
    mounted.set(target, mount(target));
  }
});

async function mount(target) {
  const { grid, chart } = target.dataset;
  const draw = grid ? (await import("./grid.js")).drawGrid : (await import("./chart.js")).drawChart;
  // Newer rows may have taken its place while the library loaded.
  return target.isConnected ? draw(target, JSON.parse(grid ?? chart)) : () => {};
}

export function mountWidgets(root) {
  for (const [target, widget] of mounted) {
    if (target.isConnected) continue;
    mounted.delete(target);
    widget.then((dispose) => dispose());
  }
  all("[data-grid], [data-chart]", root).forEach((target) => whenSeen.observe(target));
}
