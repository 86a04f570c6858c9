// A machine's table and diagram. `step(state, column)` gives `to` and `writes`, or null for a halt.

import { saveable } from "../charts/saving.js";
import { div, element, sentence, title } from "../dom.js";
import { diagram } from "./diagram.js";

const [MOST_DRAWN, MOST_ENTRIES] = [12, 2000];
const NOTATION = /^(\d[LR][A-Z]|---)+(_(\d[LR][A-Z]|---)+)*$/; // of busy beavers

function table({ states, columns, step, present, reads, accept }) {
  const entry = (state, column) => {
    const does = step(state, column);
    const text = does ? [does.writes, states[does.to]].filter(Boolean).join(", ") : "halt";
    return element("td", { className: state === present && column === reads ? "reads" : "" }, text);
  };
  const heading = (text) => element("th", {}, text);
  const shown = states.length * columns.length > MOST_ENTRIES ? [present] : [...states.keys()];
  const rows = shown.map((state) =>
    element(
      "tr",
      { className: state === present ? "present" : "" },
      heading(states[state] + (accept?.includes(state) ? " ✓" : "")),
      ...columns.map((_, column) => entry(state, column)),
    ),
  );
  const top = element("tr", {}, ...["state", ...columns].map(heading));
  return element("div", { className: "table", tabIndex: 0 }, element("table", {}, top, ...rows));
}

export function machineView(machine) {
  const { name, states, columns, present, accept, key } = machine;
  const drawn = states.length <= MOST_DRAWN;
  const words = [
    `It starts in state ${states[0]}. At the chosen cell it is in state ${states[present]}, which is marked.`,
    `For each state and what is read, the table has ${key}.`,
    states.length * columns.length > MOST_ENTRIES ? "It is large, so only this row is shown." : "",
    accept?.length ? `A state with ✓${drawn ? " or a double ring" : ""} accepts.` : "",
    drawn ? "A label on an arrow names what is read, or how many such columns there are." : "",
    NOTATION.test(name)
      ? "The machine's name is its table in short, with _ between the rows: " +
        "1RB means write 1, move right and go to state B."
      : "",
  ];
  const picture = drawn ? [saveable(div("whole", diagram(machine)), "The machine")] : [];
  return [
    title("The machine", name),
    sentence(words.join(" ")),
    div("machine", ...picture, table(machine)),
  ];
}
