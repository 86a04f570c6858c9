// The built-in tasks, as in signal_task/tasks: reading an input, drawing one, and its true answer.

class Refusal extends Error {}

const below = (n) => Math.floor(Math.random() * n);
const occurrences = (tokens, token) => tokens.filter((other) => other === token).length;
const letterCounts = (tokens) => times(boot.symbols.length - 1, (letter) => occurrences(tokens, letter));

const PLAIN_TASK = {
  length: (tokens) => tokens.length - boot.signals,
  format: (tokens) => tokens.map((token) => boot.symbols[token]).join(boot.joint),
  formatAnswer: (names) => names.join(boot.joint),
  draw: (length, pick) => times(boot.signals + length, pick),
  parse(text) {
    const plain = text.replace(/(['"]) \1/g, "_").replace(/[\s,;[\]()'"‘’“”\ufeff\u200b]+/g, " ");
    const runs = [...plain.matchAll(boot.joint ? /([^ ]+?)(?:\*(\d+))?(?= |$)/gu : /([^ ])(?:\*(\d+))?/gu)];
    return runs.flatMap(([, symbol, repeats]) => {
      const token = boot.symbols.indexOf(symbol.toUpperCase());
      const known = boot.symbols.length < 30 ? boot.symbols : [...boot.symbols.slice(0, 5), "…", boot.symbols.at(-1)];
      if (token < 0) throw new Refusal(`unknown ${boot.joint ? "symbol" : "letter"} '${symbol}': this model knows ${known.join(", ")}`);
      if (repeats > boot.longest + boot.signals) throw new Refusal(boot.tooLong);
      return Array(Number(repeats ?? 1)).fill(token);
    });
  },
};

const PLUS = 10;
const operands = (tokens) => [tokens.slice(0, tokens.indexOf(PLUS)), tokens.slice(tokens.indexOf(PLUS) + 1)];
const withoutZeros = (digits) => digits.join("").replace(/^0+(?=.)/, "");
const stretchAfter = (length) => Math.max(1, Math.min(4, length - 2, boot.symbols.length - 2));

// A task has `label`, or else `answer` with whether `=` comes before that and `.` after.
const TASKS = {
  signal: { label: (t) => t.slice(0, boot.signals).map((signal) => occurrences(t.slice(boot.signals), signal)) },
  counting: { label: letterCounts },
  difference: { label: (t) => [...letterCounts(t), Math.abs(occurrences(t, 0) - occurrences(t, 1))] },
  histogram: { label: (t) => t.map((token) => occurrences(t, token)) },
  reverse: { label: (t) => t.toReversed() },
  sort: { label: (t) => t.toSorted((a, b) => a - b) },
  parity: { label: (t) => [occurrences(t, 1) % 2] },
  first_equals_last: { label: (t) => [Number(t[0] === t.at(-1))] },
  modular_addition: { label: (t) => [total(t) % boot.symbols.length] },
  copy: { answer: (t) => t, separated: true, ends: true },
  induction: {
    answer(t) {
      const [text, distance] = [[...t], t.length - 1 - t.slice(0, -1).lastIndexOf(t.at(-1))];
      if (distance === t.length) throw new Refusal("the last symbol of an induction prompt must also come earlier");
      times(stretchAfter(t.length), () => text.push(text.at(-distance)));
      return text.slice(t.length);
    },
    draw(length) {
      const [order, kept] = [shuffled(times(boot.symbols.length, (i) => i)), Math.min(stretchAfter(length) + 1, length - 1)];
      const others = times(length - 1 - kept, () => order[kept + below(order.length - kept)]);
      return [...others.toSpliced(below(others.length + 1), 0, ...order.slice(0, kept)), order[0]];
    },
  },
  addition: {
    separated: true,
    answer: (t) => [...String(operands(t).reduce((sum, x) => sum + BigInt(x.join("")), 0n)).padStart(t.indexOf(PLUS), 0)].map(Number).reverse(),
    ids: (row, width = row.indexOf(PLUS)) => row.map((_, i) => (i <= 2 * width + 1 ? width - (i % (width + 1)) : i - 2 * width - 1)),
    length: (t) => t.indexOf(PLUS) - 1,
    draw: (length) => [0, ...times(length, () => below(10)), PLUS, 0, ...times(length, () => below(10))],
    formatAnswer: (names) => withoutZeros(names.toReversed()),
    format(t) {
      const [a, b] = operands(t).map((digits) => digits.slice(1));
      return `${b[0] ? withoutZeros(a) : a.join("")}+${withoutZeros(b)}`;
    },
    parse(text) {
      const [, ...numbers] = text.replace(/[\s\ufeff\u200b]/g, "").match(/^([0-9]+)\+([0-9]+)=?$/) ?? [];
      if (!numbers.length) throw new Refusal("a sum is two whole numbers with no sign, point or comma, such as 957+68");
      const [a, b] = numbers.map((x) => [...x.padStart(1 + Math.max(numbers[0].length, numbers[1].length), 0)].map(Number));
      return [...a, PLUS, ...b];
    },
  },
};
