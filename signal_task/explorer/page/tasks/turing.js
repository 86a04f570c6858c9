// A Turing machine, as in signal_task/tasks/rules/turing_layout.py.

import { boot } from "../boot.js";
import { randomDigits } from "../lists.js";
import { shortName, turingSheet } from "./turing_sheet.js";
import { linesOf, tokensOf } from "./turing_tokens.js";
import { Refusal, readInput, writeInput } from "./typed.js";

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
    gloss: inWords,
    tapeSymbols: boot.typing.alphabets[0].slice(0, width), // without the mark of the tape head
    rename: (name) => shortName(boot.classes.indexOf(name)),
    search: {
      inputs: 40,
      places: 500,
      name: "random tapes of up to 20 cells, each for up to 500 tokens",
      draw: (number) => prompt(randomDigits(1 + (number % 20), width), 0),
    },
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

// The answer in words. `done: 1100` is the halting state and the tape.
function inWords(answer) {
  const [, tokens, steps] = answer.match(/^no halt within (\S+) tokens, which held (\S+)/) ?? [];
  if (tokens) return `${steps} machine steps, and then the page stopped it at ${tokens} tokens`;
  const [, state, tape] = answer.match(/^(.*?):(?: (.*))?$/s) ?? [];
  if (state === undefined) return answer;
  const ending = boot.twin.accept ? `${state}s` : `halts in state ${state}`;
  if (!tape) return `${ending}, with a blank tape`;
  return `${ending}, with the tape ${boot.typing.joints[0] ? tape : tape.replaceAll(" ", "␣")}`;
}
