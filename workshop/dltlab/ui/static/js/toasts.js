import { closeButton, element, one, parsed } from "./dom.js";
import { topics } from "./server.js";

const SECONDS = 8;
const MOST = 3;

function actionButton({ label, ...action }) {
  return element("button", { type: "button", "data-act": JSON.stringify(action) }, label);
}

/**
 * `html` is the server's; anything else goes as `text`. `button` is `{ label, do, ...fields }`.
 * A toast's buttons act on what the tab shows now, or on `subject`, however long it stays.
 */
export function toast({ html, text, button, subject, isRefusal = false }) {
  const said = element("p", {}, html ? parsed(html) : text);
  const buttons = [...(button ? [actionButton(button)] : []), closeButton("Dismiss", { do: "dismiss" })];
  const box = element("div", { class: isRefusal ? "toast refused" : "toast" }, said, ...buttons);
  box.dataset.subject = JSON.stringify({ ...topics.lesson?.subject, ...subject });
  const stack = one("#toasts");
  [...stack.children].find((other) => other.textContent === box.textContent)?.remove();
  stack.append(box);
  if (stack.children.length > MOST) stack.firstChild.remove();
  const timer = setInterval(() => {
    if (box.matches(":hover, :focus-within")) return;
    box.remove();
    clearInterval(timer);
  }, SECONDS * 1000);
}
