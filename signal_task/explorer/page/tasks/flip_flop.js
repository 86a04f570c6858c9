// The flip-flop, as in signal_task/tasks/skills/memory.py. Each pair is an order and a bit.

import { IGNORED, boot } from "../boot.js";
import { below, times } from "../lists.js";
import { Refusal, readInput, writeInput } from "./typed.js";

const [WRITE, READ, IGNORE] = [2, 3, 4];
const ENDING = /((?:i[01])*)r[01]?$/; // the distraction, and the last read

function label(tokens) {
  let bit = null;
  return tokens.map((token, i) => {
    if (tokens[i - 1] === WRITE) bit = token;
    return token === READ ? bit : IGNORED;
  });
}

// After each read stands its answer.
function withAnswers(tokens) {
  const labels = label(tokens);
  return tokens.map((token, i) => (tokens[i - 1] === READ ? labels[i - 1] : token));
}

function parse(text) {
  const [tokens] = readInput(text);
  if (!/^w[01]([wri][01])*r[01]?$/.test(text))
    throw new Refusal("each of w, r and i needs a bit, w comes first and r last, as in w1i0r");
  if (String(withAnswers(tokens)) !== String(tokens))
    throw new Refusal("after each r comes the bit that was last written");
  return tokens;
}

function draw(length) {
  const [pairs, ignores] = [Math.ceil(length / 2), length > boot.twin.trained ? 0.98 : 0.8];
  const orders = times(pairs - 2, () => (Math.random() < ignores ? IGNORE : WRITE + below(2)));
  const tokens = [WRITE, ...orders, READ].flatMap((order) => [order, below(2)]);
  return withAnswers(tokens).slice(0, length);
}

// A click flips a bit, or changes an order other than the first and the last.
function clicked(letters, place) {
  const tokens = letters.map((letter) => boot.symbols.indexOf(letter));
  if (place % 2) tokens[place] = 1 - tokens[place];
  else if (place && place < tokens.length - 2) tokens[place] = WRITE + ((tokens[place] - 1) % 3);
  return [...writeInput([withAnswers(tokens)])];
}

// How many pairs to ignore stand before the last read, and how many there is room for.
function distraction(text) {
  const found = text.match(ENDING);
  return found && { pairs: found[1].length / 2, most: (boot.longest - found.index - 1) >> 1 };
}

function stretched(text, pairs) {
  const found = text.match(ENDING);
  const filler = (found[1] + "i0i1i1i0i1".repeat(pairs)).slice(0, 2 * pairs);
  return `${text.slice(0, found.index)}${filler}r`;
}

export const flipFlopTask = () => ({ label, parse, draw, clicked, distraction, stretched });
