import { closeButton, element, one, parsed } from "./dom.js";

const SECONDS = 8;
const MOST = 3;

/** `html` is the server's; anything else goes as `text`. */
export function toast({ html, text, isRefusal = false }) {
  const said = element("p", {}, html ? parsed(html) : text);
  const attributes = { class: isRefusal ? "toast refused" : "toast" };
  const box = element("div", attributes, said, closeButton("Dismiss", { do: "dismiss" }));
  const stack = one("#toasts");
  [...stack.children].find((other) => other.textContent === box.textContent)?.remove();
  stack.append(box);
  if (stack.children.length > MOST) shelf.firstChild.remove();
  const timer = setInterval(() => {
    if (box.matches(":hover, :focus-within")) return;
    box.remove();
    clearInterval(timer);
  }, SECONDS * 1000);
}
