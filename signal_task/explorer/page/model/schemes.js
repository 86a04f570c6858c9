// The positional schemes, as in signal_task/nn/schemes.

import { clamp } from "../lists.js";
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
      const entry = Array.isArray(key)
        ? gridEntry(s.reach, query, key)
        : clippedEntry(s.reach, query, key);
      return s.speed * w.table[head][entry] * Math.log(inSight);
    },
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
