// A Turing machine, as in signal_task/tasks/rules/turing_layout.py, and its sheet.

import { boot, tokenName } from "../boot.js";
import { randomDigits, times } from "../lists.js";
import { Refusal, readInput, writeInput } from "./typed.js";

// The numbers of the tokens, as in turing_tokens.py.
function tokensOf({ symbols, states }) {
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
function linesOf(text) {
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

export function turingTask() {
  const { transitions, states, accept, limit, ownBlank } = boot.twin;
  const { width, open, close, cell, line } = tokensOf(boot.twin);
  const blank = boot.typing.alphabets[0][0];
  const prompt = (tape, head) => [...line({ tape, head, state: 0 }), open];
  function start(tokens) {
    const cells = tokens.slice(1, -2).map(cell);
    return { tape: cells.map((x) => x.symbol), head: cells.findIndex((x) => x.state >= 0) };
  }

  return {
    sheet: turingSheet,
    linesOf,
    ends: true,
    limit,
    searched: "random tapes, for their first two steps",
    length: (tokens) => tokens.length - 3,
    opening: (length) => 2 * length + 6,
    draw: (length) => prompt(randomDigits(length, width), 0),
    parse(text) {
      const [typed] = readInput(text.replaceAll(ownBlank, blank));
      const [head, tape] = [Math.max(0, typed.indexOf(width)), typed.filter((x) => x !== width)];
      if (typed.length > tape.length + 1) {
        const mark = boot.typing.alphabets[0][width];
        throw new Refusal(`one ${mark} marks the head's cell, and this input has more`);
      }
      return prompt(head < tape.length ? tape : [...tape, 0], head);
    },
    format(tokens) {
      const { tape, head } = start(tokens);
      return writeInput([head ? tape.toSpliced(head, 0, width) : tape]);
    },
    answer(tokens) {
      let [{ tape, head }, state] = [start(tokens), 0];
      const text = [];
      while (text.length <= limit && transitions[state][tape[head]]) {
        const [write, move, next] = transitions[state][tape[head]];
        [tape, head, state] = [tape.with(head, write), head + move, next];
        const shifted = head < 0;
        if (shifted) [tape, head] = [[0, ...tape], 0];
        if (head === tape.length) tape.push(0);
        text.push(...line({ tape, head, state, shifted }));
      }
      return [...text, open, ...tape.slice(0, head)].slice(1);
    },
    text(answer, tokens, isCut) {
      const lines = linesOf([...tokens, ...answer]);
      const [written, steps] = [answer.length, lines.length - 1].map((n) => n.toLocaleString("en"));
      if (isCut) return `no halt within ${written} tokens, which held ${steps} steps…`;
      const heads = lines.at(-1).cells.filter(({ state }) => state >= 0);
      if (heads.length !== 1) return `(the last line has ${heads.length} heads)`;
      const verdict = accept?.includes(heads[0].state) ? "accept" : "reject";
      const tape = lines.at(-1).cells.map(({ symbol }) => symbol);
      const used = tape.slice(tape.findIndex(Boolean), tape.findLastIndex(Boolean) + 1);
      const shown = used.length ? ` ${writeInput([used]).replaceAll(blank, ownBlank)}` : "";
      return `${accept ? verdict : states[heads[0].state]}:${shown}`;
    },
    // Adds each token's line, its column, and whether it ends its line.
    extendIds(ids, tokens) {
      for (const token of tokens) {
        const [row, column] = ids.at(-1) ?? [0, 0];
        ids.push(token === open ? [row + 1, 0, false] : [row, column + 1, token === close]);
      }
      return ids;
    },
  };
}

function turingSheet(truth, first) {
  const { transitions, states } = boot.twin;
  const { marked, open, close, end, cell } = tokensOf(boot.twin);
  const starts = truth.flatMap((token, position) => (token === open ? [position] : []));
  const lineAt = (position) => starts.findLastIndex((start) => start <= position);
  const symbolName = (symbol) => boot.typing.alphabets[0][symbol];
  const headIn = (row) =>
    truth
      .slice(starts[row] + 1, starts[row + 1] - 1)
      .map(cell)
      .find(({ state }) => state >= 0);

  function rule(index) {
    const query = first + index - 1;
    const [row, next] = [lineAt(query), truth[query + 1]];
    if (next === open) return { text: "After ] comes the [ of the next step.", sources: [query] };
    const above = starts[row - 1] + query - starts[row];
    const sources = times(3, (i) => Math.min(above + i, starts[row] - 1));
    const { symbol, state } = headIn(row - 1);
    const does = transitions[state][symbol];
    const move = does && ["moves left", "stays", "moves right"][does[1] + 1];
    const step = does
      ? `writes ${symbolName(does[0])}, ${move} and goes to state ${states[does[2]]}`
      : "halts";
    const shifted = truth[starts[row] + 1] >= marked && truth[starts[row] + 1] < open;
    const result = { [end]: "the run ends here", [close]: "the line ends here" }[next];
    const text = [
      `In state ${states[state]} on ${symbolName(symbol)}, the machine ${step}.`,
      shifted ? "It leaves the tape on the left, so this line moves one cell to the right." : "",
      `The tokens above are ${sources.map((at) => tokenName(truth[at])).join(" ")},`,
      `so ${result ?? `this cell is ${tokenName(next)}`}.`,
    ];
    return { text: text.join(" "), sources };
  }

  const ends = [...starts.slice(1), truth.length];
  const width = Math.max(...starts.map((start, row) => ends[row] - start));
  const rows = starts.map((start, row) => ({
    label: row ? `step ${row}` : "input",
    cells: times(width, (column) => {
      const position = start + column;
      if (position >= ends[row]) return null;
      return { position, pick: position >= first ? position - first : undefined };
    }),
  }));
  const stateAt = (index) => headIn(lineAt(first + index - 1) - 1).state;
  return { rows, start: 0, rule, machine: (index) => turingDrawing(stateAt(index)) };
}

function turingDrawing(present) {
  const { title, transitions, states, accept } = boot.twin;
  const columns = boot.typing.alphabets[0].slice(0, -1);
  const step = (state, column) => {
    const does = transitions[state][column];
    return does && { to: does[2], writes: `${columns[does[0]]} ${"←·→"[does[1] + 1]}` };
  };
  const key = "the symbol to write, the move, and the next state";
  return { name: title, states, columns, step, present, accept, key };
}
