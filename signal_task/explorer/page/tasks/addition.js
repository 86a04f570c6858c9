// Addition, as in signal_task/tasks/rules/addition.py, and as it is written on paper.

import { tokenName } from "../boot.js";
import { randomDigits, times } from "../lists.js";
import { readInput, withoutZeros, writeInput } from "./typed.js";

export function additionTask() {
  const PLUS = 10;
  const prompt = ([a, b]) => [0, ...a, PLUS, 0, ...b];
  const operands = (tokens) => [
    tokens.slice(1, tokens.indexOf(PLUS)),
    tokens.slice(tokens.indexOf(PLUS) + 2),
  ];
  return {
    sheet: additionSheet,
    separated: true,
    length: (tokens) => tokens.indexOf(PLUS) - 1,
    draw: (length) => prompt(times(2, () => randomDigits(length, 10))),
    parse: (text) => prompt(readInput(text)),
    format: (tokens) => writeInput(operands(tokens)),
    formatAnswer: (tokens) => withoutZeros(tokens.map(tokenName).reverse().join("")),
    answer(tokens) {
      const [a, b] = operands(tokens).map((digits) => BigInt(digits.join("")));
      return [...String(a + b).padStart(tokens.indexOf(PLUS), "0")].map(Number).reverse();
    },
    ids(length, options) {
      const falling = times(length + 2, (i) => length + 1 - i);
      return options.coupled ? [...falling, ...falling, ...times(length, (i) => i + 1)] : null;
    },
  };
}

function additionSheet(truth, first) {
  const width = truth.length - first;
  const [a, b, sum] = [(j) => width - 1 - j, (j) => 2 * width - j, (j) => first + j];
  const digits = (place) => times(width, (j) => ({ position: place(j), pick: j })).reverse();

  function rule(j) {
    const [x, y] = [truth[a(j)], truth[b(j)]];
    if (!j) {
      const text =
        `The units have no column before them, so no carry comes in. ` +
        `${x} + ${y} = ${x + y}, and the digit to write is ${truth[sum(0)]}.`;
      return { text, sources: [a(0), b(0)] };
    }
    const [p, q, written] = [truth[a(j - 1)], truth[b(j - 1)], truth[sum(j - 1)]];
    const cameIn = Number((p + q) % 10 !== written);
    const carry = Number(p + q + cameIn > 9);
    const text = [
      `The column before holds ${p} and ${q}, and its digit is ${written}.`,
      cameIn ? `That is one more than ${p} + ${q} gives, so a carry had come into it.` : "",
      `It added up to ${p + q + cameIn}, so ${carry ? "a" : "no"} carry comes in here.`,
      `${x} + ${y}${carry ? " + 1" : ""} = ${x + y + carry},`,
      `and the digit to write is ${truth[sum(j)]}.`,
      "The carry is stored nowhere: it can be read off the column before.",
    ];
    return { text: text.join(" "), sources: [a(j), b(j), a(j - 1), b(j - 1), sum(j - 1)] };
  }

  const rows = [
    { label: "", cells: [null, ...digits(a)] },
    { label: "", cells: [{ position: width }, ...digits(b)] },
    { label: "the model writes", cells: [{ position: first - 1 }, ...digits(sum)] },
  ];
  return { rows, start: 1, rule };
}
