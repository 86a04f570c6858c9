// How a card lays out one model on one input. Each layout gives a main part and a lower one.

import { boot } from "../boot.js";
import { div, element, note, rem, sentence, title } from "../dom.js";
import { clamp, highest } from "../lists.js";
import { task } from "../tasks/task.js";
import { answer, answersByPosition, writtenAnswer } from "./answers.js";
import { decoder, mechanismView, positionalVectors, selfAttention } from "./attention.js";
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

function classifyingLayout({ id, model, result, roles, topOf, width }) {
  const [left, right] = twoColumns(result, width);
  const symbols = result.tokens;
  const answers = !boot.outputs
    ? answersByPosition(result, symbols)
    : [
        title("Answer", `and the probability of each${boot.counts ? " count" : ""}`),
        ...boot.outputs.map((_, output) => answer(id, result, output, left)),
        ...decoder(
          id,
          result.decoder_attention,
          model.gated,
          model.gated ? 1 : topOf("decoder_attention"),
          symbols,
          left,
        ),
      ];
  const notes = result.notes.map((text) => note(`Note: ${text}.`));
  const maps = selfAttention(id, result, roles, topOf("self_attention"), right);
  return [[sized(left, ...notes, ...answers, ...key.map(sentence)), sized(right, ...maps)], []];
}

function generatingLayout({ id, result, roles, topOf, width, pick }) {
  const notes = result.notes.map((text) =>
    element("p", { className: "sentence" }, `Note: ${text}.`),
  );
  const maps = selfAttention(id, result, roles, topOf("self_attention"), width);
  const nextTokens = answersByPosition(result, result.tokens);
  const top = [writtenAnswer(result.written), ...notes, ...key.map(sentence)];
  if (!task?.sheet) return [[div("wide", ...top, ...maps)], nextTokens];
  return [[div("wide", ...top, ...sheetView(id, result, roles, pick))], [...maps, ...nextTokens]];
}

export function modelView(index, model, { models, mechanisms, roles }, width, pick) {
  const [result, id] = [models[index], `model-${index}`];
  if (!result || result.error) return result ? [[note(result.error)]] : [];
  // One colour scale serves both cards, and even attention is pale on it.
  const topOf = (key) =>
    clamp(
      highest(models.map((other) => other?.[key] ?? [])),
      Math.min(1, 3 / result.tokens.length),
      1,
    );
  const layout = result.written ? generatingLayout : classifyingLayout;
  const [main, more] = layout({ id, model, result, roles: roles[index], topOf, width, pick });
  const vectors = positionalVectors(id, result.position_norms, result.tokens, width);
  return [main, [...more, ...vectors, ...mechanismView(id, mechanisms[index], result, model)]];
}
