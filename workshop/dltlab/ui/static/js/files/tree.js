// A tree of files and folders. The Files pane has one, and the Volumes tab another.
import { element, one, parsed, patch } from "../dom.js";
import { nameOf } from "../editor/buffers.js";

// A tree this small begins with every folder open.
const FEW_ROWS = 30;

export const folderOf = (key) => key.slice(0, key.lastIndexOf("/"));
const icon = (name) => parsed(`<svg class="icon" aria-hidden="true"><use href="#icon-${name}"/></svg>`);

export function sizeText(bytes) {
  const power = Math.min(3, Math.floor(Math.log2(bytes || 1) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KB", "MB", "GB"][power]}`;
}

class Tree {
  /** Each by its key, with `isRoot` and `isReadOnly`. */
  rows = new Map();
  /** The file that is shown. */
  current = null;
  #roots = [];
  #isOpen = new Map();
  #lastUsed = null;

  constructor(selector) {
    this.box = one(selector);
    this.box.addEventListener("click", ({ target }) => {
      const key = target.closest("[data-toggles]")?.dataset.toggles;
      if (!key) return;
      this.#isOpen.set(key, !this.#showsOpen(this.rows.get(key)));
      this.#lastUsed = this.#isOpen.get(key) ? key : null;
      this.#draw();
    });
  }

  show(roots) {
    const note = (row, root) => {
      this.rows.set(row.key, { ...row, isRoot: row === root, isReadOnly: root.isReadOnly });
      row.children?.forEach((child) => note(child, root));
    };
    this.#roots = roots;
    this.rows.clear();
    roots.forEach((root) => note(root, root));
    this.#draw();
  }

  choose(key) {
    if (key === this.current) return;
    this.current = key;
    this.#lastUsed = key && folderOf(key);
    this.reveal(this.#lastUsed ?? "");
  }

  /** Opens this folder, and those above it. */
  reveal(folder) {
    folder.split("/").forEach((_, at, names) => this.#isOpen.set(names.slice(0, at + 1).join("/"), true));
    this.#draw();
  }

  /** The keys of those that take new files. */
  get folders() {
    return [...this.rows.values()].filter((row) => row.children && !row.isReadOnly).map((row) => row.key);
  }

  /** Where a new file goes, unless its user says otherwise. */
  usualFolder(fallback) {
    return [this.#lastUsed, fallback].find((key) => this.folders.includes(key)) ?? this.folders[0];
  }

  #showsOpen(row) {
    const isUsual = row.key === this.#roots[0].key || (this.rows.size < FEW_ROWS && !row.isReadOnly);
    return this.#isOpen.get(row.key) ?? isUsual;
  }

  #draw() {
    const focused = this.box.contains(document.activeElement) && document.activeElement.id;
    patch(this.box, element("div", {}, element("ul", {}, ...this.#roots.map((row) => this.#item(row)))));
    if (focused) (document.getElementById(focused) ?? one("button", this.box))?.focus();
  }

  #item({ key }) {
    const row = this.rows.get(key);
    const name = row.label ?? nameOf(key);
    const label = element("span", { class: "clipped" }, name);
    const button = element("button", { type: "button", id: `row:${key}`, title: key }, label);
    const menu = { id: `menu:${key}`, popovertarget: "file-menu", "data-menu-of": key, "aria-label": `Actions for ${name}` };
    const more = element("button", { type: "button", class: "quiet square", ...menu }, icon("more"));
    const item = element("li", { id: `item:${key}` }, element("div", { class: "entry" }, button, more));
    if (!row.children) {
      button.dataset.act = JSON.stringify({ do: "openFile", key });
      button.ariaCurrent = String(key === this.current);
      button.append(element("small", { "aria-hidden": true }, sizeText(row.size)));
      return item;
    }
    const isOpen = this.#showsOpen(row);
    Object.assign(button, { ariaExpanded: String(isOpen) }).dataset.toggles = key;
    button.prepend(icon(isOpen ? "down" : "right"));
    // The files that a named file brings along have no folder that could be downloaded.
    if (!row.version) more.remove();
    if (!row.isReadOnly) item.dataset.folder = key;
    const note = row.unlisted ? `And ${row.unlisted.toLocaleString("en")} more` : !row.children.length && "Empty";
    const notes = note ? [element("li", { class: "faint" }, note)] : [];
    if (isOpen) item.append(element("ul", {}, ...row.children.map((child) => this.#item(child)), ...notes));
    return item;
  }
}

export const trees = { source: new Tree("#file-tree"), volume: new Tree("#volume-tree") };

export const rowOf = (key) => trees.source.rows.get(key) ?? trees.volume.rows.get(key);
export const reveal = (folder) => Object.values(trees).forEach((tree) => tree.reveal(folder));
