// What leaves the lab as a file. It is pulled in parts, and handed to the browser only when whole.
import { offer } from "./actions.js";
import { askIn, template } from "./dialogs.js";
import { all, element, one, speak } from "./dom.js";
import { ask } from "./server.js";
import { toast } from "./toasts.js";
import { shownIn } from "./widgets.js";

const SECONDS_TO_SAVE = 600;
const progress = new Map();

async function download(order, fields, options) {
  const self = Symbol();
  showProgress(self, 0);
  try {
    const { name, ticket, notes } = await ask(order, fields, options);
    const parts = [];
    for (let part; (part = await ask("download_part", { ticket })).size; ) {
      parts.push(part);
      showProgress(self, progress.get(self) + part.size);
    }
    save(name, parts);
    report(name, notes);
  } finally {
    showProgress(self, null);
  }
}

function save(name, parts) {
  // The address has our origin, so its type must be one that no browser shows as a page.
  const address = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  element("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), SECONDS_TO_SAVE * 1000);
}

function showProgress(download, bytes) {
  if (bytes === null) progress.delete(download);
  else progress.set(download, bytes);
  const total = [...progress.values()].reduce((sum, each) => sum + each, 0);
  const busy = total ? `${Math.ceil(total / 2 ** 20)} MB…` : "Preparing…";
  one("#download-state").textContent = progress.size ? busy : "Download";
}

function report(name, notes) {
  const text = `Downloaded ${name}`;
  // The browser shows its own sign, and a toast would cover the foot of the table.
  if (!notes.length) return speak(text);
  if (one("dialog[open]")) return toast({ text: [text, ...notes].join("\n") });
  const content = template("downloaded");
  one("h2", content).textContent = text;
  one("ul", content).append(...notes.map((note) => element("li", {}, ...withCode(note))));
  askIn(content);
}

const withCode = (note) => note.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));

/** Gives the dialog's fields, or null if it was cancelled. */
async function askFields(name, given) {
  const content = template(name);
  const inputs = all("input", content);
  for (const input of inputs) input.value = given[input.name] ?? "";
  if ((await askIn(content)) !== "yes") return null;
  return Object.fromEntries(inputs.map((input) => [input.name, input.value.trim()]));
}

offer({
  downloadFile: ({ key }) => download("download_file", { key }),
  downloadWork: () => download("download_work"),
  downloadReport: (_, { lesson }) => download("download_report", {}, { lesson }),
  downloadRows({ result }) {
    const grid = all(".grid").find(({ dataset }) => JSON.parse(dataset.grid).result === result);
    const { view } = grid ? shownIn(grid) : {};
    const name = grid?.closest("#dataset")?.querySelector("h2")?.textContent.trim();
    return download("download_rows", { result, view, name });
  },
  async downloadExport(given, { lesson }) {
    const fields = await askFields("export", given);
    if (fields) await download("download_export", fields, { lesson });
  },
  async downloadHandIn(given) {
    const fields = await askFields("hand-in", { name: given.name ?? (await ask("hand_in_name")) });
    if (fields) await download("download_hand_in", fields);
  },
});
