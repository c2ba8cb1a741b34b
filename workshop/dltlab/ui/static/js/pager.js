// Under a grid: which of its rows are shown, and the way to the others.
import { element } from "./dom.js";

const number = (n) => n.toLocaleString("en-US");

/** Returns how to show a position. Its `total` is null while the rows cannot be had. */
export function drawPager(target, { total: whole, pageRows }, goTo) {
  const { count } = target.dataset;
  const said = element("span", {}, count);
  let [current, last] = [0, 0];
  const buttons = [
    ["First page", "«", () => 0],
    ["Previous page", "‹", () => Math.max(current - 1, 0)],
    ["Next page", "›", () => Math.min(current + 1, last)],
    ["Last page", "»", () => last],
  ].map(([label, sign, destination]) => {
    const button = element("button", { type: "button", class: "quiet square", "aria-label": label, title: label }, sign);
    button.onclick = () => goTo(destination());
    return { button, destination };
  });
  const controls = element("span", { role: "group", "aria-label": "Pages", hidden: "" }, ...buttons.map(({ button }) => button));
  target.replaceChildren(controls, said);

  return ({ page, total, isFiltered }) => {
    [current, last] = [page, Math.max(Math.ceil(total / pageRows) - 1, 0)];
    controls.hidden = !last;
    // Not `disabled`, which would take the focus away.
    for (const { button, destination } of buttons) button.ariaDisabled = String(destination() === current);
    const range = `${number(page * pageRows + 1)}–${number(Math.min((page + 1) * pageRows, total))} of`;
    if (total === null || !(last || isFiltered)) said.textContent = count;
    else if (!isFiltered) said.textContent = `${range} ${number(total)} rows`;
    else if (last) said.textContent = `${range} ${number(total)} matching rows`;
    else said.textContent = `${number(total)} of ${number(whole)} ${whole === 1 ? "row" : "rows"} ${total === 1 ? "matches" : "match"}`;
  };
}
