// Reading a chart's values by pointer, touch or keyboard. The value shows beside its cell.

import { byId, element } from "../dom.js";
import { clamp } from "../lists.js";

const cursor = element("div", { className: "cursor" });
let reading = null; // { id, at }: it outlives the chart's elements, which each update replaces

// `node` is a grid of equal cells, unless `edges` gives each column's left and right as shares.
// If it has an `onchoose(row, column)`, a click or an arrow key calls that too. The keys
// then start from its `chosenColumn`.
export function readable(
  node,
  id,
  name,
  rows,
  columns,
  describe,
  edges = (x) => [x / columns, (x + 1) / columns],
) {
  const read = (row, column) => {
    reading = { id, at: [clamp(row, 0, rows - 1), clamp(column, 0, columns - 1)] };
    showReading();
  };
  Object.assign(node, {
    id,
    tabIndex: 0,
    role: "application",
    ariaLabel: `${name}. The arrow keys read its values.`,
  });
  node.classList.add("readable");
  node.grid = { rows, columns, describe, edges };
  node.onpointerdown = node.onpointermove = (event) => {
    const box = node.getBoundingClientRect();
    let column = 0;
    while (column < columns - 1 && edges(column)[1] <= (event.clientX - box.left) / box.width)
      column++;
    read(Math.floor((rows * (event.clientY - box.top)) / box.height), column);
  };
  node.onclick = () => reading && node.onchoose?.(...reading.at);
  node.onfocus = () => reading?.id === id || read(0, node.chosenColumn ?? 0);
  node.onpointerleave = (event) => {
    // a finger leaves at once, so its value stays for a moment
    const last = reading;
    if (event.pointerType === "touch")
      setTimeout(
        () => reading?.id === id && String(reading.at) === String(last?.at) && stopReading(id),
        2500,
      );
    else stopReading(id);
  };
  node.onblur = () => setTimeout(() => document.activeElement.id === id || stopReading(id));
  node.onkeydown = (event) => {
    const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[
      event.key
    ];
    if (event.key === "Escape") stopReading(id);
    if (!move) return;
    event.preventDefault();
    const [row, column] = reading?.id === id ? reading.at : [0, 0];
    read(row + move[0], (node.chosenColumn ?? column) + move[1]);
    node.onchoose?.(...reading.at);
  };
  return node;
}

function stopReading(id) {
  if (reading?.id === id) reading = null;
  showReading();
}

function showReading() {
  const [node, tip] = [reading && byId(reading.id), byId("tip")];
  tip.hidden = !node;
  if (!node) return cursor.remove();
  const { rows, columns, describe, edges } = node.grid;
  const [row, column] = [Math.min(reading.at[0], rows - 1), Math.min(reading.at[1], columns - 1)];
  const [left, right] = edges(column);
  const place = { top: row / rows, height: 1 / rows, left, width: right - left };
  for (const side in place) cursor.style[side] = `${100 * place[side]}%`;
  if (cursor.parentNode !== node) node.append(cursor);
  tip.value = describe(row, column);
  const [cell, page] = [cursor.getBoundingClientRect(), document.documentElement];
  const above = cell.top - tip.offsetHeight - 8; // a finger hides what is below
  const top = above < 0 ? cell.bottom + 8 : above;
  const centred = (cell.left + cell.right - tip.offsetWidth) / 2;
  tip.style.top = `${clamp(top, 0, page.clientHeight - tip.offsetHeight)}px`;
  tip.style.left = `${clamp(centred, 4, page.clientWidth - tip.offsetWidth - 4)}px`;
  tip.hidden = cell.bottom < 0 || cell.top > page.clientHeight;
}

// Replaces elements without losing the keyboard's place or the value on show.
export function keepingPlace(replace) {
  const [focused, before] = [document.activeElement.id, reading];
  replace();
  if (focused) byId(focused)?.focus({ preventScroll: true });
  reading = before;
  showReading();
}

addEventListener("scroll", showReading);
addEventListener(
  "pointerdown",
  (event) => event.target.closest(".readable") || stopReading(reading?.id),
);
