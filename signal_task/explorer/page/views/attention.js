// Where a model looks, and what that shows of how it counts.

import { IGNORED, boot } from "../boot.js";
import {
  barChart,
  cellWidth,
  heatmap,
  inputAxis,
  legend,
  position,
  short,
  strip,
} from "../charts/cells.js";
import { mechanismPlots } from "../charts/plots.js";
import { saveable } from "../charts/saving.js";
import { div, element, rem, sentence, title } from "../dom.js";
import { clamp, highest, percent, total, weightPercent } from "../lists.js";

// Each map has a scale of its own, on which even attention is pale.
const topOf = (weights, symbols) => Math.max(highest(weights), Math.min(1, 3 / symbols.length));

export function decoder(id, heads, gated, symbols, width) {
  const top = gated ? 1 : topOf(heads, symbols);
  const kind = gated ? "Gates" : "Decoder attention";
  const rows = heads.flatMap((outputs, head) =>
    outputs.flatMap((weights, output) => {
      const name = [
        boot.outputs.length > 1 && boot.outputs[output],
        heads.length > 1 && `head ${head}`,
      ]
        .filter(Boolean)
        .join(", ");
      return [
        element("p", { className: "row-name" }, name),
        strip(`${id}-strip-${head}-${output}`, `${kind} ${name}`, weights, top, symbols, width),
      ];
    }),
  );
  const axis = inputAxis(symbols, cellWidth(width, symbols.length));
  return [
    title(
      kind,
      gated
        ? "each position adds 0 to 1; the answer is their sum"
        : "the positions that the answer is read from",
    ),
    saveable(div("chart decoder", legend("0", top.toFixed(2)), ...rows, axis), kind),
  ];
}

export function positionalVectors(id, norms, symbols, width) {
  if (!norms) return [];
  return [
    title("Positional vectors", "their length at each position"),
    barChart("norms", norms, {
      id: `${id}-norms`,
      name: "Positional vectors",
      width,
      top: highest(norms),
      topLabel: highest(norms).toPrecision(2),
      axis: (cell) => inputAxis(symbols, cell),
      format: short,
      describe: (i) => `position ${position(symbols, i)}: ${norms[i].toFixed(3)}`,
    }),
  ];
}

// A head goes by its measured role, and by its number only if it has none.
export function headName(roles, layer, head, layers) {
  const name = roles?.[layer][head]?.name ?? `head ${head}`;
  return layers > 1 ? `Layer ${layer}: ${name}` : name[0].toUpperCase() + name.slice(1);
}

export function selfAttention(id, result, roles, mixers, width) {
  const [layers, symbols] = [result.self_attention, result.tokens];
  if (!layers.length) return [title("Self-attention", "none: this model has no encoder layer")];
  if (!layers.flat().length) return mixerNotes(layers, mixers);
  const columns = clamp(Math.floor(width / (15 * rem())), 1, layers.flat().length || 1);
  const usual = boot.choices ? 11.5 : 18; // in rem; a page that trains also needs room for curves
  const widest = symbols.length > 20 ? 34 : usual;
  const each = Math.floor(Math.min(width / columns, widest * rem())) - 1;
  const isAnswerRow = (i) => Boolean(result.written) && result.truth[i] !== IGNORED;
  const maps = layers.flatMap((heads, layer) =>
    heads.map((weights, head) =>
      heatmap({
        id: `${id}-map-${layer}-${head}`,
        name: headName(roles, layer, head, layers.length),
        detail: roles?.[layer][head]?.detail,
        weights,
        signed: !mixers[layer].shares,
        top: mixers[layer].shares ? topOf(weights, symbols) : highest(weights.flat().map(Math.abs)),
        symbols,
        isAnswerRow,
        width: each,
      }),
    ),
  );
  const source = result.written?.truth === null ? "its own answer" : "the true answer";
  const hint = result.written
    ? `Each row attends to the columns. The model is given ${source} here, ` +
      "and predicts its next token in each underlined row."
    : "rows attend to columns";
  return [title("Self-attention", hint), div("maps", ...maps), ...mixerNotes(layers, mixers)];
}

// What the maps of one mixer show on this input, where that is not what softmax would show.
function unusual(name, maps) {
  if (!maps.length)
    return [`The mixer ${name} has no attention weights, so there is no map of it.`];
  const weights = maps.flat(2);
  const sums = maps.flat().map(total);
  const [low, high] = [Math.min(...sums), Math.max(...sums)];
  const isBlank = (map) => map.every((row) => row.every((weight) => Math.abs(weight) < boot.faint));
  return [
    weights.some((weight) => weight < -1e-5) && `Some weights of ${name} are negative, and orange.`,
    (low < 0.995 || high > 1.005) &&
      `On this input, the rows of ${name} add up to between ${weightPercent(low)} and ${weightPercent(high)}.`,
    maps.some(isBlank) && "A blank map means that this head reads next to nothing here.",
  ].filter(Boolean);
}

function mixerNotes(layers, mixers) {
  const names = [...new Set(mixers.map(({ name }) => name))];
  const mapsOf = (name) => layers.filter((_, layer) => mixers[layer].name === name).flat();
  return names.flatMap((name) => unusual(name, mapsOf(name))).map(sentence);
}

const matchesSignal = (symbols, i) => i >= boot.signals && symbols[i] === symbols[0];

// The sum readout is built to add up its gates, so what is left to see is which of them are open.
function gatesAccount({ decoder_attention, tokens }) {
  const gates = decoder_attention[0][0];
  const openAmong = (matching) => {
    const some = gates.filter((_, i) => matchesSignal(tokens, i) === matching);
    return `${some.filter((gate) => gate > 0.5).length} of the ${some.length}`;
  };
  return [
    title("Mechanism", "this model adds up one gate for each position"),
    sentence(
      "Its answer is the sum of its gates. The adding is built in, " +
        "and the model has to learn which gates to open.",
    ),
    sentence(
      `On this input, ${openAmong(true)} letters that match the signal have an open gate, ` +
        `and ${openAmong(false)} other positions.`,
    ),
  ];
}

// The longest run of counts for which the mean answer is within a half of the count.
function howFarItFollows(answers) {
  let [best, run] = [[], []];
  for (const [count, mean] of answers) {
    run = Math.abs(mean - count) < 0.5 ? [...run, count] : [];
    if (run.length > best.length) best = run;
  }
  if (best.length < 2) return "In plot 2, the mean answer does not follow the count that we give.";
  const rest = best.length < answers.length ? ", but not for all the others" : "";
  return (
    "In plot 2, the mean answer is within a half of the count that we give, " +
    `for the counts from ${best[0]} to ${best.at(-1)}${rest}.`
  );
}

function workedLine({ ladder }, { count, share }, answer, inHead) {
  const off = (rung) => Math.abs(rung.mean - share);
  const nearest = ladder.reduce((best, rung) => (off(rung) < off(best) ? rung : best));
  return sentence(
    `On this input, the signal gives ${percent(share)} of its attention${inHead} to the ` +
      `${count === 1 ? "1 letter that matches" : `${count} letters that match`} it. ` +
      `The nearest dot in plot 1 is ${percent(nearest.mean)}, at a count of ${nearest.count}. ` +
      `The model answers ${answer}.`,
  );
}

function howToRead({ ladder, answers }, model) {
  const rises = ladder.at(-1).mean - ladder[0].mean > 0.1;
  const first = rises
    ? "In plot 1, the signal's attention on its own letter grows with the count. " +
      "Even attention would grow too, so plot 2 tests whether the model uses it."
    : "In plot 1, the signal's attention on its own letter grows little or not at all.";
  const second = howFarItFollows(answers);
  const blind = model.blind
    ? " This model cannot tell which letter is first, so it does not know whose attention to read."
    : "";
  return element("p", { className: "how-to-read" }, `${first} ${second}${blind}`);
}

export function mechanismView(id, mechanism, result, model) {
  if (!mechanism) return [];
  if (model.gated) return gatesAccount(result);
  const row = result.self_attention[mechanism.layer][mechanism.head][0];
  const matches = row.filter((_, i) => matchesSignal(result.tokens, i));
  const own = { count: matches.length, share: matches.reduce((a, b) => a + b, 0) };
  const layers = result.self_attention;
  const head = `head ${mechanism.head}${layers.length > 1 ? ` of layer ${mechanism.layer}` : ""}`;
  const choice =
    `Plot 1 is about one head of the ${layers.flat().length}: ${head}. At this step of training, ` +
    `its attention changes most with the count${layers.length > 1 ? " in that layer" : ""}.`;
  const heads = layers[mechanism.layer].length;
  const changed = ` Plot 2 changes all ${heads} heads of ${layers.length > 1 ? "that" : "the"} layer together.`;
  const several = layers.flat().length > 1;
  return [
    title("Mechanism", "does the signal count by how much it looks at its own letter?"),
    ...(several ? [sentence(choice + (heads > 1 ? changed : ""))] : []),
    mechanismPlots(id, mechanism, own),
    workedLine(mechanism, own, result.prediction[0], several ? ` in ${head}` : ""),
    howToRead(mechanism, model),
    sentence(mechanism.sentence),
  ];
}
