// A grid, as in signal_task/tasks/rules/grid_layout.py, and its sheet.

import { boot } from "../boot.js";
import { randomDigits, times } from "../lists.js";
import { readInput, writeInput } from "./typed.js";

export function gridTask() {
  const { values, reads, cells } = boot.twin;
  const edge = values.length;
  const length = (tokens) => (tokens.length - 2) / 3;
  const prompt = (row) => [edge, ...row, ...Array(2 * row.length + 1).fill(edge)];
  const firstRow = (tokens) => tokens.slice(1, 1 + length(tokens));
  return {
    sheet: gridSheet,
    length,
    draw: (n) => prompt(randomDigits(n, edge)),
    parse: (text) => prompt(readInput(text)[0]),
    format: (tokens) => writeInput([firstRow(tokens)]),
    answer(tokens) {
      const rows = [firstRow(tokens)];
      for (let y = 1; y <= length(tokens); y++) {
        rows.push([]);
        for (let x = 0; x < length(tokens); x++) {
          const neighbours = reads.map(([up, right]) => rows[y + up][x + right] ?? 0);
          rows[y].push(cells[neighbours.reduce((number, value) => number * edge + value)]);
        }
      }
      return rows
        .slice(1)
        .flatMap((row) => [edge, ...row])
        .slice(1);
    },
    ids(n) {
      const grid = times(n + 1, (row) => times(n + 1, (column) => [row, column])).flat();
      const margin = times(n, (row) => [
        [row, n + 1],
        [row, n + 2],
      ]).flat();
      return [...grid.slice(0, n + 1), ...margin, ...grid.slice(n + 1, -1)];
    },
  };
}

function gridSheet(truth, first) {
  const { values, reads, neighbours } = boot.twin;
  const n = (first - 2) / 3;
  const at = (row, column) => (row ? first - 1 + (row - 1) * (n + 1) + column : column);

  function rule(index) {
    const [row, column] = [1 + Math.floor((index + 1) / (n + 1)), (index + 1) % (n + 1)];
    if (!column)
      return { text: "The row above is full, so the mark of a new row comes next.", sources: [] };
    const places = reads.map(([up, right]) =>
      column + right >= 1 && column + right <= n ? at(row + up, column + right) : null,
    );
    const facts = places.map((place, i) =>
      place === null
        ? `${neighbours[i]} is beyond the edge and counts as ${values[0]}`
        : `${neighbours[i]} should be ${values[truth[place]]}`,
    );
    const text = `Here ${facts.join(", ")}. For those, the table gives ${values[truth[at(row, column)]]}.`;
    return { text, sources: places.filter((place) => place !== null) };
  }

  const rows = times(n + 1, (row) => ({
    label: row ? `row ${row}` : "input",
    cells: times(n + 1, (column) => {
      const position = at(row, column);
      return { position, pick: position >= first ? position - first : undefined };
    }),
  }));
  return { rows, start: Math.min(1, n - 1), rule };
}
