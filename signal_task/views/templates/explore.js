// The page's one state. All that is drawn is a function of it, and only `change` writes to it.
// `backend` has the models: it is the server, this page itself, or stored answers.

const page = {
  input: boot.results[0].input, // as it was typed or chosen
  letters: boot.results[0].symbols, // the tiles
  step: null, // of training; null follows the latest
  pick: null, // the token of the answer that a sheet explains; null leaves the choice to the sheet
  playing: 0, // a number for each press of Play, and 0 while paused
  runs: boot.state,
  search: null,
  shown: null, // the latest reply that had numbers, with the `names` of its runs
  answered: null, // what the latest reply was to, and its `error` if it was a refusal
  notice: "", // until the next press
  trouble: "", // with the server
};
const cards = [...document.querySelectorAll(".model")];
const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
const allSteps = () =>
  [...new Set(page.runs.models.flatMap((model) => model.steps))].sort((a, b) => a - b);
const runNames = () => page.runs.models.map((model) => model.name);
const question = () => JSON.stringify([page.input, page.step, runNames()]);
const snapshots = () => JSON.stringify(page.runs.models.map((model) => model.steps.at(-1)));
const upToDate = () =>
  page.answered?.question === question() && page.answered.snapshots === snapshots();
let [presses, asking, drawnFrom] = [0, null, []];

function change(changes) {
  Object.assign(page, changes);
  render();
  if (!upToDate() && !page.trouble && !asking) {
    asking = ask().then(() => {
      asking = null;
      change({});
    });
  }
  return asking;
}

// What a person asked for. An answer to an earlier press no longer counts.
function press(changes = {}) {
  presses++;
  return change({ notice: "", ...changes });
}

// One question at a time. If the state has moved on meanwhile, the reply is dropped.
async function ask() {
  const [asked, names] = [{ question: question(), snapshots: snapshots() }, runNames()];
  const reply = await replyTo(page.input, page.step);
  if (page.trouble || asked.question !== question()) return;
  page.answered = { ...asked, error: reply.error };
  if (reply.error) return;
  page.shown = { names, ...reply };
  // Tiles that were clicked stay as they are, though the reply may drop a leading zero.
  if (joinTiles(page.letters) !== page.input) page.letters = reply.symbols;
}

// A failure must count as a reply. Otherwise the page would ask again at once, and never draw.
async function replyTo(input, step) {
  if (!input.trim()) return { error: "The box is empty. Type an input, or press Random." };
  try {
    return await backend.run(input, step);
  } catch (error) {
    reportError(error);
    return { error: `The page could not run this input: ${error.message}` };
  }
}

function render() {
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
  for (const [i, card] of cards.entries()) showRun(card, page.runs.models[i]);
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
  card.querySelector(".about").textContent = now === undefined ? "" : model.plain;
  card.querySelector(".proved").textContent =
    now === model.steps.at(-1) ? (model.proved ?? "") : "";
  const scrolled = card.querySelector(".paper")?.scrollLeft ?? 0;
  card
    .querySelector(".curves")
    .replaceChildren(...curves(`model-${i}`, model, now ?? page.step ?? model.steps.at(-1)));
  const [main = [], more = []] = shown
    ? modelView(i, model, shown, card.querySelector(".result").clientWidth, page.pick)
    : [];
  card.querySelector(".result").replaceChildren(...main);
  card.querySelector(".more").replaceChildren(...more);
  scrollSheet(card, scrolled);
}

function showTimeline() {
  const steps = allSteps();
  const now = page.step ?? steps.at(-1);
  byId("timeline").hidden =
    !boot.choices && page.runs.models.every((model) => model.steps.length < 2);
  byId("play").disabled = byId("slider").disabled = steps.length < 2;
  setText(byId("play"), page.playing ? "❚❚ Pause" : "▶ Play");
  byId("step").textContent = byId("slider").ariaValueText = `step ${now ?? 0}`;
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

new ResizeObserver(() => requestAnimationFrame(render)).observe(byId("models"));
