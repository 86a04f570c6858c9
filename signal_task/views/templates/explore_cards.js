// What a card shows of one model on one input.

const title = (text, hint) => element("h3", {}, text, " ", element("small", {}, hint));
const note = (text) => element("p", { className: "note" }, text);
const IGNORED = -100; // a label that does not count
const className = (answer) => answer === IGNORED ? "–" : boot.classes?.[answer] ?? String(answer);
const highest = (values) => values.flat(Infinity).reduce((a, b) => Math.max(a, b), 0);

const judgement = (right) => (right ? "✓\u00a0right" : "✗\u00a0wrong");

function answer(id, result, output, width) {
  const [prediction, truth] = [result.prediction[output], result.truth[output]];
  const number = (name, kind, value) => div("", name, element("b", { className: kind }, className(value)));
  const name = boot.outputs.length > 1 ? `${boot.outputs[output]}: ` : "";
  const verdict = div(
    `verdict ${[prediction, IGNORED].includes(truth) ? "" : "wrong"}`,
    element("b", {}, name + (truth === IGNORED ? "not scored" : judgement(prediction === truth))),
    div("numbers", number("predicts", "prediction", prediction), number("truth", "truth", truth)),
  );
  const [chances, beside] = [result.probabilities[output], width > 30 * rem()];
  return div(`answer ${beside ? "beside" : ""}`, verdict, barChart("distribution", chances, {
    id: `${id}-answer-${output}`, name: "Probabilities", width: width - beside * 10 * rem(), top: 1, topLabel: "100%",
    axis: (cell) => axis(chances.map((_, i) => className(i)), cell, (i) => i === truth),
    format: (chance, cell) => (chance < 0.005 ? "" : percent(chance).slice(0, cell < 2.3 ? -1 : 4)),
    describe: (i) => `probability of ${className(i)}: ${chances[i].toFixed(3)}`,
  }));
}

function writtenAnswer({ answer, truth, right }) {
  const text = (name, kind, value) => div("", name, element("b", { className: kind }, value));
  const texts = div("numbers", text("writes", "prediction", answer), text("truth", "truth", truth));
  return div("answer written", div(`verdict ${right ? "" : "wrong"}`, element("b", {}, judgement(right)), texts));
}

function answersByPosition({ prediction, truth, written }, symbols) {
  const scored = truth.filter((label) => label !== IGNORED).length;
  const right = prediction.filter((said, i) => said === truth[i]).length;
  const column = (kind, ...texts) => div(kind, ...texts.map((text) => div("", text)));
  return [
    written ? title("Next tokens", `after the true ones so far: ${right} of ${scored} are right`) : title("Answers", `${right} of ${scored} positions are right`),
    div("tags", column("names", "input", "predicts", "truth"), ...symbols.map((symbol, i) => {
      if (truth[i] === IGNORED) return column("tag unscored", symbol, "–", "–");
      const wrong = prediction[i] !== truth[i];
      return column(`tag ${wrong ? "wrong" : ""}`, symbol, className(prediction[i]) + (wrong ? "✗" : ""), className(truth[i]));
    })),
  ];
}

function decoder(id, heads, gated, top, symbols, width) {
  const kind = gated ? "Gates" : "Decoder attention";
  const rows = heads.flatMap((outputs, head) => outputs.flatMap((weights, output) => {
    const name = [boot.outputs.length > 1 && boot.outputs[output], heads.length > 1 && `head ${head}`].filter(Boolean).join(", ");
    return [element("p", { className: "row-name" }, name), strip(`${id}-strip-${head}-${output}`, `${kind} ${name}`, weights, top, symbols, width)];
  }));
  return [
    title(kind, gated ? "each position adds 0 to 1; the answer is their sum" : "the positions that the answer is read from"),
    div("chart decoder", ...rows, inputAxis(symbols, cellWidth(width, symbols.length)), legend("0", top.toFixed(2))),
  ];
}

function positionalVectors(id, norms, symbols, width) {
  if (!norms) return [title("Positional vectors", "this model adds none"), div("no-norms")];
  return [title("Positional vectors", "their length at each position"), barChart("norms", norms, {
    id: `${id}-norms`, name: "Positional vectors", width, top: highest(norms), topLabel: highest(norms).toPrecision(2),
    axis: (cell) => inputAxis(symbols, cell), format: short,
    describe: (i) => `position ${position(symbols, i)}: ${norms[i].toFixed(3)}`,
  })];
}

function selfAttention(id, layers, top, symbols, width) {
  if (!layers.length) return [title("Self-attention", "none: no encoder layers")];
  const columns = layers.length * layers[0].length > 1 ? Math.max(1, Math.floor(width / (15 * rem()))) : 1;
  const each = Math.floor(Math.min(width / columns, (symbols.length > 20 ? 34 : 20) * rem())) - 1;
  const maps = layers.flatMap((heads, layer) => heads.map((weights, head) =>
    heatmap(`${id}-map-${layer}-${head}`, `layer ${layer}${heads.length > 1 ? `, head ${head}` : ""}`, weights, top, symbols, each)));
  return [title("Self-attention", "each row attends to the columns"), div("chart", legend("0", top.toFixed(2))), div("maps", ...maps)];
}

function mechanismView(id, mechanism, result, symbols) {
  if (!mechanism) return [];
  const row = result.self_attention[mechanism.layer][mechanism.head][0];
  const matches = row.filter((_, i) => i >= boot.signals && symbols[i] === symbols[0]);
  const own = { count: matches.length, share: matches.reduce((a, b) => a + b, 0) };
  const sentence = element("p", { className: "sentence" }, mechanism.sentence);
  return [title("Mechanism", "does the signal count by how much it looks at its own letter?"), mechanismPlots(id, mechanism, own), sentence];
}

// The sum as it is written on paper. Each head shades the digits that it reads for the chosen column.
function columnsView(id, result, chosen) {
  const width = result.tokens.indexOf("+");
  const column = Math.min(chosen, width - 1);
  const rows = [(j) => width - 1 - j, (j) => 2 * width - j, (j) => 2 * width + 2 + j]; // the position of each digit
  const grids = result.self_attention.flatMap((heads, layer) => heads.map((weights, head) => {
    const cells = rows.flatMap((place, row) => [div("", ["", "+", "="][row]), ...Array.from({ length: width }, (_, i) => {
      const j = width - 1 - i;
      const share = weights[2 * width + 1 + column][place(j)] ?? 0;
      const text = row < 2 || j < column ? result.tokens[place(j)] : j === column ? "?" : "·";
      const cell = element("button", { id: `${id}-digit-${layer}-${head}-${row}-${j}`, title: percent(share), ariaLabel: `Column ${j}, ${text}: ${percent(share)}`, onclick: () => change({ column: j }) }, text);
      Object.assign(cell.style, { background: colour(share / 0.5), color: share > 0.3 ? "white" : "" });
      return cell;
    })]);
    const grid = Object.assign(div("digits", ...cells), { style: `grid-template-columns: repeat(${width + 1}, minmax(0, 1.7rem))` });
    return element("figure", {}, element("figcaption", {}, `layer ${layer}, head ${head}`), grid);
  }));
  return [title("What each head reads", "to write the digit at ?. Click another column"), div("columns", ...grids)];
}

// What stands above the curves, and what below. One colour scale serves both cards, and even attention is pale on it.
function modelView(index, model, { models, mechanisms }, cardWidth, chosen) {
  const [result, id] = [models[index], `model-${index}`];
  if (!result || result.error) return result ? [[note(result.error)]] : [];
  const symbols = result.tokens;
  const top = (key) => Math.min(1, Math.max(3 / symbols.length, highest(models.map((other) => other?.[key] ?? []))));
  const oneSmallMap = result.self_attention.flat().length === 1 && symbols.length <= 12;
  const [inner, share] = [cardWidth - 1.5 * rem(), cardWidth > 56 * rem() ? 0.5 : oneSmallMap && cardWidth > 34 * rem() && 0.55];
  const [width, mapsWidth] = share ? [share * inner, (1 - share) * inner] : [cardWidth, cardWidth];
  const column = (pixels, ...parts) => Object.assign(div("", ...parts), { style: `width: ${Math.floor(pixels)}px` });
  const byPosition = boot.outputs ? [] : answersByPosition(result, symbols);
  const answers = result.written ? [writtenAnswer(result.written), ...(boot.sums ? columnsView(id, result, chosen) : byPosition)] : !boot.outputs ? byPosition : [
    title("Answer", `and the probability of each${boot.counts ? " count" : ""}`),
    ...boot.outputs.map((_, output) => answer(id, result, output, width)),
    ...decoder(id, result.decoder_attention, model.gated, model.gated ? 1 : top("decoder_attention"), symbols, width),
  ];
  const main = [
    column(width, ...result.notes.map((text) => note(`Note: ${text}.`)), ...answers),
    column(mapsWidth, ...selfAttention(id, result.self_attention, top("self_attention"), symbols, mapsWidth)),
  ];
  const vectors = div("", ...positionalVectors(id, result.position_norms, symbols, cardWidth));
  return [main, [...(boot.sums ? byPosition : []), vectors, ...mechanismView(id, mechanisms[index], result, symbols)]];
}
