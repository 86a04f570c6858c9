// Long multiplication, as in signal_task/tasks/rules/multiplication.py, and its sheet.

import { boot, tokenName } from "../boot.js";
import { element } from "../dom.js";
import { randomDigits, times } from "../lists.js";
import { readInput, withoutZeros, writeInput } from "./typed.js";

export function multiplicationTask() {
  const { base } = boot.twin;
  const [firstA, firstB] = [base * base, base * base + base];
  const [sign, mark] = [firstB + base, firstB + base + 1];
  const zeros = (n) => Array(n).fill(0);
  const length = (tokens) => (tokens.length - 3) / 5;

  function prompt([a, b]) {
    const first = [...a.toReversed(), ...zeros(a.length)].map((digit) => firstA + digit);
    return [
      ...first,
      sign,
      ...b.map((digit) => firstB + digit),
      mark,
      ...zeros(2 * a.length),
      mark,
    ];
  }

  // The first number has its units first, and the second has its highest digit first.
  function numbers(tokens) {
    const n = length(tokens);
    return [
      tokens.slice(0, 2 * n).map((x) => x - firstA),
      tokens.slice(2 * n + 1, 3 * n + 1).map((x) => x - firstB),
    ];
  }

  return {
    sheet: multiplicationSheet,
    length,
    draw: (n) => prompt(times(2, () => randomDigits(n, base))),
    parse: (text) => prompt(readInput(text)),
    format(tokens) {
      const [a, b] = numbers(tokens);
      return writeInput([a.slice(0, b.length).reverse(), b]);
    },
    formatAnswer(tokens) {
      const n = (Math.sqrt(8 * tokens.length + 9) - 1) / 4; // The answer has n (2n + 1) − 1 tokens.
      const digits = tokens.slice(-2 * n).map((cell) => (cell < firstA ? cell % base : "?"));
      return withoutZeros(digits.reverse().join(""));
    },
    answer(tokens) {
      const [a, b] = numbers(tokens);
      const rows = [zeros(a.length)];
      for (const digit of b) {
        const [above, row] = [rows.at(-1), []];
        for (let i = 0; i < a.length; i++) {
          const fromTheRight = i ? Math.floor(row[i - 1] / base) + (above[i - 1] % base) : 0;
          row.push(fromTheRight + a[i] * digit);
        }
        rows.push(row);
      }
      return rows
        .slice(1)
        .flatMap((row) => [mark, ...row])
        .slice(1);
    },
    ids(n) {
      const grid = times(n + 1, (row) => times(2 * n + 1, (column) => [row, column])).flat();
      return [
        ...times(2 * n + 1, (i) => [-1, i + 1]),
        ...times(n, (i) => [i + 1, -1]),
        ...grid.slice(0, -1),
      ];
    },
  };
}

function multiplicationSheet(truth, first) {
  const { base } = boot.twin;
  const length = (first - 3) / 5;
  const width = 2 * length;
  const at = (row, column) => 3 * length + 1 + row * (width + 1) + column;
  const digit = (token) => tokenName(token).slice(1);
  const multiplier = (token) => `×${digit(token)}`;

  // A cell shows its carry small and raised, as on paper.
  function cellText(token) {
    if (token >= base * base) return tokenName(token);
    const carry = Math.floor(token / base);
    return element(
      "span",
      {},
      element("sup", {}, carry ? String(carry) : ""),
      String(token % base),
    );
  }

  function rule(index) {
    const [row, column] = [1 + Math.floor((index + 1) / (width + 1)), (index + 1) % (width + 1)];
    if (!column)
      return {
        text:
          "The row above is full, as the next place in the first number holds ×. " +
          "So the mark of a new row comes next.",
        sources: [width],
      };
    const sources = [column - 1, width + row, at(row - 1, column - 1)];
    const [a, b] = [digit(truth[sources[0]]), digit(truth[sources[1]])];
    const above = column > 1 ? truth[sources[2]] % base : 0;
    const carry = column > 1 ? Math.floor(truth[at(row, column - 1)] / base) : 0;
    const cell = truth[at(row, column)];
    const text = [
      `This cell needs the first number's digit ${a},`,
      `the second number's digit ${b}, and, above and to the right,`,
      column > 1 ? `the digit ${above}.` : "the mark of a row, which counts as 0.",
      column > 1
        ? `The cell just written, on the right, brings the carry ${carry}.`
        : "The first cell of a row has no carry.",
      `That makes ${a} × ${b} + ${above} + ${carry} = ${cell.toString(base)},`,
      `so the cell has the digit ${cell % base} and the small carry ${Math.floor(cell / base)}.`,
    ];
    return {
      text: text.join(" "),
      sources: column > 1 ? [...sources, at(row, column - 1)] : sources,
    };
  }

  const firstNumber = times(width, (position) => ({ position, text: digit })).reverse();
  const gridRows = times(length + 1, (row) => {
    const cells = times(width + 1, (column) => {
      const position = at(row, column);
      return { position, pick: position >= first ? position - first : undefined, text: cellText };
    });
    const label = row === length ? "last row" : `row ${row}`;
    return {
      label,
      cells: [
        row ? { position: width + row, text: multiplier, pinned: true } : null,
        ...cells.reverse(),
      ],
    };
  });
  const rows = [
    { label: "first number", cells: [{ position: width }, ...firstNumber, null] },
    ...gridRows,
  ];
  return { rows, start: at(length, 2) - first, rule };
}
