// New folder, rename and delete, and undoing any change to files.
import { offerWithoutSaving, reporting } from "../actions.js";
import { askIn, template } from "../dialogs.js";
import { one, parsed } from "../dom.js";
import { nameOf } from "../editor/buffers.js";
import { Refusal, ask, topics } from "../server.js";
import { toast } from "../toasts.js";
import { folderOf, reveal, trees } from "./tree.js";
import { listVolumes, refreshVolumes } from "./volumes.js";

/** Says what the server has done, and offers to undo it. */
export function announce({ id, html }) {
  toast({ html, button: id && { label: "Undo", do: "undoFileChange", id } });
  refreshVolumes();
}

/** `to` is "volume" or "source". */
export async function usualFolder(to) {
  if (to !== "volume") return trees.source.usualFolder(topics.lesson?.folder);
  await listVolumes();
  if (trees.volume.folders.length) return trees.volume.usualFolder();
  const html = "This lab has no volume. Make one in the SQL console, as with <code>CREATE VOLUME main.default.files</code>.";
  throw new Refusal({ code: "VOLUME_NOT_FOUND", html });
}

/** Asks until `use` takes the path, so that a refused one can be mended and is not typed anew. */
export async function askPath({ title, verb, help, path }, use) {
  for (let refusal = null; ; ) {
    const content = template("path");
    const input = one("input", content);
    one("h2", content).textContent = title;
    one(".primary", content).textContent = verb;
    one("#path-help", content).textContent = help;
    if (refusal) Object.assign(one("#path-refusal", content), { hidden: false }).append(parsed(refusal.html));
    input.value = path;
    const answer = askIn(content);
    const [start, dot] = [path.lastIndexOf("/") + 1, path.lastIndexOf(".")];
    input.setSelectionRange(start, dot > start ? dot : path.length);
    if (!(await answer)) return;
    path = input.value.trim();
    try {
      return await use(path.replace(/\/$/, ""));
    } catch (error) {
      if (!["INVALID_FILE_NAME", "FILE_EXISTS"].includes(error.code)) throw error;
      refusal = error;
    }
  }
}

async function askNewFolder({ to, folder }) {
  const path = `${folder ?? (await usualFolder(to))}/`;
  await askPath({ title: "New folder", verb: "Create", help: "Add its name after the last slash.", path }, async (key) => {
    announce(await ask("make_folder", { key }));
    reveal(folderOf(key));
  });
}

async function askRename({ key, version }) {
  const ofStreams = trees.volume.rows.has(key) ? " A stream reads a renamed file again, as a new one." : "";
  const help = `To move it, change the folders before its name.${ofStreams}`;
  await askPath({ title: `Rename ${nameOf(key)}`, verb: "Rename", help, path: key }, async (new_key) => {
    if (new_key === key) return;
    announce(await ask("rename_file", { key, version, new_key }));
    reveal(folderOf(new_key));
  });
}

function isSure(why) {
  const content = template("for-good");
  one("[data-why]", content).textContent = why;
  return askIn(content);
}

async function deleteFile({ key, version }) {
  try {
    announce(await ask("delete_file", { key, version }));
  } catch (error) {
    if (error.code !== "DISK_FULL") throw error;
    if (!(await isSure(`The disk is too full to keep ${nameOf(key)} for Undo.`))) return;
    announce(await ask("delete_file", { key, version, for_good: true }));
  }
}

const showFileChanges = async () => void askIn(await ask("file_changes"));

offerWithoutSaving({
  askNewFolder,
  askRename,
  deleteFile,
  showFileChanges,
  async undoFileChange({ id }) {
    // Closed meanwhile, since a message behind a dialog is not read out.
    const listed = one("#dialog[open] #file-changes")?.children.length;
    if (listed) one("#dialog").close();
    announce(await ask("undo_file_change", { id }));
    if (listed > 1) await showFileChanges();
  },
  async forgetFileChange({ id }) {
    const why = `What this change keeps will be gone: ${one(`#change-${id}`).innerText.split("\n")[0]}.`;
    one("#dialog").close();
    if (await isSure(why)) await reporting(() => ask("forget_file_change", { id }));
    await showFileChanges();
  },
});
