// Numbers in, elements out. Text only ever goes in as text, never as markup.

const RAMP = [[247, 251, 255], [158, 202, 225], [49, 130, 189], [8, 48, 107]];
const LABELLED = 16; // with more columns than this, values show on hover only
const LETTERED = 32; // and with more than this, only every tenth step is labelled

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const div = (className, ...children) => element("div", { className }, ...children);

function colour(share) {
  const place = Math.min(share, 1) * (RAMP.length - 1);
  const low = Math.min(Math.floor(place), RAMP.length - 2);
  return `rgb(${RAMP[low].map((c, i) => Math.round(c + (RAMP[low + 1][i] - c) * (place - low)))})`;
}

function stepLabel(letters, step) {
  const text = letters.length <= LETTERED ? letters[step] : step % 10 ? "" : String(step);
  return div(step < boot.signals ? "marked" : "", text);
}

function axis(letters, className = "") {
  return div(`axis ${className}`, ...[...letters].map((_, step) => stepLabel(letters, step)));
}

function bars(className, values, top, height, label, format) {
  const crowded = values.length > LABELLED;
  const chart = div(`bars ${className} ${crowded ? "crowded" : ""}`, ...values.map((value, i) => {
    const bar = element("i");
    bar.style.height = `${(height * value) / (top || 1)}rem`;
    const column = div("column", crowded ? "" : format(value), bar);
    return element("div", { className: "bar", title: `${i}: ${value.toFixed(3)}` }, column, label(i));
  }));
  chart.style.setProperty("--height", `${height}rem`);
  return chart;
}

function strip(values, top) {
  const crowded = values.length > LABELLED;
  return div(`strip ${crowded ? "crowded" : ""}`, ...values.map((value, step) => {
    const cell = element("div", { title: `${step}: ${value.toFixed(3)}` }, crowded ? "" : value.toFixed(2));
    cell.style.background = colour(value / top);
    cell.style.color = value / top > 0.66 ? "white" : "black";
    return cell;
  }));
}

function heatmap(name, weights, letters) {
  const steps = letters.length;
  const top = Math.max(...weights.map((row) => Math.max(...row)));
  const canvas = element("canvas", { width: steps, height: steps });
  const pen = canvas.getContext("2d");
  weights.forEach((row, y) => row.forEach((value, x) => {
    pen.fillStyle = colour(value / top);
    pen.fillRect(x, y, 1, 1);
  }));

  const cursor = element("div", { className: "cursor", hidden: true });
  const readout = element("output");
  const ariaLabel = `Self-attention, ${name}. The arrow keys read its values.`;
  const cells = element("div", { className: "cells", tabIndex: 0, role: "application", ariaLabel }, canvas, cursor);
  cells.classList.toggle("ruled", steps <= LETTERED);
  cells.style.setProperty("--cell", `${100 / steps}%`);
  let at = [0, 0];
  function pointAt(...place) {
    const [row, column] = (at = place.map((i) => Math.max(0, Math.min(steps - 1, Math.floor(i)))));
    const percent = (i) => `${(100 * i) / steps}%`;
    Object.assign(cursor.style, { top: percent(row), left: percent(column), width: percent(1), height: percent(1) });
    cursor.hidden = false;
    readout.value = `${row} (${letters[row]}) attends to ${column} (${letters[column]}): ${weights[row][column].toFixed(3)}`;
  }
  cells.onpointermove = (event) => {
    const box = canvas.getBoundingClientRect();
    pointAt((steps * (event.clientY - box.top)) / box.height, (steps * (event.clientX - box.left)) / box.width);
  };
  cells.onfocus = () => pointAt(...at);
  cells.onblur = cells.onpointerleave = () => { cursor.hidden = true; readout.value = ""; };
  cells.onkeydown = (event) => {
    const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!move) return;
    event.preventDefault();
    pointAt(at[0] + move[0], at[1] + move[1]);
  };

  const scale = element("i");
  scale.style.background = `linear-gradient(to right, ${RAMP.map((c) => `rgb(${c})`)})`;
  const caption = element("figcaption", {}, element("b", {}, name), "0", scale, top.toFixed(2));
  return element("figure", { className: "map" }, caption, axis(letters, "top"), axis(letters, "side"), cells, readout);
}
