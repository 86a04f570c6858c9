// The small tasks, as in signal_task/tasks/simple and signal_task/tasks/chomsky.

import { boot } from "../boot.js";
import { below, shuffled, times, total } from "../lists.js";
import { Refusal } from "./typed.js";

const occurrences = (tokens, token) => tokens.filter((other) => other === token).length;
const letterCounts = (tokens) =>
  times(boot.symbols.length - 1, (letter) => occurrences(tokens, letter));

function inductionTask() {
  const stretchAfter = (length) => Math.max(1, Math.min(4, length - 2, boot.symbols.length - 2));
  return {
    answer(tokens) {
      const earlier = tokens.slice(0, -1).lastIndexOf(tokens.at(-1));
      if (earlier < 0)
        throw new Refusal("the last symbol of an induction prompt must also come earlier");
      const [text, distance] = [[...tokens], tokens.length - 1 - earlier];
      times(stretchAfter(tokens.length), () => text.push(text.at(-distance)));
      return text.slice(tokens.length);
    },
    draw(length) {
      const order = shuffled(times(boot.symbols.length, (i) => i));
      const kept = Math.min(stretchAfter(length) + 1, length - 1);
      const others = times(length - 1 - kept, () => order[kept + below(order.length - kept)]);
      return [...others.toSpliced(below(others.length + 1), 0, ...order.slice(0, kept)), order[0]];
    },
  };
}

const labelledBy = (label) => () => ({ label });
const inSlots = (label) => () => ({ label, hasSlots: true });
const everyOther = (tokens, start) => tokens.filter((_, i) => i % 2 === start);
export const SIMPLE_TASKS = {
  signal: labelledBy((t) =>
    t.slice(0, boot.signals).map((signal) => occurrences(t.slice(boot.signals), signal)),
  ),
  counting: labelledBy(letterCounts),
  difference: labelledBy((t) => [
    ...letterCounts(t),
    Math.abs(occurrences(t, 0) - occurrences(t, 1)),
  ]),
  histogram: labelledBy((t) => t.map((token) => occurrences(t, token))),
  reverse: labelledBy((t) => t.toReversed()),
  sort: labelledBy((t) => t.toSorted((a, b) => a - b)),
  parity: labelledBy((t) => [occurrences(t, 1) % 2]),
  first_equals_last: labelledBy((t) => [Number(t[0] === t.at(-1))]),
  modular_addition: labelledBy((t) => [total(t) % boot.symbols.length]),
  copy: () => ({ answer: (t) => t, separated: true, ends: true }),
  induction: inductionTask,
  chomsky_even_pairs: inSlots((t) => [Number(t[0] !== t.at(-1))]),
  chomsky_parity_check: inSlots((t) => [total(t) % 2]),
  chomsky_cycle_navigation: inSlots((t) => [(total(t) + 4 * t.length) % 5]),
  chomsky_reverse_string: inSlots((t) => t.toReversed()),
  chomsky_duplicate_string: inSlots((t) => [...t, ...t]),
  chomsky_odds_first: inSlots((t) => [...everyOther(t, 1), ...everyOther(t, 0)]),
  chomsky_bucket_sort: inSlots((t) => t.toSorted((a, b) => a - b)),
};
