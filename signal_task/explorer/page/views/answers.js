// A model's answer to one input, beside the truth.

import { IGNORED, boot, visible } from "../boot.js";
import { axis, barChart } from "../charts/cells.js";
import { div, element, rem, title } from "../dom.js";
import { weightPercent } from "../lists.js";
import { task } from "../tasks/task.js";

const className = (answer) =>
  answer === IGNORED ? "–" : visible(boot.classes?.[answer] ?? String(answer));

const gloss = (text) => task?.gloss?.(text) ?? text;
const judgement = (right) => (right ? "✓\u00a0right" : "✗\u00a0wrong");

export function answer(id, result, output, width) {
  const [prediction, truth] = [result.prediction[output], result.truth[output]];
  const number = (name, kind, value) =>
    div("", name, element("b", { className: kind }, className(value)));
  const name = boot.outputs.length > 1 ? `${boot.outputs[output]}: ` : "";
  const verdict = div(
    `verdict ${[prediction, IGNORED].includes(truth) ? "" : "wrong"}`,
    element("b", {}, name + (truth === IGNORED ? "not scored" : judgement(prediction === truth))),
    div("numbers", number("predicts", "prediction", prediction), number("truth", "truth", truth)),
  );
  const [chances, beside] = [result.probabilities[output], width > 30 * rem()];
  return div(
    `answer ${beside ? "beside" : ""}`,
    verdict,
    barChart("distribution", chances, {
      id: `${id}-answer-${output}`,
      name: "The probability of each answer",
      width: width - beside * 10 * rem(),
      top: 1,
      topLabel: "100%",
      axis: (cell) =>
        axis(
          chances.map((_, i) => className(i)),
          cell,
          (i) => i === truth,
          "",
          ["answer", boot.classes ? "class" : "answer"],
        ),
      format: (chance, cell) =>
        chance < 0.005 ? "" : weightPercent(chance).slice(0, cell < 2.3 ? -1 : 4),
      describe: (i) => `probability of ${className(i)}: ${chances[i].toFixed(3)}`,
    }),
  );
}

// An answer that was cut while it was still right is not known to be right.
function writtenJudgement({ truth, right, cut }) {
  if (truth === null) return "not scored";
  return right && cut ? "unfinished, with no mistake so far" : judgement(right);
}

export function writtenAnswer(written) {
  const { answer, truth, right } = written;
  const text = (name, kind, value) => div("", name, element("b", { className: kind }, value));
  const texts = div(
    "numbers",
    text("writes", "prediction", gloss(answer)),
    text("truth", "truth", truth === null ? "not known" : gloss(truth)),
  );
  const words = writtenJudgement(written);
  const onlyWorking = right === false && answer === truth ? " in its working" : "";
  return div(
    "answer written",
    div(`verdict ${right === false ? "wrong" : ""}`, element("b", {}, words + onlyWorking), texts),
  );
}

export function isRight({ prediction, truth = [], written }) {
  if (written) return written.right !== false;
  return truth.every((label, i) => [IGNORED, prediction[i]].includes(label));
}

// One line for each model, which a narrow screen shows beside the tiles.
export function briefAnswer(name, result) {
  const [{ prediction, truth, written }, right] = [result, isRight(result)];
  const scored = prediction.filter((_, i) => truth[i] !== IGNORED);
  const said = written ? gloss(written.answer) : scored.map(className).join(" ");
  const mark = written ? writtenJudgement(written) : judgement(right);
  return div(`verdict ${right ? "" : "wrong"}`, div("", name), element("b", {}, `${said} ${mark}`));
}

export function answersByPosition({ prediction, truth, written }, symbols) {
  const scored = truth.filter((label) => label !== IGNORED).length;
  const right = prediction.filter((said, i) => said === truth[i]).length;
  if (written && !scored) return [];
  const column = (kind, ...texts) => div(kind, ...texts.map((text) => div("", text)));
  return [
    written
      ? title("Next tokens", `after the true ones so far: ${right} of ${scored} are right`)
      : title("Answers", `${right} of ${scored} positions are right`),
    div(
      "tags",
      column("names", "input", "predicts", "truth"),
      ...symbols.map((symbol, i) => {
        if (truth[i] === IGNORED) return column("tag unscored", symbol, "–", "–");
        const wrong = prediction[i] !== truth[i];
        return column(
          `tag ${wrong ? "wrong" : ""}`,
          symbol,
          className(prediction[i]) + (wrong ? "✗" : ""),
          className(truth[i]),
        );
      }),
    ),
  ];
}
