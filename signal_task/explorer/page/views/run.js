// A Turing machine's whole run, as the model wrote it: the tape against time.

import { boot } from "../boot.js";
import { readable } from "../charts/reading.js";
import { div, element, title } from "../dom.js";
import { clamp } from "../lists.js";

const COLOURS = ["#f1f4f8", "#0b5fa5", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#14202e"];
const colourOf = (symbol) => COLOURS[symbol] ?? `hsl(${47 * symbol} 45% 60%)`;
const CELL = 12; // pixels of the canvas

export function runPicture(lines) {
  // A line that has grown on the left moves all later cells, so the earlier lines are indented.
  const indents = lines.map((_, step) => lines.slice(step + 1).filter((x) => x.shifted).length);
  const cells = Math.max(1, ...lines.map((line, step) => indents[step] + line.cells.length));
  const canvas = element("canvas", { width: lines.length * CELL, height: cells * CELL });
  const pen = canvas.getContext("2d");
  for (const [step, line] of lines.entries()) {
    for (const [i, { symbol, state }] of line.cells.entries()) {
      const [x, y] = [step * CELL, (indents[step] + i) * CELL];
      pen.fillStyle = colourOf(symbol);
      pen.fillRect(x, y, CELL, CELL);
      pen.fillStyle = "#ff5a1f";
      if (state >= 0) pen.fillRect(x + 3, y + 3, CELL - 6, CELL - 6);
    }
  }
  const names = boot.typing.alphabets[0].slice(0, -1);
  function describe(row, step) {
    const { symbol = 0, state = -1 } = lines[step].cells[row - indents[step]] ?? {};
    const head = state >= 0 ? `, in state ${boot.twin.states[state]}` : "";
    return `step ${step}: ${names[symbol]}${head}`;
  }
  const picture = readable(div("run", canvas), "run", "The run", cells, lines.length, describe);
  picture.style.width = `${lines.length * clamp(320 / cells, 2, 28)}px`;
  const swatches = names.map((name, symbol) =>
    element("span", {}, element("i", { style: `background: ${colourOf(symbol)}` }), name),
  );
  const hint =
    `${lines.length - 1} steps, as the model wrote them. Time runs to the right, each column is ` +
    "the tape from top to bottom, and the orange square is the tape head.";
  return [title("The run", hint), picture, div("swatches", ...swatches)];
}
