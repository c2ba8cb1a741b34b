// The screen's furniture: tabs, splitters, an enlarged pane, and the theme.
import { offerWithoutSaving } from "./actions.js";
import { all, one } from "./dom.js";
import { keepChoice, recall, remember } from "./storage.js";

const screen = one("#screen");

export const isShown = (name) => !one(`#panel-${name}`).hidden;

export function showPanel(name) {
  const chosen = one(`#tab-${name}`);
  for (const tab of chosen.parentElement.children) {
    tab.ariaSelected = String(tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    one(`#${tab.getAttribute("aria-controls")}`).hidden = tab !== chosen;
  }
  one(`#panel-${name}`).dispatchEvent(new Event("shown"));
}

/** For what the user asked to see, which an enlarged pane may be covering. */
export function uncover(selector) {
  const enlarged = one(".enlarged");
  if (!enlarged || enlarged.contains(one(selector))) return;
  if (one("#below").contains(one(selector))) screen.classList.add("with-results");
  else enlarge({ pane: enlarged.id });
}

export function bringUp(name) {
  uncover(`#panel-${name}`);
  showPanel(name);
}

function enlarge({ pane }) {
  const other = one(`.enlarged:not(#${pane})`);
  if (other) enlarge({ pane: other.id });
  screen.classList.remove("with-results");
  const isEnlarged = one(`#${pane}`).classList.toggle("enlarged");
  one(`#${pane} [data-act*=enlarge]`).ariaPressed = String(isEnlarged);
}

for (const list of all("[role=tablist]")) {
  const tabs = [...list.children];
  const choose = (tab) => showPanel(tab.id.replace("tab-", ""));
  tabs.forEach((tab) => tab.addEventListener("click", () => choose(tab)));
  list.addEventListener("keydown", (event) => {
    const at = tabs.indexOf(event.target);
    const to = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    tabs.at(to % tabs.length).focus();
    choose(document.activeElement);
  });
  choose(tabs[0]);
}

// Each size is a percentage of the screen.
const sizeOf = (name) => parseFloat(getComputedStyle(screen).getPropertyValue(`--${name}`));

for (const splitter of all(".splitter")) {
  const name = splitter.dataset.sizes;
  const keptAs = `size:${document.body.className}:${name}`;
  const resize = (wanted) => {
    const most = name === "below" ? 85 : 88 - sizeOf(name === "side" ? "editor" : "side");
    const size = Math.min(Math.max(wanted, 10), most);
    screen.style.setProperty(`--${name}`, `${size}%`);
    splitter.setAttribute("aria-valuenow", Math.round(size));
    return size;
  };
  resize(recall(keptAs) ?? sizeOf(name));
  splitter.addEventListener("pointerdown", (event) => {
    event.preventDefault();
    splitter.setPointerCapture(event.pointerId);
  });
  splitter.addEventListener("pointermove", (event) => {
    if (!splitter.hasPointerCapture(event.pointerId)) return;
    const [pane, whole] = [one(`#${name}`), screen].map((each) => each.getBoundingClientRect());
    const across = (event.clientX - pane.left) / whole.width;
    const up = (pane.bottom - event.clientY) / whole.height;
    remember(keptAs, resize(100 * (name === "below" ? up : across)));
  });
  splitter.addEventListener("keydown", (event) => {
    const step = { ArrowRight: 2, ArrowUp: 2, ArrowLeft: -2, ArrowDown: -2 }[event.key];
    if (step) remember(keptAs, resize(sizeOf(name) + step));
  });
}

function goToNextPane({ backwards }) {
  const panes = all(".pane").filter((pane) => pane.checkVisibility());
  const at = panes.findIndex((pane) => pane.contains(document.activeElement));
  panes.at((at + (backwards ? -1 : 1)) % panes.length).focus();
}

for (const [id, setting] of Object.entries({ theme: "theme", "text-size": "textSize" })) {
  keepChoice(one(`#${id}`), id, (value) => {
    document.documentElement.dataset[setting] = value;
    document.dispatchEvent(new Event("restyled"));
  });
}
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  document.dispatchEvent(new Event("restyled"));
});

offerWithoutSaving({ enlarge, goToNextPane, panel: ({ name }) => bringUp(name) });
