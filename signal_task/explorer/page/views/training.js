// A card's buttons, and its form for training.

import { boot } from "../boot.js";
import { cards, setText } from "../dom.js";
import { backend, change, page, press } from "../state.js";

const LIMITS = {
  rotary:
    "Rotary positions give only offsets, and the signal is a place. " +
    "The model must first find the letter with nothing to its left, " +
    "which is easier with more layers and heads.",
  t5:
    "T5 gives only offsets, and the signal is a place. " +
    "The model must first find the letter with nothing to its left, " +
    "which is harder than reading an added vector.",
  alibi:
    "ALiBi gives only distances, which are the same in an input and its reverse. " +
    "So no training can make it exact here.",
};
const chosenScheme = (form) => (form.positions.checked ? form.pos_enc.value : "none");

export function showRun(card, { name, run, steps, total }) {
  const form = card.querySelector("form");
  const training = Boolean(run && !run.outcome);
  if (boot.editable) card.querySelector(".find-wrong").disabled = !steps.length;
  if (!form) return;
  if (run && card.dataset.run !== name) {
    form.positions.checked = run.settings.pos_enc !== "none";
    for (const key in run.settings)
      if (run.settings[key] !== "none") form[key].value = run.settings[key] ?? "";
  }
  card.dataset.run = name;
  form.pos_enc.disabled = !form.positions.checked;
  card.querySelector(".train").disabled = form.earlier.disabled = training;
  card.querySelector(".stop").hidden = !training;
  card.querySelector(".continue").hidden = !run?.resume;
  card.querySelector(".outcome").textContent = run
    ? (run.outcome ?? `Training: step ${steps.at(-1) ?? 0} of ${total}`)
    : "Choose a model and press Train.";
  card.querySelector(".limits").textContent = LIMITS[chosenScheme(form)] ?? "";
  setText(card.querySelector(".command"), run?.command ?? "");
  setText(card.querySelector(".resume"), run?.resume ?? "");
  form.earlier.hidden = !page.runs.earlier.length;
  if (form.dataset.earlier === JSON.stringify(page.runs.earlier)) return; // an open list must stay open
  form.dataset.earlier = JSON.stringify(page.runs.earlier);
  form.earlier.replaceChildren(
    new Option("Open…", ""),
    ...page.runs.earlier.map(({ run, about }) => new Option(`${run}: ${about}`, run)),
  );
}

cards.forEach((card, model) => {
  const form = card.querySelector("form");
  if (!form) return;
  let waiting = false; // The second click of a double click comes before the server's reply.
  const begin = async (route, body) => {
    if (waiting) return;
    waiting = true;
    press({ step: null, playing: 0 });
    await backend.update(route, { model, ...body });
    waiting = false;
  };
  form.positions.onchange = form.pos_enc.onchange = () => change({});
  form.earlier.onchange = () => {
    begin("open", { run: form.earlier.value });
    form.earlier.value = "";
  };
  card.querySelector(".stop").onclick = () => backend.update("stop", { model });
  card.querySelector(".continue").onclick = () => {
    card.dataset.run = ""; // The form goes back to the run's own settings.
    begin("continue");
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    begin("train", {
      settings: {
        pos_enc: chosenScheme(form),
        num_enc_layers: Number(form.num_enc_layers.value),
        heads: Number(form.heads.value) || null,
        mixer: form.mixer.value,
      },
    });
  };
});
