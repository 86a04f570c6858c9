// The flip-flop's page: a slider that stretches the distraction, and what the last read looks at.

import { boot } from "../boot.js";
import { barChart, inputAxis, position, short } from "../charts/cells.js";
import { byId, div, element, sentence, title } from "../dom.js";
import { highest, percent, total, weightPercent } from "../lists.js";
import { page, press } from "../state.js";
import { task } from "../tasks/task.js";
import { headName } from "./attention.js";

const KINDS = {
  latest: "the latest write, and any reads since",
  older: "older writes and reads",
  ignored: "pairs to ignore",
  own: "the last r itself",
};

export function showDistraction() {
  const found = boot.editable && task?.distraction?.(page.input);
  byId("stretch").hidden = !found;
  if (!found) return;
  Object.assign(byId("pairs"), { max: found.most, value: found.pairs });
  byId("stretch").lastElementChild.textContent = `${found.pairs} pairs`;
}

byId("pairs").oninput = (event) =>
  press({ input: task.stretched(page.input, Number(event.target.value)) });

// What each position is to the read at the end of these tokens.
function kindsOf(tokens) {
  const latest = tokens.lastIndexOf("w");
  return tokens.map((_, i) => {
    if (i === tokens.length - 1) return "own";
    if (tokens[i - (i % 2)] === "i") return "ignored";
    return i < latest ? "older" : "latest";
  });
}

function headView(id, name, weights, tokens, width) {
  const kinds = kindsOf(tokens);
  const chart = barChart("looks", weights, {
    id,
    name: `Where the last r looks, ${name}`,
    width,
    top: highest(weights),
    topLabel: weightPercent(highest(weights)),
    axis: (cell) => inputAxis(tokens, cell),
    format: short,
    describe: (i) => `position ${position(tokens, i)}: ${weights[i].toFixed(3)}`,
  });
  for (const [i, bar] of chart.querySelectorAll(".bar i").entries()) bar.className = kinds[i];
  const shares = Object.entries(KINDS).map(([kind, words]) => {
    const share = weightPercent(total(weights.filter((_, i) => kinds[i] === kind)));
    const swatch = element("i", { className: kind });
    return element("span", {}, swatch, element("b", {}, share), ` on ${words}`);
  });
  chart.append(div("swatches", ...shares));
  return chart;
}

export function lastRead(id, result, mixers, width) {
  const read = result.tokens.lastIndexOf("r");
  const [said, truth] = [result.prediction[read], result.truth[read]];
  const number = (name, className, value) => div("", name, element("b", { className }, value));
  const verdict = div(
    `verdict ${said === truth ? "" : "wrong"}`,
    element("b", {}, `The last r: ${said === truth ? "✓\u00a0right" : "✗\u00a0wrong"}`),
    div("numbers", number("predicts", "prediction", said), number("truth", "truth", truth)),
  );
  const [layers, tokens] = [result.self_attention, result.tokens.slice(0, read + 1)];
  const heads = layers.flatMap((maps, layer) =>
    (mixers[layer].shares ? maps : []).flatMap((map, head) => {
      const name = headName(null, layer, head, layers.length);
      const weights = map[read].slice(0, read + 1);
      return [
        title(
          "Where the last r looks",
          layers.flat().length > 1 ? name : "a bar for each position",
        ),
        headView(`${id}-looks-${layer}-${head}`, name, weights, tokens, width),
      ];
    }),
  );
  const chance = percent(result.probabilities[read][truth]);
  const caution = heads.length
    ? "The bars show where it looks, and not what it makes of that: it can be wrong while blue leads."
    : "Its mixer gives no shares of attention, so there are no bars to show where it looks.";
  return [
    div("answer", verdict),
    sentence(`It gives the right bit a chance of ${chance}.`),
    ...heads,
    sentence(caution),
  ];
}
