// Charts made of cells: bars, strips and heatmaps. Each is given its width in pixels, and labels
// as many columns as fit. A gutter on the left holds the scale, so that columns line up.

import { boot } from "../boot.js";
import { div, element, rem, sentence } from "../dom.js";
import { clamp } from "../lists.js";
import { readable } from "./reading.js";
import { saveable } from "./saving.js";

const RAMP = [
  [247, 251, 255],
  [158, 202, 225],
  [49, 130, 189],
  [8, 48, 107],
];
const BELOW_ZERO = [RAMP[0], [253, 174, 107], [217, 95, 14], [127, 39, 4]];
const PALE = 0.05; // Below this share, every text colour of the stylesheet is easy to read.
const MID_LUMINANCE = 0.179; // Here black and white text have the same contrast, 4.6 to 1.
export const cellWidth = (width, columns) => (width / rem() - 2.2) / columns; // in rem

// A number in as few characters as its cell needs.
export function short(value, cell) {
  if (cell >= 2.1) return value.toFixed(2);
  if (value < 0.995) return value.toFixed(2).slice(1);
  return value.toFixed(value < 9.95 ? 1 : 0);
}

// From −1 to 1: orange below zero, and blue above it.
function channels(share) {
  const ramp = share < 0 ? BELOW_ZERO : RAMP;
  const place = clamp(Math.abs(share), 0, 1) * (ramp.length - 1);
  const low = Math.min(Math.floor(place), ramp.length - 2);
  return ramp[low].map((c, i) => Math.round(c + (ramp[low + 1][i] - c) * (place - low)));
}

const colour = (share) => `rgb(${channels(share)})`;

// How bright a colour looks, from 0 to 1, as the accessibility standard WCAG defines it.
function luminance(rgb) {
  const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
  const [red, green, blue] = rgb.map((c) => linear(c / 255));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

// Colours a cell by its share, and keeps its text easy to read.
export function shade(cell, share) {
  cell.style.background = colour(share);
  if (Math.abs(share) >= PALE) {
    cell.style.color = luminance(channels(share)) > MID_LUMINANCE ? "black" : "white";
  }
}

export function legend(low, high, signed = false) {
  const stops = signed ? [...BELOW_ZERO.slice(1).reverse(), ...RAMP] : RAMP;
  const scale = element("i");
  scale.style.background = `linear-gradient(to right, ${stops.map((c) => `rgb(${c})`)})`;
  return div("legend", low, scale, high);
}

// Every label if they fit, and else the number of every so many columns.
export function axis(labels, cell, isMarked, className = "", names = ["token", "position"]) {
  const fits = cell >= 0.15 + 0.55 * Math.max(...labels.map((label) => label.length));
  const every = [1, 2, 5, 10, 20, 50, 100, 1000, 10000].find(
    (n) => n * cell >= 0.5 + 0.55 * String(labels.length).length,
  );
  const number = (i) => (i % every ? "" : String(i));
  const text = (label, i) => (fits ? label : number(i));
  const node = div(
    `axis ${className}`,
    ...labels.map((label, i) => div(isMarked(i) ? "marked" : "", text(label, i))),
  );
  node.dataset.shows = names[fits ? 0 : 1];
  return node;
}

export const inputAxis = (symbols, cell) => axis(symbols, cell, (i) => i < boot.signals);
export const position = (symbols, i) => `${i} (${symbols[i]})`;

// `bars` has the chart's id, name, width, top and topLabel, and the functions axis(cell),
// format(value, cell) and describe(i).
export function barChart(className, values, bars) {
  const cell = cellWidth(bars.width, values.length);
  const columns = values.map((value) => {
    const bar = element("i");
    bar.style.height = `calc(var(--height) * ${value / (bars.top || 1)})`;
    return div("bar", cell >= 1.4 ? bars.format(value, cell) : "", bar);
  });
  const chart = readable(
    div(`bars ${cell < 1.4 ? "crowded" : ""}`, ...columns),
    bars.id,
    bars.name,
    1,
    values.length,
    (_, i) => bars.describe(i),
  );
  const scale = div("scale", div("", bars.topLabel), div("", "0"));
  return saveable(div(`chart ${className}`, scale, chart, bars.axis(cell)), bars.name);
}

export function strip(id, name, values, top, symbols, width) {
  const cell = cellWidth(width, values.length);
  const cells = values.map((value) => {
    const node = div("cell", cell >= 1.4 ? short(value, cell) : "");
    shade(node, value / top);
    return node;
  });
  const describe = (_, i) => `position ${position(symbols, i)}: ${values[i].toFixed(3)}`;
  return readable(
    div(`strip ${cell < 1.4 ? "crowded" : ""}`, ...cells),
    id,
    name,
    1,
    values.length,
    describe,
  );
}

export function heatmap({ id, name, detail, weights, signed, top, symbols, isAnswerRow, width }) {
  const [size, cell] = [symbols.length, cellWidth(width, symbols.length)];
  const canvas = element("canvas", { width: size, height: size });
  const pen = canvas.getContext("2d");
  for (const [y, row] of weights.entries()) {
    for (const [x, value] of row.entries()) {
      pen.fillStyle = colour(value / (top || 1));
      pen.fillRect(x, y, 1, 1);
    }
  }
  const describe = (y, x) =>
    `${position(symbols, y)} ${signed ? "weighs" : "attends to"} ${position(symbols, x)}: ${weights[y][x].toFixed(3)}`;
  const cells = readable(
    div(`cells ${cell > 0.6 ? "ruled" : ""}`, canvas),
    id,
    `Self-attention, ${name}`,
    size,
    size,
    describe,
  );
  cells.style.setProperty("--cell", `${100 / size}%`);
  const caption = element("figcaption", {}, name);
  const side = axis(symbols, cell, (i) => i < boot.signals || isAnswerRow(i), "side");
  const map = element(
    "figure",
    { className: "chart map" },
    caption,
    legend(signed ? `−${top.toFixed(2)}` : "0", top.toFixed(2), signed),
    inputAxis(symbols, cell),
    side,
    cells,
  );
  if (detail) map.append(sentence(detail));
  map.style.width = `${width}px`;
  return saveable(map, `Self-attention (${name})`);
}
