// A machine's states on a circle. One arrow serves all the columns that lead to the same state.

import { shape } from "../charts/plots.js";
import { times } from "../lists.js";

const [SIZE, RADIUS, MOST_NAMED] = [400, 22, 20];
const [LETTER, LINE] = [11, 19]; // at most so wide and so high
const text = ([x, y], words, name) => shape("text", { x, y, class: name }, words);

// Gives a function that takes the first of some places at which a label covers no other, nor a state.
function labelPlacer(centres) {
  const taken = centres.map(([x, y]) => ({ x, y, width: 2 * RADIUS, height: 2 * RADIUS }));
  const meet = (a, b) =>
    2 * Math.abs(a.x - b.x) < a.width + b.width && 2 * Math.abs(a.y - b.y) < a.height + b.height;
  return (label, places) => {
    const boxes = places.map(([x, y]) => ({
      x,
      y,
      width: LETTER * label.length + 4,
      height: LINE,
    }));
    const free = boxes.find((box) => !taken.some((other) => meet(box, other)));
    if (!free) return []; // The table still has it.
    taken.push(free);
    return [text([free.x, free.y], label, "read")];
  };
}

export function diagram({ states, columns, step, present, accept }) {
  const angle = (state) => Math.PI * (1 + (2 * state) / states.length);
  const ring = Math.min(125, 15 + 25 * states.length);
  const at = (state, out = 0, turn = 0) => [
    SIZE / 2 + ring * Math.cos(angle(state)) + out * Math.cos(angle(state) + turn),
    SIZE / 2 + ring * Math.sin(angle(state)) + out * Math.sin(angle(state) + turn),
  ];
  const towards = ([x, y], [u, v]) => {
    const far = Math.hypot(u - x, v - y) / RADIUS;
    return [x + (u - x) / far, y + (v - y) / far];
  };

  const readFor = (from, to) => columns.filter((_, column) => step(from, column)?.to === to);
  const pairs = states.flatMap((_, from) => times(states.length, (to) => [from, to]));
  const joined = pairs.filter((pair) => readFor(...pair).length);
  const placed = labelPlacer(states.map((_, state) => at(state)));

  // Each gives a path, and places for its label.
  function loop(state, label) {
    const [out, back] = [-0.5, 0.5].map((turn) => [at(state, RADIUS, turn), at(state, 62, turn)]);
    const beyond = 62 + 4 * label.length * Math.abs(Math.cos(angle(state)));
    return [`M${out[0]}C${out[1]} ${back[1]} ${back[0]}`, [at(state, beyond)]];
  }

  // An arrow that passes other states bends inwards, so that it does not run behind them.
  function bow(from, to) {
    const [[x, y], [u, v]] = [at(from), at(to)];
    const ahead = (to - from + states.length) % states.length;
    const bend = ahead > 1 && 2 * ahead < states.length ? -0.4 : 0.2;
    const aside = (share, along = 0.5) => [
      x + along * (u - x) + share * (v - y),
      y + along * (v - y) - share * (u - x),
    ];
    const path = `M${towards([x, y], aside(bend))}Q${aside(bend)} ${towards([u, v], aside(bend))}`;
    const clear = (Math.sign(bend) * 10) / Math.hypot(u - x, v - y);
    const places = [clear, 0, 2 * clear].flatMap((off) =>
      [0.5, 0.4, 0.6, 0.3, 0.7].map((along) => aside(2 * along * (1 - along) * bend + off, along)),
    );
    return [path, places];
  }

  // Among many arrows, only those from the present state are named.
  function arrow([from, to]) {
    const read = readFor(from, to);
    const label = read.length > 4 ? `${read.length} of ${columns.length}` : read.join(", ");
    const [d, places] = from === to ? loop(from, label) : bow(from, to);
    const pale = joined.length > MOST_NAMED && from !== present;
    const line = shape("path", {
      d,
      class: pale ? "arrow pale" : "arrow",
      "marker-end": "url(#tip-of-arrow)",
    });
    return pale ? [line] : [line, ...placed(label, places)];
  }

  // A long name is squeezed into its circle, and a very long one is cut.
  function node(name, state) {
    const [cx, cy] = at(state);
    const radii = accept?.includes(state) ? [RADIUS, RADIUS - 4] : [RADIUS];
    const kind = state === present ? "present" : "";
    const label = text([cx, cy], name.length > 8 ? `${name.slice(0, 7)}…` : name, "");
    label.style.fontSize = `${Math.min(14, 62 / Math.min(name.length, 8))}px`;
    return [...radii.map((r) => shape("circle", { cx, cy, r, class: kind })), label];
  }

  const tip = shape(
    "marker",
    { id: "tip-of-arrow", markerWidth: 8, markerHeight: 8, refX: 7, refY: 4, orient: "auto" },
    shape("path", { d: "M0,1L7,4L0,7z" }),
  );
  const viewBox = states.length < 3 ? `0 130 ${SIZE} 140` : `0 0 ${SIZE} ${SIZE}`;
  const about = { class: "diagram", viewBox, role: "img", "aria-label": "The table as a diagram" };
  const ownFirst = joined.toSorted(([a], [b]) => (b === present) - (a === present));
  return shape("svg", about, tip, ...ownFirst.flatMap(arrow), ...states.flatMap(node));
}
