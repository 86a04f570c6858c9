// The task of a data file. The page knows the answers only of the lines that it was given.

import { boot } from "../boot.js";
import { below, times } from "../lists.js";
import { exactly, writeInput } from "./typed.js";

export function fileTask() {
  const { lines, usualAnswer, longestPrompt, limit } = boot.twin;
  const known = new Map(lines);
  const prompts = lines.map(([prompt]) => exactly(prompt));
  const usable = boot.symbols.flatMap((symbol, i) => (symbol.trim() ? [i] : []));
  return {
    separated: true,
    ends: true,
    limit,
    lines: prompts,
    draw: (length) =>
      prompts.length > 1
        ? prompts[below(prompts.length)]
        : times(length, () => usable[below(usable.length)]),
    answer(tokens) {
      const text = known.get(writeInput([tokens]));
      return text === undefined ? null : exactly(text);
    },
    places: (length) => 1 + Math.ceil(usualAnswer * Math.max(1, length / longestPrompt)),
  };
}
