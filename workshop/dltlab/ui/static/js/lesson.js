import { offer, offerWithoutSaving } from "./actions.js";
import { forgetDataset, viewUpdate } from "./dataset.js";
import { askIn, template } from "./dialogs.js";
import { all, one } from "./dom.js";
import { showOnly } from "./editor/buffers.js";
import { markTrace } from "./graph.js";
import { bringUp, showPanel } from "./panes.js";
import { ask, on, topics } from "./server.js";

let awaitsHint = false;

/** As in the terminal, open questions come before a run, once. */
export async function hasPredicted({ lesson, questions }) {
  if (!questions?.length) return true;
  const choice = await askIn(template("predict"));
  if (choice === "skip") await ask("skip_questions", { shown: questions }, { lesson });
  if (choice === "answer") goToQuestions();
  return choice === "skip";
}

function goToQuestions() {
  bringUp("lesson");
  const open = one(".question.unanswered input");
  (open?.closest(".question") ?? one("#questions"))?.scrollIntoView({ block: "start" });
  (open ?? one("#questions"))?.focus();
}

function goToLastHint() {
  const last = all(".hint").at(-1);
  last?.scrollIntoView({ block: "nearest" });
  last?.focus();
}

async function hint(_, { lesson, hints }) {
  bringUp("lesson");
  awaitsHint = true;
  goToLastHint();
  await ask("hint", { shown: hints }, { lesson });
}

async function solution(_, { lesson }) {
  const { html, version } = await ask("solution", {}, { lesson });
  if (await askIn(html)) await ask("solve", { version }, { lesson });
}

async function askReset(fields, { lesson }) {
  const number = Number(fields.number ?? lesson);
  const { html, version } = await ask("plan_reset", { number }, { lesson });
  if (await askIn(html)) await ask("reset", { number, version }, { lesson });
}

/** A button that names no reset, as in a lesson's text, asks about the last one. */
async function undo(fields, subject) {
  const reset = fields.reset ?? subject.reset;
  if (reset) return ask("undo", { reset });
  const { html, version } = await ask("plan_undo");
  if (await askIn(html)) await ask("undo", { reset: version });
}

on("check", () => one(".checks .is-failed")?.scrollIntoView({ block: "nearest" }));

on("lesson-text", () => {
  if (awaitsHint) goToLastHint();
  awaitsHint = false;
});

on("lesson", ({ lesson: before }) => {
  const { number, title, files, hasPipeline, isPractice } = topics.lesson;
  document.title = `${title} · dltlab`;
  one("#practice").hidden = !isPractice;
  one("#screen").classList.toggle("without-pipeline", !hasPipeline);
  if (before?.number === number) return;
  showOnly(files);
  if (before) {
    viewUpdate();
    markTrace("");
    forgetDataset();
  }
  showPanel("lesson");
  showPanel(hasPipeline ? "check" : "sql");
  one("#lesson-text").scrollTop = 0;
});

// A lesson may be heard of a moment before its files.
on("files", ({ files: before }) => {
  const files = topics.lesson?.files ?? [];
  if (before && files.some((key) => key in topics.files && !(key in before))) showOnly(files);
});

offer({
  solution,
  askReset,
  undo,
  lesson: (fields) => ask("lesson", fields),
  async download(fields, { lesson }) {
    await ask("download", fields, { lesson });
    showPanel("volumes");
  },
  async land(_, { lesson, batch }) {
    await ask("land", { batch: batch ?? "" }, { lesson });
    showPanel("volumes");
  },
});

offerWithoutSaving({
  hint,
  answer: goToQuestions,
  submitAnswer: (fields, { lesson }) => ask("answer", fields, { lesson }),
});
