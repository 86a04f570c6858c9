// A state machine, as in signal_task/tasks/rules/machine_layout.py, and its sheet.

import { boot, tokenName } from "../boot.js";
import { randomDigits, times } from "../lists.js";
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
    const shown = machine.lastOnly ? outputs.slice(-1) : turned(outputs);
    const text = shown.filter(Boolean).join(machine.between);
    const keepsZeros = machine.between || machine.lastOnly || (last && machine.unitsFirst);
    const number = machine.numbers && !keepsZeros ? withoutZeros(text) : text;
    return [number, last].filter(Boolean).join(machine.between || " ");
  }

  return {
    sheet: machineSheet,
    separated: true,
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
      .map((symbol, i) => alphabets[i][symbol] ?? "end")
      .join(" and ");
  const writtenName = (token) => tokenName(token).replace(/^>/, "");

  function stateBefore(column) {
    let state = 0;
    for (let j = 0; j < column; j++) state = nextState[state][columnNumber(symbolsAt(j))];
    return states[state];
  }

  function origin(j) {
    if (!j)
      return {
        text: `${stateIs} ${states[0]}, as this is the first column.`,
        sources: [],
      };
    const [state, before] = [stateBefore(j), writtenName(truth[first + j - 1])];
    if (boot.twin.writesState) {
      return {
        text: `${stateIs} ${state}. It was written after the slash of the token before, ${before}.`,
        sources: [first + j - 1],
      };
    }
    if (boot.twin.outputShowsState) {
      return {
        text: `${stateIs} ${state}. The token before, ${before}, is enough to show that.`,
        sources: [first + j - 1],
      };
    }
    const text =
      `${stateIs} ${state}. It is stored nowhere, but the column before shows it: ` +
      `no other state follows when ${namesAt(j - 1)} give ${before}.`;
    return { text, sources: [...inputsAt(j - 1), first + j - 1] };
  }

  function rule(j) {
    const { text, sources } = origin(j);
    const step =
      `In that state, the machine reads ${namesAt(j)} ` +
      `and writes ${writtenName(truth[first + j])}.`;
    return { text: `${text} ${step}`, sources: [...sources, ...inputsAt(j)] };
  }

  function row(label, start, sign, text) {
    const cells = times(width, (j) => ({ position: start + j, pick: j, text }));
    return { label, cells: [sign, ...(unitsFirst ? cells.reverse() : cells)] };
  }

  const inputs = alphabets.map((alphabet, i) =>
    row(
      `input${alphabets.length > 1 ? ` ${i + 1}` : ""}`,
      i * width,
      null,
      (token) => alphabet[token - firstTokens[i]] ?? "end",
    ),
  );
  return {
    rows: [...inputs, row("the model writes", first, { position: first - 1 }, writtenName)],
    start: 1,
    rule,
  };
}

// The number of a column among all that the machine can read. That of the end mark comes last.
function columnNumber(symbols) {
  const sizes = boot.twin.alphabets.map((alphabet) => alphabet.length);
  if (symbols[0] === sizes[0]) return sizes.reduce((a, b) => a * b);
  return symbols.reduce((number, symbol, i) => number * sizes[i] + symbol, 0);
}
