// The tasks that follow a local rule, as in tasks/addition.py, machine.py and multiplication.py.

const below = (n) => Math.floor(Math.random() * n);
const randomDigits = (length, base) => times(length, () => below(base));

function additionTask() {
  const PLUS = 10;
  const prompt = ([a, b]) => [0, ...a, PLUS, 0, ...b];
  const operands = (tokens) => [
    tokens.slice(1, tokens.indexOf(PLUS)),
    tokens.slice(tokens.indexOf(PLUS) + 2),
  ];
  return {
    separated: true,
    length: (tokens) => tokens.indexOf(PLUS) - 1,
    draw: (length) => prompt(times(2, () => randomDigits(length, 10))),
    parse: (text) => prompt(readNumbers(text, 2, "+")),
    format: (tokens) => writeNumbers(operands(tokens), "+"),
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

function machineTask() {
  const machine = boot.twin;
  const { alphabets, firstTokens, separator } = machine;
  const turned = (symbols) => (machine.unitsFirst ? symbols.toReversed() : symbols);
  const width = (length) => (machine.finishes ? length + 1 : length);
  const length = (tokens) => tokens.length / alphabets.length - width(0);
  const prompt = (inputs) =>
    inputs.flatMap((symbols, i) => {
      const ended = machine.finishes ? [...symbols, alphabets[i].length] : symbols;
      return ended.map((symbol) => firstTokens[i] + symbol);
    });
  const symbolAt = (tokens, i, j) => tokens[i * width(length(tokens)) + j] - firstTokens[i];

  function readInputs(text) {
    if (machine.numbers)
      return readNumbers(text, alphabets.length, separator, alphabets[0].length).map(turned);
    const parts = alphabets.length > 1 ? text.split(separator) : [text];
    const inputs = parts
      .slice(0, alphabets.length)
      .map((part, i) => readSymbols(part, alphabets[i]));
    if (
      parts.length !== alphabets.length ||
      inputs.some((input) => input.length !== inputs[0].length)
    ) {
      throw new Refusal(
        `this machine takes ${alphabets.length} inputs of one length, with ${separator} between them`,
      );
    }
    return inputs;
  }

  return {
    separated: true,
    length,
    draw: (n) => prompt(alphabets.map((alphabet) => randomDigits(n, alphabet.length))),
    parse: (text) => prompt(readInputs(text)),
    format(tokens) {
      const inputs = alphabets.map((_, i) => times(length(tokens), (j) => symbolAt(tokens, i, j)));
      if (machine.numbers) return writeNumbers(inputs.map(turned), separator);
      const texts = inputs.map((symbols, i) =>
        symbols.map((x) => alphabets[i][x]).join(jointOf(alphabets[i])),
      );
      return texts.join(separator);
    },
    formatAnswer(tokens) {
      const outputs = tokens.map((token) => machine.outputs[token - machine.firstWritten] ?? "?");
      const last = machine.finishes ? outputs.pop() : "";
      const all = turned(outputs).join(machine.between);
      const text = machine.numbers ? withoutZeros(all) : all;
      return `${machine.lastOnly ? outputs.at(-1) : text} ${last}`.trim();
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

function multiplicationTask() {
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
    length,
    draw: (n) => prompt(times(2, () => randomDigits(n, base))),
    parse: (text) => prompt(readNumbers(text, 2, "*×xX", base)),
    format(tokens) {
      const [a, b] = numbers(tokens);
      return writeNumbers([a.slice(0, b.length).reverse(), b], "*");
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
