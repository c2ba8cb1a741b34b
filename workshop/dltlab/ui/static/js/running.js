// Starting and stopping work, and showing what the lab is busy with.
import { offer, offerWithoutSaving } from "./actions.js";
import { chosenDataset, showSomeRows, viewUpdate } from "./dataset.js";
import { askIn, template } from "./dialogs.js";
import { all, element, one, speak } from "./dom.js";
import { markTrace } from "./graph.js";
import { hasPredicted } from "./lesson.js";
import { bringUp, isShown, showPanel } from "./panes.js";
import { ask, on, topics } from "./server.js";
import { toast } from "./toasts.js";

const PANELS = { check: "check", test: "test" };

async function startUpdate({ may_wait = false, ...wanted }, subject) {
  if (!wanted.dry_run && !(await hasPredicted(subject))) return;
  await ask("run", { run: wanted, may_wait }, { lesson: subject.lesson });
}

async function run(wanted, subject) {
  if (wanted.full_refresh) {
    const content = template("full-refresh");
    if (wanted.refresh?.length) one("[data-emptied]", content).textContent = wanted.refresh.join(", ");
    if (!(await askIn(content))) return;
  }
  await startUpdate(wanted, subject);
}

async function check({ may_wait = false }, subject) {
  if (await hasPredicted(subject)) await ask("check", { may_wait }, { lesson: subject.lesson });
}

async function test(_, { lesson }) {
  bringUp("test");
  await ask("test", {}, { lesson });
}

async function askRefresh(_, subject) {
  const tables = topics.update.datasets.filter(({ kind }) => kind !== "view");
  if (!tables.length) return toast({ text: "There are no tables to choose from yet. A dry run finds them." });
  const content = template("refresh");
  for (const { full, name } of tables) {
    const box = element("input", { type: "checkbox", value: full });
    box.checked = full === chosenDataset();
    one(".choices", content).append(element("label", {}, box, ` ${name}`));
  }
  if (!(await askIn(content))) return;
  const refresh = all("#dialog .choices :checked").map((box) => box.value);
  if (refresh.length) await startUpdate({ refresh, full_refresh: one("#dialog [name=full]").checked }, subject);
  else toast({ text: "No table was chosen, so nothing was refreshed." });
}

function showActivity() {
  const main = topics.jobs?.main;
  const job = topics.isOnline && main?.isRunning ? main : null;
  one("#activity").hidden = !job;
  const isForEngine = one("#engine")?.matches("[data-phase=starting], [data-phase=fetching]");
  one("#engine-wait").hidden = !(job?.waiting && isForEngine);
  if (!job) return;
  const seconds = Math.floor(Date.now() / 1000 - job.started);
  one("#activity-text").textContent = job.isStopped ? "Stopping" : job.waiting || job.title;
  one("#activity-time").textContent = seconds > 0 ? `${seconds} s` : "";
  one("#stop span").textContent = job.isStopped ? "Stop at once" : "Stop";
  one("#engine-step").textContent = `${job.waiting}…`;
}

function enableButtons() {
  const { main, queries } = topics.jobs ?? {};
  const lacksPipeline = topics.lesson?.hasPipeline === false;
  for (const button of all("[data-starts]")) {
    button.ariaDisabled = String(!!main?.isRunning || (lacksPipeline && "runs" in button.dataset));
  }
  for (const button of all("[data-queries]")) button.ariaDisabled = String(!!queries?.isRunning && !queries.givesWay);
  for (const button of all("[data-stops-query]")) button.hidden = !queries?.isRunning;
}

function follow(job, was) {
  const isNew = job.started !== was?.started;
  for (const html of job.notes.slice(isNew ? 0 : was.notes.length)) {
    toast({ html, subject: job.subject, isRefusal: job.isRefused });
  }
  if (job.isRefused) return;
  if (isNew && ["run", "check"].includes(job.kind)) {
    viewUpdate();
    markTrace("");
    speak(job.title);
  }
  if (isNew && PANELS[job.kind]) showPanel(PANELS[job.kind]);
  if (!job.isRunning && (isNew || was.isRunning)) conclude(job);
}

function conclude(job) {
  if (job.kind === "check") speak(one("[data-verdict]").dataset.verdict || "The check could not run.");
  else if (job.kind === "test") speak(one("#panel-test :is(h2, .cause, .lead)").textContent);
  else if (job.hasFailed || (job.kind === "run" && topics.update.state === "FAILED")) {
    showPanel("problems");
    speak(one("#panel-problems .cause")?.textContent ?? "");
  } else if (job.kind === "run") {
    speak(topics.update.ending ?? "Stopped.");
    if (job.title !== "Dry run" && ["problems", "check"].some((n) => one(`#panel-${n}`) && isShown(n))) {
      showPanel("dataset");
    }
  }
  if (["run", "check"].includes(job.kind) && job.title !== "Dry run") showSomeRows();
}

on("jobs", ({ jobs: before }) => {
  const { main, queries } = topics.jobs;
  if (main && (before || main.isRunning)) follow(main, before?.main);
  if (queries?.kind === "land" && before) follow(queries, before.queries);
});
on(["jobs", "engine", "isOnline"], showActivity);
on(["jobs", "lesson", "check", "lesson-tools", "test-result"], enableButtons);
document.addEventListener("filled", enableButtons);
setInterval(showActivity, 1000);

offer({ run, check, test, askRefresh });

offerWithoutSaving({
  async stop({ is_query = false }) {
    const job = topics.jobs[is_query ? "queries" : "main"];
    if (job) await ask("stop", { job: job.number, is_query });
  },
  async warm() {
    await ask("warm");
    setTimeout(() => one("#engine[data-phase=failed]")?.click(), 300);
  },
});
