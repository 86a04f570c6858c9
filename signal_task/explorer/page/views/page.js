// Draws the whole page from its state.

import { boot } from "../boot.js";
import { curves } from "../charts/plots.js";
import { keepingPlace } from "../charts/reading.js";
import { byId, cards, setText } from "../dom.js";
import { pause, percent } from "../lists.js";
import { allSteps, change, page, question } from "../state.js";
import { briefAnswer } from "./answers.js";
import { modelView } from "./cards.js";
import { showLetters } from "./input.js";
import { showDistraction } from "./remembering.js";
import { keepingScroll } from "./scrolling.js";
import { showMachineStep } from "./stepping.js";
import { showRun } from "./training.js";

let drawnFrom = [];

export function drawPage() {
  const answered = page.answered?.question === question();
  const problem = page.trouble || (answered && page.answered.error) || "";
  byId("message").textContent = [problem, page.notice].filter(Boolean).join(" ");
  byId("models").ariaBusy = String(!answered && !page.trouble);
  byId("models").classList.toggle("stale", Boolean(problem) || !answered);
  byId("models").classList.toggle("offline", Boolean(page.trouble));
  for (const id of ["letters", "answers"]) byId(id).classList.toggle("stale", Boolean(problem));
  showTimeline();
  showSearch();
  showLetters();
  showDistraction();
  for (const [i, card] of cards.entries()) {
    showRun(card, page.runs.models[i], page.opening[i]);
    showMachineStep(card, i);
  }
  const from = [
    page.shown,
    page.pick,
    JSON.stringify(page.runs.models),
    byId("models").clientWidth,
  ];
  if (from.some((part, i) => part !== drawnFrom[i])) {
    keepingPlace(() => cards.forEach(drawCard));
    showBriefAnswers();
  }
  drawnFrom = from;
}

function showBriefAnswers() {
  const results = cards.length > 1 ? (page.shown?.models ?? []) : [];
  const lines = results.map((result, i) =>
    result && !result.error ? briefAnswer(page.shown.names[i], result) : "",
  );
  byId("answers").replaceChildren(...lines);
}

function drawCard(card, i) {
  const model = page.runs.models[i];
  const shown = page.shown?.names[i] === model.name ? page.shown : null; // never another run's numbers
  const now = shown?.models[i]?.step;
  card.querySelector("h2").textContent = model.name;
  Object.assign(card.dataset, { step: now ?? 0, input: shown?.input ?? "" }); // for saved pictures
  card.querySelector(".about").textContent = now === undefined ? "" : model.plain;
  const otherStep = page.step !== null && now !== undefined && now !== page.step;
  card.querySelector(".other-step").textContent = otherStep
    ? `It has no snapshot at training step ${page.step}, so this is step ${now}.`
    : "";
  card.querySelector(".proved").textContent =
    now === model.steps.at(-1) ? (model.proved ?? "") : "";
  card
    .querySelector(".curves")
    .replaceChildren(...curves(`model-${i}`, model, now ?? page.step ?? model.steps.at(-1)));
  const [main = [], more = []] = shown
    ? modelView(i, model, shown, card.querySelector(".result").clientWidth, page.pick)
    : [];
  keepingScroll(card, () => {
    card.querySelector(".result").replaceChildren(...main);
    card.querySelector(".more").replaceChildren(...more);
  });
}

function showTimeline() {
  const steps = allSteps();
  const now = page.step ?? steps.at(-1);
  byId("timeline").hidden =
    !boot.choices && page.runs.models.every((model) => model.steps.length < 2);
  byId("play").disabled = byId("slider").disabled = steps.length < 2;
  setText(byId("play"), page.playing ? "❚❚ Pause" : "▶ Play");
  byId("step").textContent = byId("slider").ariaValueText = `training step ${now ?? 0}`;
  Object.assign(byId("slider"), { max: Math.max(1, steps.length - 1), value: steps.indexOf(now) });
}

function showSearch() {
  byId("search").hidden = !page.search;
  if (!page.search) return;
  byId("search").firstChild.textContent =
    `Searching ${page.search.name} for a mistake: ${percent(page.search.share)}`;
  byId("search").querySelector("progress").value = page.search.share;
}

const stepAt = (index, steps = allSteps()) => (index < steps.length - 1 ? steps[index] : null);
byId("slider").oninput = (event) =>
  change({ playing: 0, step: stepAt(Number(event.target.value)) });

byId("play").onclick = async () => {
  const mine = page.playing ? 0 : performance.now();
  change({ playing: mine });
  for (let index = allSteps().indexOf(page.step) + 1; mine && page.playing === mine; index++) {
    await Promise.all([change({ step: stepAt(index) }), pause(250)]);
    if (page.step === null && page.playing === mine) change({ playing: 0 });
  }
};

new ResizeObserver(() => requestAnimationFrame(drawPage)).observe(byId("models"));
