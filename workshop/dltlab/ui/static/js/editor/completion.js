// Completes the names of `dlt`, of datasets and of columns.
import { syntaxTree } from "../../../lib/codemirror/index.js";
import { ask, on } from "../server.js";

const AFTER_MODULE = /\b(dlt|dp|pipelines)\.\w*$/;
const IN_READ = /\b(read|read_stream|readStream|table)\(\s*["'][\w.]*$/;
const AFTER_FROM = /\b(from|join|table|into|describe|stream)[\s(]+(live\.)?[\w.]*$/i;
let names = null;

on(["revision", "update"], () => {
  names = null;
});

export const completions = (language) => async (context) => {
  if (language !== "Python" && language !== "SQL") return null;
  if (syntaxTree(context.state).resolveInner(context.pos, -1).name.endsWith("Comment")) return null;
  const word = context.matchBefore(/\w*/);
  const before = context.state.sliceDoc(context.state.doc.lineAt(context.pos).from, context.pos);
  names ??= ask("names").catch(() => (names = null));
  const known = await names;
  const options = known && optionsFor(language, before, known, context.state.doc.toString());
  const isInvited = word.text || context.explicit || AFTER_MODULE.test(before) || IN_READ.test(before);
  return options && isInvited ? { from: word.from, options, validFor: /^\w*$/ } : null;
};

function optionsFor(language, before, { dlt, datasets }, text) {
  if (language === "SQL") {
    return AFTER_FROM.test(before) ? datasets.map(datasetOption) : columnOptions(datasets, text);
  }
  if (AFTER_MODULE.test(before)) {
    return dlt.map(({ name, signature, about }) => ({ label: name, detail: signature, info: about || undefined }));
  }
  if (IN_READ.test(before)) return datasets.map(datasetOption);
  return isInString(before) ? columnOptions(datasets, text) : null;
}

const isInString = (before) => /["']/.test(before.replace(/"[^"]*"|'[^']*'/g, "").split("#")[0]);

const datasetOption = ({ name, kind, isOwn }) => ({ label: name, detail: kind, boost: isOwn ? 20 : 10 });

/** Those of the datasets that the text names come first. */
function columnOptions(datasets, text) {
  const words = new Set(text.toLowerCase().match(/\w+/g));
  const options = new Map();
  for (const { name, columns } of datasets.filter((each) => each.isOwn || words.has(each.name))) {
    for (const [label, type] of Object.entries(columns)) {
      const boost = words.has(name) ? 20 : 5;
      if (!(options.get(label)?.boost >= boost)) options.set(label, { label, detail: `${type} · ${name}`, boost });
    }
  }
  return [...options.values()];
}
