// The menu of a file or folder. Its buttons name the version that the tree showed.
import { element, one } from "../dom.js";
import { rowOf, trees } from "./tree.js";

const menu = one("#file-menu");
let opener = null;

function itemsFor({ key, version, children, isRoot, isReadOnly }) {
  const takesFiles = children && !isReadOnly;
  const canChange = !isRoot && !isReadOnly;
  const to = trees.source.rows.has(key) ? "source" : "volume";
  return [
    takesFiles && ["Upload here…", { do: "askUpload", to, folder: key }],
    takesFiles && to === "source" && ["New file…", { do: "askNewFile", folder: key }],
    takesFiles && ["New folder…", { do: "askNewFolder", folder: key }],
    ["Download", { do: "downloadFile", key }],
    canChange && ["Rename or move…", { do: "askRename", key, version }],
    canChange && ["Delete", { do: "deleteFile", key, version }],
  ].filter(Boolean);
}

// Before the click opens the menu.
document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-menu-of]");
  if (!button) return;
  opener = button;
  const items = itemsFor(rowOf(button.dataset.menuOf)).map(([label, action]) => {
    const attributes = { type: "button", "data-act": JSON.stringify(action) };
    return element("button", { ...attributes, class: action.do === "deleteFile" ? "danger" : "" }, label);
  });
  items[0].autofocus = true;
  menu.ariaLabel = button.ariaLabel;
  menu.replaceChildren(...items);
  if (menu.matches(":popover-open")) menu.hidePopover();
});

menu.addEventListener("beforetoggle", ({ newState }) => {
  if (newState !== "open") return;
  const { left, top, bottom } = opener.getBoundingClientRect();
  const isLow = top > innerHeight / 2;
  const [above, below] = [`${innerHeight - top + 2}px`, `${bottom + 2}px`];
  const across = { left: `min(${left}px, 100vw - 12rem)`, right: "auto" };
  Object.assign(menu.style, across, { top: isLow ? "auto" : below, bottom: isLow ? above : "auto" });
});
