// Which token of a model's working is on show. The sheet and the machine's steps both go by it.

import { task } from "../tasks/task.js";

// `own` and `truth` are whole texts, whose answers start at `first`. The others are indices into an
// answer. Unless a person has picked a token, a wrong answer opens at its first mistake.
export function workingOf({ prompt_tokens, own_tokens, true_tokens }, pick) {
  const [own, truth] = [own_tokens, true_tokens].map((answer) => [...prompt_tokens, ...answer]);
  const first = prompt_tokens.length;
  const sheet = task.sheet(truth, first);
  const last = Math.min(own_tokens.length, true_tokens.length) - 1;
  const mistake = own_tokens.findIndex((token, i) => token !== true_tokens[i]);
  const picked = Math.min(pick ?? (mistake < 0 ? sheet.start : mistake), last);
  return { own, truth, first, sheet, last, mistake, picked };
}
