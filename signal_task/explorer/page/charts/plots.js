// Charts with two axes: the learning curves and the mechanism. Places are shares from 0 to 1.

import { div, element, title } from "../dom.js";
import { clamp, percent } from "../lists.js";
import { readable } from "./reading.js";
import { saveable } from "./saving.js";

export function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const name in attributes) node.setAttribute(name, attributes[name]);
  node.append(...children);
  return node;
}

const [across, up] = [(x) => `${100 * x}%`, (y) => `${100 * (1 - clamp(y, 0, 1))}%`];
const line = (name, [x1, y1], [x2, y2]) =>
  shape("line", { class: name, x1: across(x1), y1: up(y1), x2: across(x2), y2: up(y2) });
const dot = ([x, y], r, attributes) =>
  shape("circle", { cx: across(x), cy: up(y), r, ...attributes });

// `key` names the dashed line. It stands under the plot, where no mark can run into it.
function plot(name, [low, high], [left, middle, right], marks, key) {
  const area = div("area", shape("svg", {}, ...marks));
  const ends = div("ends", div("", left), div("", middle), div("", right));
  const figure = element(
    "figure",
    { className: "chart plot" },
    element("figcaption", {}, name),
    div("scale", div("", high), div("", low)),
    area,
    ends,
    key ? div("key", key) : "",
  );
  return [saveable(figure, name.split(/[;:]/)[0], false), area];
}

// Makes each point readable over the stretch that is nearest to it.
function readablePoints(area, id, name, xs, describe) {
  const edges = (i) => [
    i ? (xs[i - 1] + xs[i]) / 2 : 0,
    i + 1 < xs.length ? (xs[i] + xs[i + 1]) / 2 : Math.min(1, xs[i] + 0.03),
  ];
  readable(area, id, name, 1, xs.length, (_, i) => describe(i), edges);
}

export function curves(id, model, shownStep) {
  if (!model.curve.length) return [];
  const charts = [
    ["accuracy", 2, (x) => percent(x, 1)],
    ["loss", 1, (x) => x.toFixed(3)],
  ].map(([name, column, format]) => {
    const rows = model.curve.filter((row) => row[column] !== null);
    const top = name === "loss" ? Math.ceil(Math.max(0.1, ...rows.map((row) => row[1]))) : 1;
    const points = rows.map((row) => [row[0] / model.total, row[column] / top]);
    const marks = points.slice(1).map((point, i) => line("curve", points[i], point));
    if (model.limit) {
      const y = model.limit[name] / top;
      marks.unshift(line("limit", [0, y], [1, y]));
    }
    const now = rows.findIndex((row) => row[0] === shownStep);
    if (now >= 0) marks.push(dot(points[now], 4.5, { class: "now" }));
    // The card may also have the score on every input, which differs a little from a sample's.
    const roughly = name === "accuracy" ? percent : (x) => x.toFixed(2);
    const [label, shown] = model.sampled ? [`${name} on a sample`, roughly] : [name, format];
    const caption = now < 0 ? label : `${label}: ${shown(rows[now][column])}`;
    const [figure, area] = plot(
      caption,
      ["0", name === "loss" ? String(top) : "100%"],
      ["0", "training step", String(model.total)],
      marks,
      model.limit && `${model.limitName} ${format(model.limit[name])}`,
    );
    if (rows.length)
      readablePoints(
        area,
        `${id}-${name}`,
        name,
        points.map(([x]) => x),
        (i) => `step ${rows[i][0]}: ${format(rows[i][column])}`,
      );
    figure.classList.add(name);
    return figure;
  });
  return [title("Learning", `on ${model.scored}`), div("pair", ...charts)];
}

// `own` is the count and the share of the input on show.
export function mechanismPlots(id, { ladder, answers, positions }, own) {
  const most = Math.max(1, ladder.at(-1).count, own.count);
  const x = (count) => (count + 0.5) / (most + 1);
  const last = Math.min(most, positions);
  const rungs = ladder.flatMap(({ count, mean, low, high }) => [
    line("range", [x(count), low], [x(count), high]),
    dot([x(count), mean], 3.5, { class: "mean" }),
  ]);
  const marks = [
    line("limit", [x(0), 0], [x(last), last / positions]),
    ...rungs,
    dot([x(own.count), own.share], 7, { class: "own" }),
  ];
  const [left, area] = plot(
    `Plot 1. The signal's attention on its own letter; ○ is this input`,
    ["0", "100%"],
    ["0", "true count", String(most)],
    marks,
    "even attention",
  );
  const describe = ({ count, mean, low, high }) =>
    `count ${count}: ${percent(mean, 1)}, from ${percent(low, 1)} to ${percent(high, 1)}`;
  readablePoints(
    area,
    `${id}-ladder`,
    "Attention on matching letters",
    ladder.map((rung) => x(rung.count)),
    (i) => describe(ladder[i]),
  );

  const dots = answers.map(([count, mean]) => dot([x(count), mean / most], 3.5, { class: "mean" }));
  const [right, test] = plot(
    "Plot 2. The mean answer if we give it another count's attention",
    ["0", String(most)],
    ["0", "that count", String(most)],
    [line("limit", [x(0), 0], [x(most), 1]), ...dots],
    "if it counts so",
  );
  if (answers.length)
    readablePoints(
      test,
      `${id}-answers`,
      "Answers under another count's attention",
      answers.map(([count]) => x(count)),
      (i) => `count ${answers[i][0]}: ${answers[i][1].toFixed(1)}`,
    );
  return div("pair mechanism", left, right);
}
