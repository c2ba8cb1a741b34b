export const one = (selector, root = document) => root.querySelector(selector);
export const all = (selector, root = document) => [...root.querySelectorAll(selector)];
export const nonce = one("script[nonce]").nonce;

/** Children that are strings become text. */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export function closeButton(label, action) {
  const icon = parsed('<svg class="icon" aria-hidden="true"><use href="#icon-close"/></svg>');
  const attributes = { type: "button", class: "quiet square", "aria-label": label };
  return element("button", { ...attributes, "data-act": JSON.stringify(action) }, icon);
}

/** Only for what the server rendered, which has escaped every value. */
export function parsed(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

/** Changes only what differs, so that focus, scrolling and half-typed answers stay. */
export function patch(target, wanted) {
  const [present, next] = [[...target.childNodes], [...wanted.childNodes]];
  next.forEach((node, index) => {
    const old = present[index];
    if (!old) target.append(node);
    else if (identity(old) !== identity(node)) old.replaceWith(node);
    else if (!(node instanceof Element)) old.nodeValue = node.nodeValue;
    else if (!node.matches("[data-grid], [data-chart], [data-pager]")) patchElement(old, node);
  });
  present.slice(next.length).forEach((node) => node.remove());
}

function patchElement(old, node) {
  for (const name of old.getAttributeNames()) {
    const isTheUsers = name === "open" || name === "style";
    if (!node.hasAttribute(name) && !isTheUsers) old.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patch(old, node);
}

/** A grid, a chart or a pager fills its own element, which lasts for as long as its data is the same. */
const identity = (node) => [node.nodeName, node.id, node.dataset?.grid, node.dataset?.chart, node.dataset?.pager].join();

export function speak(text) {
  one("#spoken").textContent = text;
}
