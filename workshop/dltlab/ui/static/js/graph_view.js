// Zooming and panning the graph.
import { offerWithoutSaving } from "./actions.js";
import { one } from "./dom.js";

// Scales. A graph is first shown whole, unless even its shape would then be hard to make out.
const [SMALLEST_WHOLE, LEGIBLE, LARGEST_WHOLE] = [0.36, 0.85, 1.1];
const MARGIN = 40;
const frame = one("#drawing");
const figure = () => one(".graph", frame);
const textSize = () => parseFloat(getComputedStyle(document.documentElement).fontSize) / 14;
let chosenScale = null;
let scale = 1;
let shape = "";

function fitting() {
  const { width, height } = figure().viewBox.baseVal;
  return Math.min((frame.offsetWidth - one("#zoom").offsetWidth - 16) / width, (frame.offsetHeight - 12) / height);
}

export function refit() {
  if (!figure() || !frame.offsetWidth) return;
  const { width, height } = figure().viewBox.baseVal;
  const isNew = shape !== `${width} ${height}`;
  shape = `${width} ${height}`;
  if (isNew) chosenScale = null;
  const whole = Math.min(fitting(), LARGEST_WHOLE * textSize());
  scale = chosenScale ?? (whole < SMALLEST_WHOLE * textSize() ? LEGIBLE * textSize() : whole);
  figure().style.width = `${width * scale}px`;
  figure().style.height = `${height * scale}px`;
  const first = one("a.FAILED", frame) ?? one("a", frame);
  if (isNew && first) bringIntoView(first);
}

export function bringIntoView(node) {
  const [box, view] = [node, frame].map((each) => each.getBoundingClientRect());
  if (box.left < view.left + MARGIN || box.right > view.right - MARGIN) {
    frame.scrollLeft += box.left + box.width / 2 - view.left - view.width / 2;
  }
  if (box.top < view.top + MARGIN || box.bottom > view.bottom - MARGIN) {
    frame.scrollTop += box.top + box.height / 2 - view.top - view.height / 2;
  }
}

/** Zooms in on a dataset, if its name is too small to read. */
export function bringClose(node) {
  if (scale < 0.75 * LEGIBLE * textSize()) {
    chosenScale = LEGIBLE * textSize();
    refit();
  }
  bringIntoView(node);
}

/** About a point of the window, which stays where it is. Without `by`, the whole graph fits. */
function zoom({ by, x, y }) {
  const view = frame.getBoundingClientRect();
  [x, y] = [x ?? view.left + view.width / 2, y ?? view.top + view.height / 2];
  const before = figure().getBoundingClientRect();
  chosenScale = Math.min(by ? Math.max(scale * by, Math.min(fitting(), 0.3)) : fitting(), 2.5);
  refit();
  const after = figure().getBoundingClientRect();
  frame.scrollLeft += after.left + ((x - before.left) * after.width) / before.width - x;
  frame.scrollTop += after.top + ((y - before.top) * after.height) / before.height - y;
}

frame.addEventListener("wheel", (event) => {
  if (!(event.ctrlKey || event.metaKey) || !figure()) return;
  event.preventDefault();
  zoom({ by: Math.exp(-event.deltaY / 400), x: event.clientX, y: event.clientY });
}, { passive: false });

frame.addEventListener("pointerdown", (event) => {
  const isGround = event.target.closest(".graph") && !event.target.closest("a");
  if (isGround && event.pointerType === "mouse") frame.setPointerCapture(event.pointerId);
});
frame.addEventListener("pointermove", (event) => {
  if (frame.hasPointerCapture(event.pointerId)) frame.scrollBy(-event.movementX, -event.movementY);
});

new ResizeObserver(() => requestAnimationFrame(refit)).observe(frame, { box: "border-box" });
document.addEventListener("restyled", refit);
offerWithoutSaving({ zoom });
