// CodeMirror, set up for the files and for the SQL console.
import * as cm from "../../../lib/codemirror/index.js";
import { nonce, one } from "../dom.js";
import { completions } from "./completion.js";

export const { EditorView, placeholder } = cm;

// The library's own list of what to colour, but with classes, so that our sheet does both themes.
const hues = Object.fromEntries(Object.entries(cm.color).map(([name, value]) => [value, name]));
const highlighting = cm.HighlightStyle.define(
  cm.oneDarkHighlightStyle.specs
    .filter((spec) => hues[spec.color])
    .map((spec) => ({ tag: spec.tag, class: `tok-${hues[spec.color]}` })),
);

const tabAcceptsCompletion = {
  key: "Tab",
  run: (view) =>
    !!one(".cm-tooltip-autocomplete", view.dom) &&
    cm.runScopeHandlers(view, new KeyboardEvent("keydown", { key: "Enter" }), "editor"),
};

// Left to itself, Chromium carries the old text's colour over in a style attribute, which our
// Content-Security-Policy refuses with an error. Brackets and quotes still wrap the selection.
const replacesSelection = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const { from, to, empty } = view.state.selection.main;
    if (inputType !== "insertText" || !data || empty) return false;
    const insert = () => view.state.update(view.state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    const isHandled = view.state.facet(EditorView.inputHandler).some((handle) => handle(view, from, to, data, insert));
    if (!isHandled) view.dispatch(insert());
    return true;
  },
});

export const newView = (parent) => new EditorView({ parent, extensions: EditorView.cspNonce.of(nonce) });

// What a rename of the file can change.
const kind = new cm.Compartment();

async function ofKind({ language, label }) {
  const support = await cm.languages.find(({ name }) => name === language)?.load();
  const offers = [{ autocomplete: completions(language) }];
  return [
    support ?? [],
    cm.indentUnit.of(language === "Python" ? "    " : "  "),
    cm.EditorState.languageData.of(() => offers),
    EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
  ];
}

export const changeOfKind = async (file) => ({ effects: kind.reconfigure(await ofKind(file)) });

export async function newState({ text, language, label, onChange, extensions = [] }) {
  return cm.EditorState.create({
    doc: text,
    extensions: [
      cm.basicSetup,
      kind.of(await ofKind({ language, label })),
      cm.syntaxHighlighting(highlighting),
      cm.keymap.of([tabAcceptsCompletion, cm.indentWithTab]),
      replacesSelection,
      EditorView.lineWrapping,
      EditorView.cspNonce.of(nonce),
      EditorView.updateListener.of((update) => {
        if (update.docChanged) onChange(update.state.doc.toString());
      }),
      extensions,
    ],
  });
}

/** The least change that turns one text into the other, so that the cursor stays where it is. */
export function changeBetween(old, text) {
  const most = Math.min(old.length, text.length);
  let [from, tail] = [0, 0];
  while (from < most && old[from] === text[from]) from++;
  while (from + tail < most && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  return { from, to: old.length - tail, insert: text.slice(from, text.length - tail) };
}
