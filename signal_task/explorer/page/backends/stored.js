// A written page that holds only the answers to a few inputs.

import { boot } from "../boot.js";
import { findingsAt, frameAt } from "./frames.js";

export const models = {
  run(input, step) {
    const index = boot.results.findIndex((result) => result.input === input);
    return {
      ...boot.results[index],
      models: boot.frames.map((_, i) => frameAt(i, step).results[index]),
      ...findingsAt(step),
    };
  },
};
