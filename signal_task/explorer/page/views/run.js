// A Turing machine's whole run, as the model wrote it: the tape against time.

import { boot, visible } from "../boot.js";
import { readable } from "../charts/reading.js";
import { saveable } from "../charts/saving.js";
import { div, element, title } from "../dom.js";
import { clamp } from "../lists.js";
import { change } from "../state.js";

const COLOURS = ["#f1f4f8", "#0b5fa5", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#14202e"];
const colourOf = (symbol) => COLOURS[symbol] ?? `hsl(${47 * symbol} 45% 60%)`;
const CELL = 4; // pixels of the canvas
const NARROWEST = matchMedia("(max-width: 30rem), (pointer: coarse)").matches ? 24 : 10; // pixels

// `steps` are those of the true run, and `now` is the one on show.
export function runPicture(id, lines, steps, now, last) {
  // A line that has grown on the left moves all later cells, so the earlier lines are indented.
  let later = lines.filter((line) => line.shifted).length;
  const indents = lines.map(({ shifted }) => {
    later -= shifted;
    return later;
  });
  const cells = Math.max(1, ...lines.map((line, step) => indents[step] + line.cells.length));
  const canvas = element("canvas", { width: lines.length * CELL, height: cells * CELL });
  const pen = canvas.getContext("2d");
  for (const [step, line] of lines.entries()) {
    for (const [i, { symbol, state }] of line.cells.entries()) {
      const [x, y] = [step * CELL, (indents[step] + i) * CELL];
      pen.fillStyle = colourOf(symbol);
      pen.fillRect(x, y, CELL, CELL);
      pen.fillStyle = "#ff5a1f";
      if (state >= 0) pen.fillRect(x + 1, y + 1, CELL - 2, CELL - 2);
    }
  }
  const names = boot.typing.alphabets[0].slice(0, -1).map(visible);
  function describe(row, step) {
    const { symbol = 0, state = -1 } = lines[step].cells[row - indents[step]] ?? {};
    const head = state >= 0 ? `, in state ${boot.twin.states[state]}` : "";
    return `machine step ${step}: ${names[symbol]}${head}`;
  }
  const marker = div("now");
  marker.style.left = `${(100 * Math.min(now, lines.length - 1)) / lines.length}%`;
  marker.style.width = `${100 / lines.length}%`;
  const picture = div("run", canvas, marker);
  readable(picture, `${id}-run`, "The run", cells, lines.length, describe);
  picture.chosenColumn = now;
  picture.onchoose = (_, step) =>
    change({ pick: steps.indexOf(clamp(step, 1, last)), stepping: 0 });
  const size = clamp(200 / cells, 2, 28);
  canvas.style.height = `${cells * size}px`;
  picture.style.minWidth = `${lines.length * NARROWEST}px`;
  picture.style.maxWidth = `${lines.length * size}px`;
  const swatches = names.map((name, symbol) =>
    element("span", {}, element("i", { style: `background: ${colourOf(symbol)}` }), name),
  );
  const hint =
    "as the model wrote it. Each column is the tape from top to bottom, time runs to the right, " +
    "and the orange mark is the tape head. Click a column to see that step.";
  const key = div("swatches", ...swatches);
  return [title("The run", hint), saveable(div("whole", div("track", picture), key), "The run")];
}
