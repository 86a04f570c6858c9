// A Turing machine's sheet. It shows one step of the run: the tape before it, and the tape after it.

import { boot, visible } from "../boot.js";
import { element } from "../dom.js";
import { times } from "../lists.js";
import { tokensOf } from "./turing_tokens.js";

const symbolName = (symbol) => visible(boot.typing.alphabets[0][symbol]);

// Our marks are words or rare signs, as a machine may have [ or * among its own symbols.
function partsOf(token) {
  const { marked, open, close, end, cell } = tokensOf(boot.twin);
  const mark = { [open]: "start", [close]: "end", [end]: "halt" }[token];
  if (mark) return { mark };
  const { symbol, state } = cell(token);
  return { symbol: symbolName(symbol), state: boot.twin.states[state], shifted: token >= marked };
}

export function shortName(token) {
  const { mark, symbol, state, shifted } = partsOf(token);
  if (mark) return { start: "⟦", end: "⟧", halt: "halt" }[mark];
  return `${state === undefined ? "" : `${state}▸`}${symbol}${shifted ? "⇢" : ""}`;
}

function longName(token) {
  const { mark, symbol, state } = partsOf(token);
  if (mark) return mark === "halt" ? "the mark of the halt" : `the ${mark} of a line`;
  return `“${symbol}”${state === undefined ? "" : ` under the tape head in state ${state}`}`;
}

function cellText(token) {
  const { mark, symbol, state, shifted } = partsOf(token);
  if (mark) return element("em", {}, mark);
  const head = state === undefined ? [] : [element("mark", {}, state)];
  return element("span", {}, ...head, symbol, shifted ? "⇢" : "");
}

export function turingSheet(truth, first) {
  const { transitions, states } = boot.twin;
  const { marked, open, close, end, cell } = tokensOf(boot.twin);
  const starts = truth.flatMap((token, position) => (token === open ? [position] : []));
  const endOf = (step) => starts[step + 1] ?? truth.length;
  const stepOf = (index) => starts.findLastIndex((start) => start < first + index);

  // The tape head before that step.
  function headBefore(step) {
    const cells = truth.slice(starts[step - 1] + 1, starts[step] - 1).map(cell);
    const column = cells.findIndex(({ state }) => state >= 0);
    return { ...cells[column], column };
  }

  function rule(index) {
    const [query, step] = [first + index - 1, stepOf(index)];
    const next = truth[query + 1];
    if (next === open) return { text: "After a line's end, the next starts.", sources: [query] };
    const above = starts[step - 1] + query - starts[step];
    const sources = [...new Set(times(3, (i) => Math.min(above + i, starts[step] - 1)))];
    const { symbol, state } = headBefore(step);
    const does = transitions[state][symbol];
    const move = does && ["moves left", "stays", "moves right"][does[1] + 1];
    const action = does
      ? `writes “${symbolName(does[0])}”, ${move} and goes to state ${states[does[2]]}`
      : "halts";
    const shifted = truth[starts[step] + 1] >= marked && truth[starts[step] + 1] < open;
    const result = { [end]: "the run ends here", [close]: "the line ends here" }[next];
    const text = [
      `In state ${states[state]} on “${symbolName(symbol)}”, the machine ${action}.`,
      shifted ? "It leaves the tape on the left, so this line moves one cell right (⇢)." : "",
      `The line above has ${sources.map((at) => longName(truth[at])).join(", then ")}.`,
      `So ${result ?? `this cell is ${longName(next)}`}.`,
    ];
    return { text: text.join(" "), sources };
  }

  const halts = (step) => truth[endOf(step) - 1] === end;
  const stepName = (step) => (halts(step) ? "the halt" : `after step ${step}`);

  // The start of the next line is written by this step too.
  function rowsAt(index) {
    const step = stepOf(index);
    const spans = [
      [starts[step - 1], starts[step]],
      [starts[step], Math.min(endOf(step) + 1, truth.length)],
    ];
    const width = Math.max(...spans.map(([from, to]) => to - from));
    return spans.map(([from, to], row) => ({
      label: step + row > 1 ? stepName(step + row - 1) : "input",
      cells: times(width, (column) => {
        const position = from + column;
        const pick = position >= first ? position - first : undefined;
        return position < to ? { position, pick, text: cellText } : null;
      }),
    }));
  }

  // A step opens at the cell that the tape head was on.
  const indexOf = (step) =>
    Math.min(starts[step] + 1 + headBefore(step).column, truth.length - 1) - first;
  return {
    rowsAt,
    rule,
    name: longName,
    start: indexOf(1),
    steps: { of: stepOf, indexOf, halts },
    machine: (index) => turingDrawing(headBefore(stepOf(index))),
  };
}

function turingDrawing({ state: present, symbol: reads }) {
  const { title, transitions, states, accept } = boot.twin;
  const columns = times(transitions[0].length, symbolName);
  const step = (state, column) => {
    const does = transitions[state][column];
    return does && { to: does[2], writes: `${columns[does[0]]} ${"←·→"[does[1] + 1]}` };
  };
  const key = "the symbol to write, the move, and the next state";
  return { name: title, states, columns, step, present, reads, accept, key };
}
