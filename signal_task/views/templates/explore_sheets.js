// Arithmetic and machines as they are written on paper.
//
// Each function takes the true tokens of a prompt and its answer, and the position of the answer's
// first token. It gives `rows` of cells, a `start` for the token that is picked at first, and
// `rule(index)`, which has the words and the `sources` for a token of the answer. A cell has its
// `position`, perhaps the token that a click on it should `pick`, and a `text` for its token.

const tokenName = (token) => boot.classes[token];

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
      `Three cells give this one: the first number's digit ${a},`,
      `the second number's digit ${b}, and, above and to the right,`,
      column > 1 ? `the digit ${above}.` : "the mark of a row, which counts as 0.",
      column > 1
        ? `The cell just written, on the right, brings the carry ${carry}.`
        : "The first cell of a row has no carry.",
      `That makes ${a} × ${b} + ${above} + ${carry} = ${cell.toString(base)},`,
      `so the cell has the digit ${cell % base} and the small carry ${Math.floor(cell / base)}.`,
    ];
    return { text: text.join(" "), sources };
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
      cells: [row ? { position: width + row, text: multiplier } : null, ...cells.reverse()],
    };
  });
  const rows = [
    { label: "first number", cells: [{ position: width }, ...firstNumber, null] },
    ...gridRows,
  ];
  return { rows, start: at(length, 2) - first, rule };
}

const SHEETS = {
  addition: additionSheet,
  machine: machineSheet,
  multiplication: multiplicationSheet,
};
