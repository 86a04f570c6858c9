// Arithmetic on vectors and matrices. A matrix is a list of rows.

export const added = (x, y) => x.map((row, i) => row.map((value, d) => value + y[i][d]));
export const sigmoid = (x) => 1 / (1 + Math.exp(-x));

export function inner(a, b) {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}

// A part that has no weights is not there.
export const linear = (w, x) =>
  w ? x.map((row) => w.weight.map((line, i) => inner(line, row) + (w.bias?.[i] ?? 0))) : x;

// A Turing machine's run spends most of its time in the next two, so they are plain loops.
export function softmax(scores) {
  const shares = scores.slice();
  let [top, sum] = [-Infinity, 0];
  for (let i = 0; i < scores.length; i++) if (scores[i] > top) top = scores[i];
  for (let i = 0; i < scores.length; i++) {
    shares[i] = Math.exp(scores[i] - top);
    sum += shares[i];
  }
  for (let i = 0; i < scores.length; i++) shares[i] /= sum;
  return shares;
}

// Shares far below the rounding of float32 are skipped.
export function weightedSum(shares, rows) {
  const sum = rows[0].map(() => 0);
  for (let i = 0; i < rows.length; i++) {
    if (shares[i] < 1e-13) continue;
    for (let d = 0; d < sum.length; d++) sum[d] += shares[i] * rows[i][d];
  }
  return sum;
}

// x Φ(x), by the series Φ(x) = ½ + φ(x) (x + x³/3 + x⁵/15 + …).
export function gelu(x) {
  if (Math.abs(x) > 7) return Math.max(x, 0);
  let [sum, term] = [x, x];
  for (let k = 3; Math.abs(term) > 1e-12 * Math.abs(sum); k += 2) {
    term *= (x * x) / k;
    sum += term;
  }
  return x * (0.5 + (sum * Math.exp((-x * x) / 2)) / Math.sqrt(2 * Math.PI));
}
