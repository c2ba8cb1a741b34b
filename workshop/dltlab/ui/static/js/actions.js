// A button or a form says what it does in `data-act`, and a module offers to do it.
import { Refusal, topics } from "./server.js";
import { toast } from "./toasts.js";

const offered = new Map();
// These do not save, but a second press of them goes a step further.
const STEPPING = ["hint", "stop"];

function register(actions, saves) {
  for (const [name, action] of Object.entries(actions)) offered.set(name, { action, saves });
}

/**
 * Each of these begins by saving the editor, and goes no further if that fails. It is given its
 * button's fields, and then its subject: what the tab showed of the lesson when it was pressed.
 */
export const offer = (actions) => register(actions, true);

/** Only for actions that read no source. */
export const offerWithoutSaving = (actions) => register(actions, false);

/** A field `lesson` says that the action is meant for that lesson, whichever the tab shows. */
export function perform(name, { lesson, ...fields } = {}, seen = topics.lesson?.subject) {
  const { action, saves } = offered.get(name);
  return reporting(async () => {
    if (saves) await saveFirst();
    return action(fields, { ...seen, lesson: lesson ?? seen?.lesson });
  });
}

/** Unlike the Save button, this does not start what "On save" chooses. */
export async function saveFirst() {
  const lesson = topics.lesson?.number;
  // The editor imports this module, so it cannot be imported at the top.
  const { saveAll } = await import("./editor/buffers.js");
  await saveAll();
  if (topics.lesson?.number === lesson) return;
  const html = "Another lesson was opened meanwhile. Your files are saved, and nothing else was done.";
  throw new Refusal({ code: "LESSON_CHANGED", html });
}

/** What the server refuses is shown, with its next step. */
export async function reporting(work) {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    toast({ html: error.html, isRefusal: true });
  }
}

/** What outlasts a change of the lab, such as a toast, keeps its own subject in `data-subject`. */
function act(source, more = {}) {
  const { do: name, ...fields } = JSON.parse(source.dataset.act);
  const kept = source.closest("[data-subject]")?.dataset.subject;
  perform(name, { ...fields, ...more }, kept && JSON.parse(kept));
}

/** By the second click of a double click, a button may stand for the next batch or hint. */
function isRepeated(click, button) {
  const { do: name } = JSON.parse(button.dataset.act);
  return click.detail > 1 && (offered.get(name).saves || STEPPING.includes(name));
}

document.addEventListener("click", (event) => {
  if (event.target.closest("button[aria-disabled=true]")) return event.preventDefault();
  const button = event.target.closest("button[data-act]");
  if (!button || isRepeated(event, button)) return;
  button.closest(":popover-open")?.hidePopover();
  act(button);
  button.closest(".toast")?.remove();
});

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.act) return;
  event.preventDefault();
  act(event.target, Object.fromEntries(new FormData(event.target)));
});

offerWithoutSaving({ dismiss() {} });
