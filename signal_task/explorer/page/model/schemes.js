// The positional schemes, as in signal_task/nn/schemes.

import { clamp, times, total } from "../lists.js";
import { inner, sigmoid } from "./maths.js";

const angle = (id, d, size, base) => id * base ** (-(d - (d % 2)) / size);

const clippedEntry = (reach, query, key) => reach + clamp(key - query, -reach, reach);

// Each id is a row and a column. An axis has one more entry, for a token that has no place on it.
function gridEntry(reach, query, key) {
  const none = 2 * reach + 1;
  const [row, column] = [0, 1].map((axis) =>
    query[axis] < 0 || key[axis] < 0 ? none : clippedEntry(reach, query[axis], key[axis]),
  );
  return row * (none + 1) + column;
}

// Each id is a line, a column, and whether the token ends its line.
function linesExponent(exponents, reach, query, key) {
  const line = clamp(key[0] - query[0], -2, 0) + 2;
  const width = 2 * reach + 1;
  const entry = line * width + clippedEntry(reach, query[1], key[1]);
  return line === 1 && key[2] ? Math.max(...exponents.slice(entry, 2 * width)) : exponents[entry];
}

// Each id is a part, and the numbers from its start and from its end.
function endsExponent(exponents, [queryPart, ...queries], [keyPart, ...keys]) {
  const entries = queries.flatMap((query) => keys.map((key) => clippedEntry(2, query, key)));
  return total(
    entries.map((entry, i) => exponents[((2 * queryPart + keyPart) * 4 + i) * 5 + entry]),
  );
}

export const idsFromEnds = (...sizes) =>
  sizes.flatMap((size, part) => times(size, (i) => [part, i, size - 1 - i]));

// The hooks of nn/positions.py, each for one value: `w` has the scheme's weights and `s` its settings.
export const SCHEMES = {
  none: {},
  learned: { vector: (w, s, { id, d }) => w.table[id][d] },
  marker: { vector: (w, s, { i, d }) => w.marks[i]?.[d] ?? 0 },
  sinusoidal: {
    vector: (w, s, { id, d, size }) =>
      (d % 2 ? Math.cos : Math.sin)(angle(id, d, size, s.base)) * (s.scale ?? size ** -0.5),
  },
  rotary: {
    rotate: (s, x, id) =>
      x.map((value, d) => {
        const turn = angle(id, d, x.length, s.base);
        return value * Math.cos(turn) + (d % 2 ? x[d - 1] : -x[d + 1]) * Math.sin(turn);
      }),
  },
  alibi: {
    bias: (w, s, { head, heads, query, key }) =>
      -(2 ** ((-8 * (head + 1)) / heads)) * Math.abs(key - query),
  },
  t5: {
    bias: (w, s, { head, query, key }) =>
      w.table[head][
        s.starts.filter((start) => start <= Math.abs(key - query)).length + (key > query ? 16 : 0)
      ],
  },
  clipped: {
    bias: (w, s, { head, query, key, inSight }) => {
      if (key.length === 3)
        return s.speed * linesExponent(w.table[head], s.reach, query, key) * Math.log(inSight);
      const entry = Array.isArray(key)
        ? gridEntry(s.reach, query, key)
        : clippedEntry(s.reach, query, key);
      return s.speed * w.table[head][entry] * Math.log(inSight);
    },
  },
  ends: {
    bias: (w, s, { head, query, key, keys }) =>
      s.speed * endsExponent(w.table[head], query, key) * Math.log(keys),
  },
  cope: {
    rescore: (w, scores, query, i) => {
      const [atWhole, last] = [w.table.map((row) => inner(row, query)), w.table.length - 1];
      const changed = [...scores];
      for (let [j, sum] = [i, 0]; j >= 0; j--) {
        sum += sigmoid(scores[j]);
        const place = Math.min(last, sum);
        const whole = Math.floor(place);
        changed[j] +=
          atWhole[whole] + (place - whole) * (atWhole[Math.min(last, whole + 1)] - atWhole[whole]);
      }
      return changed;
    },
  },
};
