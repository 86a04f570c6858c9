// A written page has a frame for each model and snapshot: its weights, or else stored answers.

import { boot } from "../boot.js";

export function frameAt(index, step) {
  const frames = boot.frames[index];
  return frames.findLast((frame) => step === null || frame.step <= step) ?? frames[0];
}

// What was measured of each model at that step, whatever the input.
export function findingsAt(step) {
  const frames = boot.frames.map((_, i) => frameAt(i, step));
  return {
    mechanisms: frames.map((frame) => frame.mechanism),
    roles: frames.map((frame) => frame.roles),
  };
}
