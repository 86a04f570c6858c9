// A card's buttons, and its form for training.

import { boot } from "../boot.js";
import { cards, setText } from "../dom.js";
import { backend, change, page, press } from "../state.js";

const chosenScheme = (form) => (form.positions.checked ? form.pos_enc.value : "none");

// It is about the form's choice. The card's heading is about the run on show.
function advice(form, run) {
  const { does, drawbacks } = boot.advice[form.mixer.value];
  const isNew = form.mixer.value !== (run?.settings.mixer ?? boot.choices.mixer[0]);
  return [isNew && does, drawbacks[chosenScheme(form)]].filter(Boolean).join(" ");
}

function outcome(run, steps, total, opening) {
  if (opening) return `Opening ${opening}…`;
  if (!run) return "Choose a model and press Train.";
  return run.outcome ?? `Training: step ${steps.at(-1) ?? 0} of ${total}`;
}

export function showRun(card, { name, run, steps, total }, opening) {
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
  setText(card.querySelector(".outcome"), outcome(run, steps, total, opening));
  setText(card.querySelector(".limits"), advice(form, run));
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
  form.positions.onchange = form.pos_enc.onchange = form.mixer.onchange = () => change({});
  let opened = Promise.resolve(); // A second choice waits for the first, and then replaces it.
  form.earlier.onchange = async () => {
    const run = form.earlier.value;
    form.earlier.value = "";
    if (run === page.opening[model]) return;
    press({ step: null, playing: 0, opening: page.opening.with(model, run) });
    opened = opened.then(() => backend.update("open", { model, run }));
    await opened;
    if (run === page.opening[model]) change({ opening: page.opening.with(model, null) });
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
