// A state machine, as in signal_task/tasks/rules/machine_layout.py, and its sheet.

import { boot, tokenName, visible } from "../boot.js";
import { randomDigits, times } from "../lists.js";
import { ARITHMETIC } from "./arithmetic.js";
import { readInput, withoutZeros, writeInput } from "./typed.js";

export function machineTask() {
  const machine = boot.twin;
  const { alphabets, firstTokens } = machine;
  const turned = (symbols) => (machine.unitsFirst ? symbols.toReversed() : symbols);
  const width = (length) => (machine.finishes ? length + 1 : length);
  const length = (tokens) => tokens.length / alphabets.length - width(0);
  const prompt = (inputs) =>
    inputs.flatMap((symbols, i) => {
      const ended = machine.finishes ? [...symbols, alphabets[i].length] : symbols;
      return ended.map((symbol) => firstTokens[i] + symbol);
    });
  const symbolAt = (tokens, i, j) => tokens[i * width(length(tokens)) + j] - firstTokens[i];

  // As `answer` in notations.py. `last` is what `finish` gave, if anything.
  function answerText(outputs, last) {
    if (machine.verdict) return last;
    if (machine.joined) return outputs.join("") + last;
    const shown = machine.lastOnly ? outputs.slice(-1) : turned(outputs);
    const text = shown.filter(Boolean).join(machine.between);
    const keepsZeros = machine.between || machine.lastOnly || (last && machine.unitsFirst);
    const number = machine.numbers && !keepsZeros ? withoutZeros(text) : text;
    return [number, last].filter(Boolean).join(machine.between || " ");
  }

  return {
    sheet: machineSheet,
    separated: true,
    gloss: ARITHMETIC[machine.arithmetic]?.gloss,
    length,
    draw: (n) => prompt(alphabets.map((alphabet) => randomDigits(n, alphabet.length))),
    parse: (text) => prompt(readInput(text).map(turned)),
    format(tokens) {
      const inputs = alphabets.map((_, i) => times(length(tokens), (j) => symbolAt(tokens, i, j)));
      return writeInput(inputs.map(turned));
    },
    formatAnswer(tokens) {
      const numbers = tokens.map((token) => token - machine.firstWritten);
      const lastNumber = machine.finishes ? numbers.pop() - machine.outputs.length : null;
      const last = machine.finishes ? (machine.lastOutputs[lastNumber] ?? machine.unknown) : "";
      return answerText(
        numbers.map((number) => machine.outputs[number] ?? machine.unknown),
        last,
      );
    },
    answer(tokens) {
      let state = 0;
      return times(width(length(tokens)), (j) => {
        const column = columnNumber(alphabets.map((_, i) => symbolAt(tokens, i, j)));
        const token = machine.written[state][column];
        state = machine.nextState[state][column];
        return token;
      });
    },
    ids(n) {
      const numbers = times(width(n), (j) => j + 1);
      return [...alphabets.flatMap(() => numbers), 0, ...numbers.slice(0, -1)];
    },
  };
}

function machineSheet(truth, first) {
  const { alphabets, firstTokens, unitsFirst, states, nextState } = boot.twin;
  const width = truth.length - first;
  const stateIs = `The ${boot.twin.stateName} is`;
  const inputsAt = (j) => alphabets.map((_, i) => i * width + j);
  const symbolsAt = (j) => inputsAt(j).map((position, i) => truth[position] - firstTokens[i]);
  const namesAt = (j) =>
    symbolsAt(j)
      .map((symbol, i) => visible(alphabets[i][symbol] ?? "end"))
      .join(" and ");
  const writtenName = (token) => tokenName(token).replace(/^>/, "");

  const arithmetic = ARITHMETIC[boot.twin.arithmetic];

  function stateBefore(column) {
    let state = 0;
    for (let j = 0; j < column; j++) state = nextState[state][columnNumber(symbolsAt(j))];
    return state;
  }

  function origin(j) {
    const state = states[stateBefore(j)];
    if (!j) return { text: `${stateIs} ${state}, as this is the first column.`, sources: [] };
    const { writesState, outputShowsState } = boot.twin;
    const readsBack = !(writesState || outputShowsState);
    const sources = [...(readsBack ? inputsAt(j - 1) : []), first + j - 1];
    if (arithmetic) {
      const before = [Number(states[stateBefore(j - 1)]), symbolsAt(j - 1)];
      return { text: arithmetic.origin(Number(state), before), sources };
    }
    const before = writtenName(truth[first + j - 1]);
    const shownBy = readsBack
      ? `The column before reads ${namesAt(j - 1)} and writes ${before}, ` +
        "and in the table that always leads to this state."
      : `The token before, ${before}, shows that${writesState ? " after its slash" : ""}.`;
    return { text: `${stateIs} ${state}. ${shownBy}`, sources };
  }

  function step(j) {
    const [state, writes] = [Number(states[stateBefore(j)]), writtenName(truth[first + j])];
    const isEnd = symbolsAt(j)[0] === alphabets[0].length;
    if (!arithmetic)
      return `${isEnd ? "At the input's end" : `On ${namesAt(j)}`}, the machine writes ${writes}.`;
    const sum = isEnd ? arithmetic.end(state) : arithmetic.step(state, symbolsAt(j));
    return `${sum} So the token to write is ${writes}.`;
  }

  function rule(j) {
    const { text, sources } = origin(j);
    return { text: `${text} ${step(j)}`, sources: [...sources, ...inputsAt(j)] };
  }

  function row(label, start, sign, text) {
    const cells = times(width, (j) => ({ position: start + j, pick: j, text }));
    return { label, cells: [sign, ...(unitsFirst ? cells.reverse() : cells)] };
  }

  const inputs = alphabets.map((alphabet, i) =>
    row(`input${alphabets.length > 1 ? ` ${i + 1}` : ""}`, i * width, null, (token) =>
      visible(alphabet[token - firstTokens[i]] ?? "end"),
    ),
  );
  return {
    rows: [...inputs, row("the model writes", first, { position: first - 1 }, writtenName)],
    start: 1,
    rule,
    machine: (j) => machineDrawing(stateBefore(j), columnNumber(symbolsAt(j))),
  };
}

function machineDrawing(present, reads) {
  const { title, alphabets, states, nextState, written, outputs, firstWritten } = boot.twin;
  const names = alphabets.map((alphabet) => alphabet.map(visible));
  const columns = names.reduce((some, alphabet) =>
    some.flatMap((before) => alphabet.map((symbol) => `${before} ${symbol}`)),
  );
  const outputAt = (state, column) => outputs[written[state][column] - firstWritten];
  const step = (state, column) => ({
    to: nextState[state][column],
    writes: boot.twin.verdict ? "" : outputAt(state, column),
  });
  const lastAt = (state) =>
    boot.twin.lastOutputs[written[state].at(-1) - firstWritten - outputs.length];
  const accept = states.flatMap((_, i) => (boot.twin.verdict && lastAt(i) === "accept" ? [i] : []));
  const key = boot.twin.verdict ? "the next state" : "the output and the next state";
  return { name: title, states, columns, step, present, reads, accept, key };
}

// The number of a column among all that the machine can read. That of the end mark comes last.
function columnNumber(symbols) {
  const sizes = boot.twin.alphabets.map((alphabet) => alphabet.length);
  if (symbols[0] === sizes[0]) return sizes.reduce((a, b) => a * b);
  return symbols.reduce((number, symbol, i) => number * sizes[i] + symbol, 0);
}
