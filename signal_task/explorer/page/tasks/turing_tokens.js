// The tokens of a Turing machine's run, as in signal_task/tasks/rules/turing_tokens.py.

import { boot } from "../boot.js";

export function tokensOf({ symbols, states }) {
  const [width, marked] = [symbols.length, symbols.length * (1 + states.length)];
  const open = marked + width + states.length;
  const cell = (token) => {
    if (token >= marked + width) return { symbol: 0, state: token - marked - width };
    const state = token < marked ? Math.floor(token / width) - 1 : -1;
    return { symbol: token % width, state };
  };
  function line({ tape, head, state, shifted }) {
    const cells = tape.map((symbol) => (shifted ? marked + symbol : symbol));
    cells[head] += shifted ? width + state : (state + 1) * width;
    return [open, ...cells, open + 1];
  }
  return { width, marked, open, close: open + 1, end: open + 2, cell, line };
}

// Each whole line of a text, as a list of cells. A line that has grown on the left is `shifted`.
export function linesOf(text) {
  const { marked, open, close, cell } = tokensOf(boot.twin);
  const lines = [];
  let tokens = [];
  for (const token of text) {
    if (token === close) lines.push({ cells: tokens.map(cell), shifted: tokens[0] >= marked });
    if (token >= close) tokens = [];
    if (token < open) tokens.push(token);
  }
  return lines;
}
