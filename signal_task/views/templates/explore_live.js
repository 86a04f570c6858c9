// Asking the server: for a model's numbers, for a mistake, and to train.

const MAX_REQUEST_BYTES = 4096;
const NO_SERVER = "The server does not answer. Is signal-task explore still running?";
let wanted = boot.results[0].input; // the latest input asked for; it may still be on its way
let [latestRequest, waiting, restarted] = [0, 0, false];

async function post(route, body = {}) {
  const options = { method: "POST", headers: { "Content-Type": "application/json", "X-Server": boot.state.server }, body: JSON.stringify(body) };
  if (new Blob([options.body]).size > MAX_REQUEST_BYTES) return { error: "This text is too long: the page shows at most 128 letters." };
  const reply = await fetch(`api/${route}`, options).then((response) => response.json()).catch(() => ({ error: NO_SERVER }));
  if (reply.restarted) tell(reply.error, (restarted = true));
  return reply;
}

function tell(message, stale) {
  if (restarted && !stale) return;
  byId("message").textContent = message;
  byId("models").classList.toggle("stale", stale);
}

// `quietly` keeps the message on show, as an update is no answer to anything.
async function ask(route, body = {}, quietly = false) {
  const request = ++latestRequest;
  byId("models").ariaBusy = String(++waiting > 0);
  const reply = await post(route, { ...body, step });
  if (request === latestRequest) { // else a later edit has overtaken this one
    if ("input" in reply) {
      wanted = reply.input;
      show(reply);
    }
    if (reply.error || !quietly) tell(reply.error ?? "", "error" in reply);
  }
  byId("models").ariaBusy = String(--waiting > 0);
}

function load(input = wanted, quietly = false) {
  wanted = input;
  return ask("run", { input }, quietly);
}

function edit(symbols) {
  showLetters(symbols); // at once, so that a quick second click builds on the first
  load(symbols.join(boot.joint));
}

function shuffled(symbols) {
  const keyed = symbols.map((symbol) => [Math.random(), symbol]);
  return keyed.sort((a, b) => a[0] - b[0]).map(([, symbol]) => symbol);
}

async function findMistake(model) {
  tell("", false);
  showSearch({ name: state.models[model].name, share: 0 });
  const reply = await post("wrong", { model, step });
  showSearch(null);
  if (reply.input) load(reply.input);
  else tell(reply.error ?? reply.message, false);
}

function showSearch(search) {
  byId("search").hidden = !search;
  if (!search) return;
  byId("search").firstChild.textContent = `Searching ${search.name} for a mistake: ${percent(search.share)}`;
  byId("search").querySelector("progress").value = search.share;
}

function showRun(card, { run, steps, total }, isNew) {
  const [form, training] = [card.querySelector("form"), Boolean(run && !run.outcome)];
  card.querySelector(".find-wrong").disabled = !steps.length;
  if (!form) return;
  if (run && isNew) {
    form.positions.checked = run.settings.pos_enc !== "none";
    for (const name in run.settings) if (run.settings[name] !== "none") form[name].value = run.settings[name] ?? "";
  }
  form.pos_enc.disabled = !form.positions.checked;
  card.querySelector(".train").disabled = training;
  card.querySelector(".stop").disabled = !training;
  card.querySelector(".outcome").textContent = run ? run.outcome ?? `Training: step ${steps.at(-1) ?? 0} of ${total}` : "Choose a model and press Train.";
  card.querySelector(".command").textContent = run?.command ?? "";
}

async function update(route, body) {
  const reply = await post(route, body);
  if (reply.error) return tell(reply.error, route === "state");
  if (byId("message").textContent === NO_SERVER) tell("", false);
  const before = state.models;
  state = reply;
  showSearch(state.search);
  if (JSON.stringify(before) === JSON.stringify(state.models)) return;
  cards.forEach((card, i) => showRun(card, state.models[i], before[i].name !== state.models[i].name));
  await load(wanted, true);
}

// Slowly when all is quiet: another tab may start a run, and the server may restart.
async function watch() {
  for (let quiet = 0; !restarted; quiet++) {
    await new Promise((done) => setTimeout(done, 200));
    const active = !byId("search").hidden || state.models.some(({ run }) => run && !run.outcome);
    if (active || quiet % 5 === 4) await update("state");
  }
}

byId("sequence").oninput = (event) => load(event.target.value);
byId("shuffle").onclick = () => edit(shuffled(letters));
byId("random").onclick = () => ask("random");
byId("cancel").onclick = () => update("cancel");
cards.forEach((card, model) => {
  card.querySelector(".find-wrong").onclick = () => findMistake(model);
  showRun(card, state.models[model], true);
  const form = card.querySelector("form");
  if (!form) return;
  form.positions.onchange = () => (form.pos_enc.disabled = !form.positions.checked);
  card.querySelector(".stop").onclick = () => update("stop", { model });
  form.onsubmit = (event) => {
    event.preventDefault();
    [step, playing] = [null, 0];
    const pos_enc = form.positions.checked ? form.pos_enc.value : "none";
    update("train", { model, settings: { pos_enc, num_enc_layers: Number(form.num_enc_layers.value), heads: Number(form.heads.value) || null } });
  };
});
load();
watch();
