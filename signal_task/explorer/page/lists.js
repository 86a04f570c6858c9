// Small helpers for numbers and lists.

export const times = (n, make) => Array.from({ length: n }, (_, i) => make(i));
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
export const total = (values) => values.reduce((a, b) => a + b, 0);
export const argmax = (values) =>
  values.reduce((best, value, i) => (value > values[best] ? i : best), 0);
export const highest = (values) => values.flat(Infinity).reduce((a, b) => Math.max(a, b), 0);
export const below = (n) => Math.floor(Math.random() * n);
export const randomDigits = (length, base) => times(length, () => below(base));
export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

// Only the whole is written as 100%.
export function percent(share, digits = 0) {
  const points = share < 1 ? Math.min(100 * share, 100 - 10 ** -digits) : 100 * share;
  return `${points.toFixed(digits)}%`;
}

// Softmax never gives quite the whole, and 0.99999 would mislead as 99%.
export function weightPercent(weight) {
  return `${Math.round(100 * weight)}%`;
}

export function shuffled(symbols) {
  const keyed = symbols.map((symbol) => [Math.random(), symbol]);
  return keyed.sort((a, b) => a[0] - b[0]).map(([, symbol]) => symbol);
}
