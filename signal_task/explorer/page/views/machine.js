// A machine's table and diagram. `step(state, column)` gives `to` and `writes`, or null for a halt.

import { shape } from "../charts/plots.js";
import { div, element, sentence, title } from "../dom.js";
import { times } from "../lists.js";

const [MOST_DRAWN, MOST_NAMED, MOST_ENTRIES] = [12, 20, 2000];
const [SIZE, RADIUS] = [400, 22];

function table({ states, columns, step, present }) {
  const entry = (state, column) => {
    const does = step(state, column);
    return does ? [does.writes, states[does.to]].filter(Boolean).join(", ") : "halt";
  };
  const row = (name, texts, tag, className = "") =>
    element("tr", { className }, element("th", {}, name), ...texts.map((x) => element(tag, {}, x)));
  const shown = states.length * columns.length > MOST_ENTRIES ? [present] : [...states.keys()];
  const rows = shown.map((state) => {
    const entries = columns.map((_, column) => entry(state, column));
    return row(states[state], entries, "td", state === present ? "present" : "");
  });
  return div("table", element("table", {}, row("state", columns, "th"), ...rows));
}

// The states stand on a circle. One arrow serves all the columns that lead to the same state.
function diagram({ states, columns, step, present, accept }) {
  const angle = (state) => Math.PI * (1 + (2 * state) / states.length);
  const ring = Math.min(125, 15 + 25 * states.length);
  const at = (state, out = 0, turn = 0) => [
    SIZE / 2 + ring * Math.cos(angle(state)) + out * Math.cos(angle(state) + turn),
    SIZE / 2 + ring * Math.sin(angle(state)) + out * Math.sin(angle(state) + turn),
  ];
  const text = ([x, y], words, name) => shape("text", { x, y, class: name }, words);
  const towards = ([x, y], [u, v]) => {
    const far = Math.hypot(u - x, v - y) / RADIUS;
    return [x + (u - x) / far, y + (v - y) / far];
  };

  const readFor = (from, to) => columns.filter((_, column) => step(from, column)?.to === to);
  const pairs = states.flatMap((_, from) => times(states.length, (to) => [from, to]));
  const joined = pairs.filter((pair) => readFor(...pair).length);

  function loop(state, label) {
    const [out, back] = [-0.5, 0.5].map((turn) => [at(state, RADIUS, turn), at(state, 62, turn)]);
    const beyond = 62 + 4 * label.length * Math.abs(Math.cos(angle(state)));
    return [`M${out[0]}C${out[1]} ${back[1]} ${back[0]}`, at(state, beyond)];
  }

  // An arrow that passes other states bends inwards, so that it does not run behind them.
  function bow(from, to) {
    const [[x, y], [u, v]] = [at(from), at(to)];
    const ahead = (to - from + states.length) % states.length;
    const bend = ahead > 1 && 2 * ahead < states.length ? -0.4 : 0.2;
    const aside = (share) => [(x + u) / 2 + share * (v - y), (y + v) / 2 - share * (u - x)];
    const path = `M${towards([x, y], aside(bend))}Q${aside(bend)} ${towards([u, v], aside(bend))}`;
    return [path, aside(bend / 2 + (Math.sign(bend) * 10) / Math.hypot(u - x, v - y))];
  }

  // Among many arrows, only those from the present state are named.
  function arrow([from, to]) {
    const read = readFor(from, to);
    const label = read.length > 4 ? `${read.length} of ${columns.length}` : read.join(", ");
    const [d, place] = from === to ? loop(from, label) : bow(from, to);
    const pale = joined.length > MOST_NAMED && from !== present;
    const line = shape("path", {
      d,
      class: pale ? "arrow pale" : "arrow",
      "marker-end": "url(#tip-of-arrow)",
    });
    return pale ? [line] : [line, text(place, label, "read")];
  }

  function node(name, state) {
    const [cx, cy] = at(state);
    const radii = accept?.includes?.(state) ? [RADIUS, RADIUS - 4] : [RADIUS];
    const kind = state === present ? "present" : "";
    return [
      ...radii.map((r) => shape("circle", { cx, cy, r, class: kind })),
      text([cx, cy], name, ""),
    ];
  }

  const tip = shape(
    "marker",
    { id: "tip-of-arrow", markerWidth: 8, markerHeight: 8, refX: 7, refY: 4, orient: "auto" },
    shape("path", { d: "M0,1L7,4L0,7z" }),
  );
  const viewBox = states.length < 3 ? `0 130 ${SIZE} 140` : `0 0 ${SIZE} ${SIZE}`;
  const about = { class: "diagram", viewBox, role: "img", "aria-label": "The table as a diagram" };
  return shape("svg", about, tip, ...joined.flatMap(arrow), ...states.flatMap(node));
}

export function machineView(machine) {
  const { name, states, columns, present, accept, key } = machine;
  const drawn = states.length <= MOST_DRAWN;
  const words = [
    `It starts in state ${states[0]}. At the chosen cell it is in state ${states[present]}, which is marked.`,
    `For each state and what is read, the table has ${key}.`,
    states.length * columns.length > MOST_ENTRIES ? "It is large, so only this row is shown." : "",
    drawn ? "A label on an arrow names what is read, or how many such columns there are." : "",
    drawn && accept?.length ? "A double ring accepts." : "",
  ];
  return [
    title("The machine", name),
    sentence(words.join(" ")),
    div("machine", ...(drawn ? [diagram(machine)] : []), table(machine)),
  ];
}
