// How a card lays out one model on one input. Each layout gives a main part and a lower one.

import { boot, visible } from "../boot.js";
import { div, note, rem, sentence, title } from "../dom.js";
import { task } from "../tasks/task.js";
import { answer, answersByPosition, writtenAnswer } from "./answers.js";
import { decoder, mechanismView, positionalVectors, selfAttention } from "./attention.js";
import { lastRead } from "./remembering.js";
import { sheetView } from "./sheet.js";

const key = boot.key ? [`Key to the tokens: ${boot.key}.`] : [];
const sized = (pixels, ...parts) =>
  Object.assign(div("", ...parts), { style: `width: ${Math.floor(pixels)}px` });

// The widths of the answers and of the maps, which stand side by side if there is room.
function twoColumns(result, width) {
  const oneSmallMap = result.self_attention.flat().length === 1 && result.tokens.length <= 12;
  const inner = width - 1.5 * rem();
  if (width > 56 * rem()) return [inner / 2, inner / 2];
  if (oneSmallMap && width > 34 * rem()) return [0.6 * inner, 0.4 * inner];
  return [width, width];
}

function classifyingLayout({ id, model, result, roles, width }) {
  const [left, right] = twoColumns(result, width);
  const symbols = result.tokens;
  const answers = !boot.outputs
    ? answersByPosition(result, symbols)
    : [
        title("Answer", `and the probability of each${boot.counts ? " count" : ""}`),
        ...boot.outputs.map((_, output) => answer(id, result, output, left)),
        ...decoder(id, result.decoder_attention, model.gated, symbols, left),
      ];
  const notes = result.notes.map((text) => note(`Note: ${text}.`));
  const maps = selfAttention(id, result, roles, model.mixers, right);
  return [[sized(left, ...notes, ...answers, ...key.map(sentence)), sized(right, ...maps)], []];
}

function rememberingLayout({ id, model, result, roles, width }) {
  const notes = result.notes.map((text) => sentence(`Note: ${text}.`));
  const maps = selfAttention(id, result, roles, model.mixers, width);
  return [[div("wide", ...lastRead(id, result, model.mixers, width), ...notes)], maps];
}

function generatingLayout({ id, model, result, roles, width, pick }) {
  const notes = result.notes.map((text) => sentence(`Note: ${text}.`));
  const maps = selfAttention(id, result, roles, model.mixers, width);
  const nextTokens = answersByPosition(result, result.tokens);
  const top = [writtenAnswer(result.written), ...notes];
  if (!task?.sheet) return [[div("wide", ...top, ...key.map(sentence), ...maps)], nextTokens];
  const sheet = sheetView(id, result, roles, pick);
  if (!task.linesOf)
    return [[div("wide", ...top, ...key.map(sentence), ...sheet)], [...maps, ...nextTokens]];
  const part = sentence("These maps have only the input and the machine's first two steps.");
  return [[div("wide", ...top, ...sheet)], [...maps, part, ...key.map(sentence)]];
}

function layoutFor(result) {
  if (result.written) return generatingLayout;
  return task?.stretched ? rememberingLayout : classifyingLayout;
}

export function modelView(index, model, { models, mechanisms, roles }, width, pick) {
  const [found, id] = [models[index], `model-${index}`];
  if (!found || found.error) return found ? [[note(found.error)]] : [];
  const result = { ...found, tokens: found.tokens.map(task?.rename ?? visible) };
  const [main, more] = layoutFor(result)({ id, model, result, roles: roles[index], width, pick });
  const vectors = positionalVectors(id, result.position_norms, result.tokens, width);
  return [main, [...more, ...vectors, ...mechanismView(id, mechanisms[index], result, model)]];
}
