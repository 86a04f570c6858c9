// Draws a sheet. It shows what the model itself wrote, and where it looked to write one token.
//
// A task's `sheet` takes the true tokens of a prompt and its answer, and the position of the answer's
// first token. It gives `rows` of cells, a `start` for the token that is picked at first, and
// `rule(index)`, which has the words and the `sources` for a token of the answer. A cell has its
// `position`, perhaps the token that a click on it should `pick`, and a `text` for its token.
// `machine(index)`, if there is one, gives what machine.js draws. A sheet that shows only a part of
// a long run has `rowsAt(index)` and `steps`, and may `name` its tokens in words.

import { tokenName } from "../boot.js";
import { legend, shade } from "../charts/cells.js";
import { saveable } from "../charts/saving.js";
import { div, element, title } from "../dom.js";
import { highest, weightPercent } from "../lists.js";
import { change } from "../state.js";
import { task } from "../tasks/task.js";
import { headName } from "./attention.js";
import { machineView } from "./machine.js";
import { workingOf } from "./picking.js";
import { runPicture } from "./run.js";

const NAMED = 0.1; // A head's line names the cells that get at least this share of its attention.

function sheetCell(id, cell, { own, truth, first, picked, sources, shareAt }) {
  if (!cell) return div("");
  const { position, pick, pinned, text = tokenName } = cell;
  const share = shareAt(position);
  const button = element(
    "button",
    {
      id: `${id}-cell-${position}`,
      disabled: pick === undefined,
      tabIndex: position === first + picked ? 0 : -1, // Tab stops once, and the arrows move.
      title: share > 0 ? `${weightPercent(share)} of a head's attention` : "",
      onclick: () => change({ pick, stepping: 0 }),
    },
    position < own.length ? text(own[position]) : "?",
    element("small", {}, share >= 0.005 ? weightPercent(share) : ""),
  );
  button.classList.toggle("pinned", Boolean(pinned));
  button.classList.toggle("picked", position === first + picked);
  button.classList.toggle("later", position > first + picked);
  button.classList.toggle("source", sources.includes(position));
  button.classList.toggle("mistake", own[position] !== truth[position]);
  shade(button, share);
  return button;
}

// Goes to the nearest cell in that direction that can be picked.
function moveInSheet(event, cells, width) {
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -width, ArrowDown: width }[event.key];
  if (!step) return;
  event.preventDefault();
  let next = cells.indexOf(event.target) + step;
  while (cells[next]?.matches(":not(:enabled)")) next += step;
  cells[next]?.focus();
  cells[next]?.click();
}

function readerLine(name, weights, shown) {
  const read = Object.entries(weights).flatMap(([i, share]) =>
    share >= NAMED ? [`${shown(Number(i))} (${weightPercent(share)})`] : [],
  );
  const where = read.length
    ? `Here it looks at ${read.join(", ")}.`
    : "Here it spreads its attention thinly.";
  return element("li", {}, element("b", {}, `${name}. `), where);
}

export function sheetView(id, result, roles, pick) {
  const { own, truth, first, sheet, last, mistake, picked } = workingOf(result, pick);
  const [layers, rows] = [result.own_attention, sheet.rowsAt?.(picked) ?? sheet.rows];
  const { text, sources } = sheet.rule(picked);
  const shareAt = (position) => highest(layers.flat().map((head) => head[picked][position] ?? 0));

  const cells = rows.flatMap((row) => [
    div("names", row.label),
    ...row.cells.map((cell) =>
      sheetCell(id, cell, { own, truth, first, picked, sources, shareAt }),
    ),
  ]);
  const grid = div("sheet", ...cells);
  grid.style.gridTemplateColumns = `repeat(${1 + rows[0].cells.length}, max-content)`;
  grid.onkeydown = (event) => moveInSheet(event, cells, 1 + rows[0].cells.length);
  function shown(position) {
    const [cell, name] = [grid.querySelector(`#${id}-cell-${position}`), sheet.name];
    if (name) return name(own[position]) + (cell ? "" : " in an earlier line");
    return cell?.firstChild.textContent ?? `${tokenName(own[position])} beyond the edge`;
  }
  const readers = layers.flatMap((heads, layer) =>
    heads.map((weights, head) =>
      readerLine(headName(roles, layer, head, layers.length), weights[picked], shown),
    ),
  );
  const which = picked === mistake ? "its first mistake" : "wrong";
  const wrong =
    own[first + picked] !== truth[first + picked]
      ? ` The model wrote ${shown(first + picked)}, which is ${which}.`
      : "";
  const [{ steps }, attends] = [sheet, readers.length > 0];
  const strayed = sources.some((position) => own[position] !== truth[position]);
  const heading = strayed ? "The rule, if the model had made no mistake so far. " : "The rule. ";
  return [
    title(
      "What the model wrote",
      "Click a cell, or use the arrow keys. The rule needs the dashed cells, " +
        `${attends ? "the blue shows where attention went, " : ""}and a mistake is struck out.`,
    ),
    saveable(
      div("whole", div("paper", grid), div("cut"), attends ? legend("attention 0%", "100%") : ""),
      `What the model wrote${steps ? ` in machine step ${steps.of(picked)}` : ""}`,
    ),
    element("p", { className: "rule" }, element("b", {}, heading), text + wrong),
    element("ul", { className: "readers" }, ...readers),
    ...(steps ? runPicture(id, task.linesOf(own), steps, steps.of(picked), steps.of(last)) : []),
    ...(sheet.machine ? machineView(sheet.machine(picked)) : []),
  ];
}
