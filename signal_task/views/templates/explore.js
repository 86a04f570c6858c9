// The page's state and its timeline. Every number comes from a model: `load(input)`, which the
// live page and the written one each define, fetches them for `step` and calls `show`.

const cards = [...document.querySelectorAll(".model")];
let state = boot.state;
let shown = null; // the reply on show
let letters = [];
let step = null; // the training step on show; null follows the latest
let playing = 0; // a number for each press of Play, and 0 while paused

const allSteps = () => [...new Set(state.models.flatMap((model) => model.steps))].sort((a, b) => a - b);

function slot(letter, place) {
  const isSignal = place < boot.signals;
  const role = isSignal ? "signal" : letters.slice(0, boot.signals).includes(letter) ? "match" : "";
  const next = boot.symbols[(boot.symbols.indexOf(letter) + 1) % boot.symbols.length];
  const tile = element("button", {
    id: `letter-${place}`, className: `letter ${role}`, disabled: !boot.live, ariaLabel: `Position ${place}: ${letter}. Change it.`,
    onclick: () => edit(letters.with(place, next)),
  }, letter);
  const toFront = element("button", {
    id: `front-${place}`, className: "to-front", ariaLabel: `Move position ${place} to the front`, title: "Move to the front",
    onclick: () => edit([letter, ...letters.toSpliced(place, 1)]),
  }, "← front");
  return div("slot", tile, isSignal ? div("role", "signal") : boot.live && place ? toFront : "");
}

function showLetters(symbols) {
  const input = symbols.join(boot.joint);
  if (boot.live && document.activeElement.id !== "sequence") byId("sequence").value = input;
  if (input === letters.join(boot.joint)) return; // replacing a button would lose a click on it
  letters = symbols;
  byId("letters").classList.toggle("many", symbols.length > 24);
  keepingPlace(() => byId("letters").replaceChildren(...symbols.map(slot)));
  for (const button of byId("chosen").children) button.ariaPressed = String(button.textContent === input);
}

function show(reply) {
  shown = reply;
  showLetters(reply.symbols);
  draw();
}

function draw() {
  keepingPlace(() => cards.forEach((card, i) => {
    const [model, result] = [state.models[i], card.querySelector(".result")];
    const now = shown?.models[i]?.step;
    card.querySelector("h2").textContent = model.name;
    card.querySelector(".about").textContent = now === undefined ? "" : `${model.about}; step ${now} of ${model.total}`;
    card.querySelector(".curves").replaceChildren(...curves(`model-${i}`, model, now));
    if (shown) result.replaceChildren(...modelView(i, model, shown, result.clientWidth));
  }));
  showTimeline();
}

function showTimeline() {
  const steps = allSteps();
  const now = step ?? steps.at(-1);
  byId("timeline").hidden = !boot.choices && state.models.every((model) => model.steps.length < 2);
  byId("play").disabled = byId("slider").disabled = steps.length < 2;
  byId("play").textContent = playing ? "❚❚ Pause" : "▶ Play";
  byId("step").textContent = byId("slider").ariaValueText = `step ${now ?? 0}`;
  Object.assign(byId("slider"), { max: Math.max(1, steps.length - 1), value: steps.indexOf(now) });
}

function goTo(index) {
  const steps = allSteps();
  step = index < steps.length - 1 ? steps[index] : null;
  showTimeline();
  return load();
}

byId("slider").oninput = (event) => {
  playing = 0;
  goTo(Number(event.target.value));
};

byId("play").onclick = async () => {
  const mine = (playing = playing ? 0 : performance.now());
  showTimeline();
  for (let index = allSteps().indexOf(step) + 1; mine && playing === mine; index++) {
    await Promise.all([goTo(index), new Promise((done) => setTimeout(done, 250))]);
    if (step === null && playing === mine) playing = 0;
  }
  showTimeline();
};

if (boot.results.length > 1 || !boot.live) {
  byId("chosen").append(...boot.results.map(({ input }) => element("button", { onclick: () => load(input) }, input)));
}

let drawnWidth = 0;
new ResizeObserver(([{ contentRect }]) => {
  if (contentRect.width !== drawnWidth) requestAnimationFrame(draw);
  drawnWidth = contentRect.width;
}).observe(byId("models"));
