// The buttons that go through the steps of a Turing machine. They are not the steps of training.

import { cards, setText } from "../dom.js";
import { clamp, pause } from "../lists.js";
import { change, page } from "../state.js";
import { task } from "../tasks/task.js";
import { workingOf } from "./picking.js";

// Where that card's run stands, or null if it shows none.
function placeIn(index) {
  const result = page.shown?.models[index];
  if (!task?.linesOf || !result?.own_tokens) return null;
  const { truth, first, sheet, picked, last } = workingOf(result, page.pick);
  const whole = task.linesOf(truth.slice(0, first + last + 1)).length - 1;
  return { ...sheet.steps, now: sheet.steps.of(picked), last: sheet.steps.of(last), whole };
}

export function showMachineStep(card, index) {
  const [bar, place] = [card.querySelector(".machine-steps"), placeIn(index)];
  bar.hidden = !place;
  if (!place) return;
  const { now, last, whole, halts } = place;
  const [step, steps] = [now, whole].map((n) => n.toLocaleString("en"));
  const ending = halts(now) ? "the halt" : "a step that was cut off";
  const text = now > whole ? ending : `machine step ${step} of ${steps}`;
  Object.assign(bar.querySelector("input"), { max: last, value: now, ariaValueText: text });
  setText(bar.querySelector("span"), text);
  setText(bar.querySelector(".run-on"), page.stepping ? "❚❚ Pause" : "▶ Run");
}

cards.forEach((card, index) => {
  const bar = card.querySelector(".machine-steps");
  const goTo = (step, stepping = 0) => {
    const { last, indexOf } = placeIn(index);
    change({ pick: indexOf(clamp(step, 1, last)), stepping: step < last ? stepping : 0 });
  };
  bar.querySelector(".back").onclick = () => goTo(placeIn(index).now - 1);
  bar.querySelector(".forward").onclick = () => goTo(placeIn(index).now + 1);
  bar.querySelector("input").oninput = (event) => goTo(Number(event.target.value));
  bar.querySelector(".run-on").onclick = async () => {
    const mine = page.stepping ? 0 : performance.now();
    change({ stepping: mine });
    while (mine && page.stepping === mine && placeIn(index)) {
      const { now, last } = placeIn(index);
      goTo(now < last ? now + 1 : 1, mine);
      await pause(400);
    }
  };
});
