// The mixers that a written page can run, as in signal_task/nn/mixers.
// `scores` has one query's match with each key in `kept`, before it is scaled. `keep` adds to `kept`
// what else a mixer needs of the positions `x`.

import { inner, linear, sigmoid } from "./maths.js";

export const MIXERS = {
  softmax: { scores: (query, { keys }) => keys.map((key) => inner(query, key)) },
  path: {
    leftToRight: true,
    keep(w, x, kept, head, slice) {
      const betas = linear(w.beta.linear, x).map((row) => 2 * sigmoid(row[head]));
      const directions = linear(w.direction, x).map(slice);
      kept.turns ??= [];
      for (const [i, u] of directions.entries()) {
        const length = Math.max(Math.hypot(...u), 1e-12);
        kept.turns.push({ beta: betas[i], u: u.map((value) => value / length) });
      }
    },
    // The query goes back from its own position i, and passes H = I − β u uᵀ at each.
    scores(query, { keys, turns }, i) {
      const [scores, moved] = [keys.map(() => 0), [...query]];
      for (let j = i; j >= 0; j--) {
        scores[j] = inner(moved, keys[j]);
        const { beta, u } = turns[j];
        const along = beta * inner(u, moved);
        for (let d = 0; d < u.length; d++) moved[d] -= along * u[d];
      }
      return scores;
    },
  },
};

// Adds to each dimension a mix of its values here and at the few positions before.
// `earlier` has the rows that were read before, and those of `x` are added to it.
export function convolved({ weight }, x, earlier) {
  return x.map((row) => {
    const last = earlier.push(row);
    const mix = (taps, d) =>
      inner(
        taps,
        taps.map((_, i) => earlier[last - taps.length + i]?.[d] ?? 0),
      );
    return row.map((value, d) => value + mix(weight[d], d));
  });
}
