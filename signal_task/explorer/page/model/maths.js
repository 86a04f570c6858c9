// Arithmetic on vectors and matrices. A matrix is a list of rows.

import { argmax, total } from "../lists.js";

export const added = (x, y) => x.map((row, i) => row.map((value, d) => value + y[i][d]));
export const sigmoid = (x) => 1 / (1 + Math.exp(-x));

export function inner(a, b) {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}

export function softmax(scores) {
  const top = scores[argmax(scores)];
  const powers = scores.map((score) => Math.exp(score - top));
  const sum = total(powers);
  return powers.map((power) => power / sum);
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
