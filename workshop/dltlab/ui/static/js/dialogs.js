import { all, one, parsed } from "./dom.js";

const dialog = one("#dialog");

let answer = () => {};
dialog.addEventListener("close", () => dialog.open || answer(dialog.returnValue));

/** Gives the value of the button that closed it, or "" if it was cancelled. */
export function askIn(content) {
  answer(""); // an answer to this question must not count for one that it replaces
  dialog.replaceChildren(typeof content === "string" ? parsed(content) : content);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    answer = resolve;
  });
}

export const template = (name) => one(`#${name}-dialog`).content.cloneNode(true);

// A popover opens under its button, on the side where there is room.
function placePopover({ target, newState }) {
  if (newState !== "open" || !target.popover) return;
  const button = one(`[popovertarget="${target.id}"]`).getBoundingClientRect();
  const isLeft = button.left < innerWidth / 2;
  target.style.top = `${button.bottom + 6}px`;
  target.style.left = isLeft ? `${button.left}px` : "auto";
  target.style.right = isLeft ? "auto" : `${innerWidth - button.right}px`;
}
document.addEventListener("beforetoggle", placePopover, true);

document.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const items = all(".menu:popover-open button");
  if (!step || !items.length) return;
  event.preventDefault();
  items.at((items.indexOf(document.activeElement) + step) % items.length).focus();
});
