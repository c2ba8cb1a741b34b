// Sends files to a folder, one at a time. All that go together are one change, with one undo.
import { offerWithoutSaving, reporting } from "../actions.js";
import { askIn, template } from "../dialogs.js";
import { element, one, parsed } from "../dom.js";
import { nameOf } from "../editor/buffers.js";
import { randomId } from "../random_id.js";
import { REFUSED, Refusal, ask, topics } from "../server.js";
import { toast } from "../toasts.js";
import { announce, usualFolder } from "./changing.js";
import { reveal, sizeText, trees } from "./tree.js";
import { listVolumes } from "./volumes.js";

export const MOST_FILES = 1000;
const MOST_NAMED = 5;
const progress = one("#uploading progress");
let request = null;
let turn = Promise.resolve();
let chosenFolder = null;

const CACHES = ["__pycache__", "node_modules", "site-packages", "__MACOSX", "Thumbs.db", "desktop.ini"];

/** In a folder that is uploaded. A name that begins with `~$` is Excel's note that a file is open. */
export const isLeftOut = (name) => /^(\.|~\$)/.test(name) || CACHES.includes(name);

/** Each of `chosen` has a `file`, and its `path` below the folder. */
export function upload(folder, chosen, hasLeftOut = false) {
  turn = turn.catch(() => {}).then(() => reporting(async () => {
    const wanted = await agreed(folder, chosen);
    if (wanted.length) await sendAll(folder, wanted, hasLeftOut);
  }));
}

async function agreed(folder, chosen) {
  if (!chosen.length) refuse("There is no file to upload. Hidden files are left out.");
  if (chosen.length > MOST_FILES) refuse(`One upload can have at most ${MOST_FILES.toLocaleString("en")} files. Upload the folders in it one by one.`);
  const files = chosen.map((each) => ({ ...each, key: `${folder}/${each.path}` }));
  const plans = await ask("plan_upload", { keys: files.map(({ key }) => key) });
  const limit = topics.tree.largestUpload;
  files.forEach((each, at) => {
    Object.assign(each, plans[at]);
    if (each.file.size > limit) each.refusal = `It is larger than ${sizeText(limit)}. Split it, or compress it.`;
  });
  const refused = files.filter(({ refusal }) => refusal);
  const allowed = files.filter(({ refusal }) => !refusal);
  const taken = allowed.filter(({ replaces }) => replaces);
  if (refused.length) reportRefused(refused);
  const choice = taken.length ? await askToReplace(folder, taken, allowed.length) : "replace";
  return allowed.filter(({ replaces }) => choice === "replace" || (choice === "skip" && !replaces));
}

function refuse(html) {
  throw new Refusal({ code: "NOT_UPLOADED", html });
}

function reportRefused(refused) {
  const lines = element("p");
  for (const { path, refusal } of refused.slice(0, MOST_NAMED)) {
    lines.append(element("code", {}, path), " is not uploaded. ", parsed(refusal), "\n");
  }
  if (refused.length > MOST_NAMED) lines.append(`Nor are ${refused.length - MOST_NAMED} more.`);
  toast({ html: lines.innerHTML.trim(), isRefusal: true });
}

function askToReplace(folder, taken, count) {
  const content = template("replace");
  one("pre", content).textContent = taken.map(({ path }) => path).join("\n");
  one("[value=skip]", content).hidden = taken.length === count;
  one("[data-of-volume]", content).hidden = !trees.volume.rows.has(folder);
  return askIn(content);
}

async function sendAll(folder, files, hasLeftOut) {
  const change = randomId();
  let [done, count, bytes] = [null, 0, 0];
  Object.assign(progress, { max: files.reduce((sum, { file }) => sum + file.size, 1), value: 0 });
  one("#uploading").hidden = false;
  try {
    for (const { key, file, replaces } of files) {
      const which = files.length > 1 ? `${count + 1} of ${files.length}: ` : "";
      one("#uploading-name").textContent = `Uploading ${which}${nameOf(key)}`;
      done = await send(file, { key, change, ...(replaces && { replaces }) }, bytes);
      [count, bytes] = [count + 1, bytes + file.size];
    }
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const others = files.length - count - 1;
    const refusal = error.html + (others ? ` The ${others} after it ${others > 1 ? "were" : "was"} not sent.` : "");
    reportRefused([{ path: files[count].path, refusal }]);
  } finally {
    one("#uploading").hidden = true;
    request = null;
  }
  if (!done) return;
  announce({ ...done, html: done.html + (hasLeftOut ? " Hidden files and caches were left out." : "") });
  reveal(folder);
}

/** Not with `fetch`, which does not say how much it has sent. */
function send(file, query, bytesBefore) {
  return new Promise((resolve, reject) => {
    const sent = (request = new XMLHttpRequest());
    const fail = (html) => reject(new Refusal({ code: "NOT_UPLOADED", html }));
    sent.open("POST", `upload?${new URLSearchParams(query)}`);
    sent.responseType = "json";
    sent.setRequestHeader("Content-Type", "application/octet-stream");
    sent.upload.onprogress = ({ loaded }) => (progress.value = bytesBefore + loaded);
    sent.onabort = () => fail("You stopped the upload.");
    sent.onerror = () => fail("The connection broke, or the file could not be read. Try again.");
    sent.onload = () => {
      if (sent.status === 413) fail("A proxy in front of the lab takes no file this large.");
      else if (!sent.response?.html) fail("The server does not answer. Reload the page, and try again.");
      else if (sent.getResponseHeader(REFUSED)) reject(new Refusal(sent.response));
      else resolve(sent.response);
    };
    sent.send(file);
  });
}

async function askUpload({ to, folder }) {
  folder ??= await usualFolder(to);
  if (to !== "volume") await listVolumes();
  const content = template("upload");
  const select = one("select", content);
  for (const [label, tree] of [["Files", trees.source], ["Volumes", trees.volume]]) {
    const options = tree.folders.map((key) => element("option", { value: key }, key));
    if (options.length) select.append(element("optgroup", { label }, ...options));
  }
  select.value = folder;
  one("#upload-limit", content).textContent = sizeText(topics.tree.largestUpload);
  const kind = await askIn(content);
  chosenFolder = select.value;
  if (kind) one(`#chosen-${kind}`).click();
}

for (const input of [one("#chosen-files"), one("#chosen-folder")]) {
  input.addEventListener("change", () => {
    const all = [...input.files].map((file) => ({ file, path: file.webkitRelativePath || file.name }));
    const chosen = all.filter(({ path }) => !path.split("/").slice(1).some(isLeftOut));
    upload(chosenFolder, chosen, chosen.length < all.length);
    input.value = "";
  });
}

addEventListener("beforeunload", (event) => request && event.preventDefault());

offerWithoutSaving({ askUpload, stopUpload: () => request?.abort() });
