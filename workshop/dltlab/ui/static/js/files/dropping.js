// Files and folders that are dragged onto the page.
import { reporting } from "../actions.js";
import { one } from "../dom.js";
import { toast } from "../toasts.js";
import { usualFolder } from "./changing.js";
import { MOST_FILES, isLeftOut, upload } from "./uploading.js";

const hasFiles = ({ dataTransfer }) => dataTransfer?.types.includes("Files");
const targetOf = ({ target }) => target.closest?.("[data-folder], [data-drop-zone]");
const unmark = () => one(".drop-target")?.classList.remove("drop-target");
const promised = (call) => new Promise((resolve, reject) => call(resolve, reject));

/** Stops soon after the limit, since a folder may hold any number of files. */
async function collect(entry, found) {
  if (entry.isFile) {
    const file = await promised(entry.file.bind(entry));
    found.files.push({ file, path: entry.fullPath.slice(1) });
    return;
  }
  const reader = entry.createReader();
  for (let batch; (batch = await promised(reader.readEntries.bind(reader))).length; ) {
    for (const each of batch) {
      if (found.files.length > MOST_FILES) return;
      if (isLeftOut(each.name)) found.hasLeftOut = true;
      else await collect(each, found);
    }
  }
}

async function take(target, items) {
  const found = { files: [], hasLeftOut: false };
  try {
    for (const { entry, file } of items) {
      if (entry?.isDirectory) await collect(entry, found);
      else found.files.push({ file, path: file.name });
    }
  } catch {
    return toast({ text: "The browser could not read what was dropped. Use Upload instead.", isRefusal: true });
  }
  upload(target.dataset.folder ?? (await usualFolder(target.dataset.dropZone)), found.files, found.hasLeftOut);
}

// Everywhere, since a browser would leave the page to show the file.
document.addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  unmark();
  targetOf(event)?.classList.add("drop-target");
});
document.addEventListener("dragleave", unmark);

// Before the editor, which would paste the file's text.
document.addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  event.stopPropagation();
  unmark();
  const target = targetOf(event);
  if (!target) return toast({ text: "To upload, drop it on a folder under Files or Volumes." });
  // The items can be read only during the event.
  const files = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
  const items = files.map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  reporting(() => take(target, items));
}, true);
