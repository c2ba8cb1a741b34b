// The server draws the graph. This marks on it what the user has chosen, found or traced.
import { offerWithoutSaving, perform } from "./actions.js";
import { all, one, parsed, patch } from "./dom.js";
import { bringClose, bringIntoView, refit } from "./graph_view.js";
import { uncover } from "./panes.js";
import { on, topics } from "./server.js";

const FEWEST_TO_SEARCH = 8;
const drawing = one("#drawing");
const find = one("#find");
const nodes = () => all("a[data-dataset]", drawing);
const nodeOf = (name) => nodes().find((node) => node.dataset.dataset === name);
let chosen = null;
let traced = new Map();

export function markChosen(name) {
  chosen = name;
  redraw();
  if (nodeOf(name)) bringIntoView(nodeOf(name));
}

/** `steps` says what to write on each dataset. None ends the trace. */
export function markTrace(condition, steps = []) {
  traced = new Map(steps.map((step) => [step.name, step]));
  one("#tracing").hidden = !steps.length;
  one("#traced").textContent = condition;
  redraw();
}

function redraw() {
  patch(drawing, parsed(topics.drawing ?? ""));
  decorate();
}

function decorate() {
  const boxes = new Map(all("[data-box]", drawing).map((box) => [box.dataset.box, box]));
  const arrows = all(".arrow", drawing);
  const start = nodeOf(chosen);
  const entry = nodes().find((node) => node === document.activeElement) ?? start ?? nodes()[0];
  for (const node of nodes()) {
    node.setAttribute("aria-current", node === start);
    node.setAttribute("tabindex", node === entry ? 0 : -1);
    if (traced.has(node.dataset.dataset)) writeTrace(node, traced.get(node.dataset.dataset));
  }
  all("a[data-trace]", drawing).forEach(condenseTrace);
  for (const arrow of arrows) {
    const [from, to] = [boxes.get(arrow.dataset.from), boxes.get(arrow.dataset.to)];
    const carries = (box) => ["passed", "drop"].includes(box.dataset.trace);
    arrow.classList.toggle("flowing", to.classList.contains("RUNNING"));
    arrow.classList.toggle("travelled", carries(to) && (carries(from) || !from.dataset.trace));
  }
  if (start && !traced.size) {
    markLineage(start.dataset.box, "to", "from", arrows, boxes);
    markLineage(start.dataset.box, "from", "to", arrows, boxes);
  }
  // Arrows share lanes, so a marked one has to be painted after the others.
  one(".arrows", drawing)?.append(...all(".arrow:is(.flowing, .travelled, .lineage)", drawing));
  find.hidden = nodes().length < FEWEST_TO_SEARCH && !find.value;
  markFound();
  refit();
}

function markLineage(start, near, far, arrows, boxes) {
  const arrowsAt = Map.groupBy(arrows, (arrow) => arrow.dataset[near]);
  const reached = new Set([start]);
  for (const box of reached) {
    for (const arrow of arrowsAt.get(box) ?? []) {
      reached.add(arrow.dataset[far]);
      arrow.classList.add("lineage");
      boxes.get(arrow.dataset[far]).classList.add("lineage");
    }
  }
}

function writeTrace(node, { name, said, short, tone, lost }) {
  node.dataset.trace = tone;
  node.setAttribute("aria-label", `${name}: ${said} ${lost}`);
  const flaw = one(".flaw", node);
  one(".outcome", node).textContent = flaw ? said : short;
  flaw?.setAttribute("class", "flaw drop");
  flaw?.setAttribute("y", one(".outcome", node).getAttribute("y"));
  flaw?.replaceChildren(lost);
}

/** The server fitted its own text to the box. A trace's may be longer, and is then condensed. */
function condenseTrace(node) {
  const texts = all(".outcome, .flaw", node);
  const widths = texts.map((text) => text.getComputedTextLength());
  const taken = one(".flaw", node) ? 24 : one(".name", node).getComputedTextLength() + 40;
  const share = (one(".box", node).width.baseVal.value - taken) / widths.reduce((a, b) => a + b);
  if (!(share > 0 && share < 1)) return;
  texts.forEach((text, index) => {
    text.setAttribute("textLength", widths[index] * share);
    text.setAttribute("lengthAdjust", "spacingAndGlyphs");
  });
}

function markFound() {
  const wanted = find.value.trim().toLowerCase();
  const matches = (name) => (wanted.includes(".") ? name : name.split(".").at(-1)).includes(wanted);
  for (const node of nodes()) node.classList.toggle("found", !!wanted && matches(node.dataset.dataset));
  for (const row of all("[data-listed]")) row.hidden = !matches(row.dataset.listed);
}

find.addEventListener("input", () => {
  markFound();
  if (one(".found", drawing)) bringClose(one(".found", drawing));
});
find.addEventListener("keydown", (event) => {
  const found = all(".found", drawing);
  if (event.key !== "Enter" || !found.length) return;
  const next = found[(found.indexOf(nodeOf(chosen)) + 1) % found.length];
  perform("dataset", { name: next.dataset.dataset });
});

drawing.addEventListener("click", (event) => {
  const node = event.target.closest("a[data-dataset]");
  if (!node) return;
  event.preventDefault();
  const view = event.target.matches(".flaw") ? "quality" : undefined;
  perform("dataset", { name: node.dataset.dataset, view });
});

// Tab enters the graph once, and the arrows go to the nearest dataset that way.
drawing.addEventListener("keydown", (event) => {
  const way = { ArrowRight: [1, 0], ArrowLeft: [-1, 0], ArrowDown: [0, 1], ArrowUp: [0, -1] }[event.key];
  if (!way || !event.target.dataset.dataset) return;
  event.preventDefault();
  const here = one(".box", event.target).getBoundingClientRect();
  const distance = (node) => {
    const there = one(".box", node).getBoundingClientRect();
    const [x, y] = [there.x - here.x, there.y - here.y];
    const ahead = x * way[0] + y * way[1];
    return ahead > 1 ? ahead + 3 * Math.abs(x * way[1] + y * way[0]) : Infinity;
  };
  const [nearest] = nodes().filter((n) => distance(n) < Infinity).sort((a, b) => distance(a) - distance(b));
  if (!nearest) return;
  event.target.setAttribute("tabindex", -1);
  nearest.setAttribute("tabindex", 0);
  nearest.focus();
  bringClose(nearest);
});

function toggleList() {
  drawing.hidden = !drawing.hidden;
  one("#dataset-list").hidden = !drawing.hidden;
  one("[data-act*=toggleList]").ariaPressed = String(drawing.hidden);
}

on(["drawing", "dataset-list"], decorate);
offerWithoutSaving({
  toggleList,
  endTrace: () => markTrace(""),
  graph() {
    uncover("#graph");
    (one("a[tabindex='0']", drawing) ?? one("#graph")).focus();
  },
});
