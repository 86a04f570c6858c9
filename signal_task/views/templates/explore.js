// The page's state and controls. Every number comes from the model, through `boot` or the server.

const byId = (id) => document.getElementById(id);
let letters = "";
let latestRequest = 0;

function title(text, hint) {
  return element("h3", {}, text, element("small", {}, hint));
}

function answer(result, output) {
  const [prediction, truth] = [result.prediction[output], result.truth[output]];
  const number = (name, className, value) => div("", name, element("b", { className }, String(value)));
  const name = boot.outputs.length > 1 ? `${boot.outputs[output]}: ` : "";
  const verdict = div(
    `verdict ${prediction === truth ? "" : "wrong"}`,
    element("b", {}, name + (prediction === truth ? "✓\u00a0right" : "✗\u00a0wrong")),
    div("numbers", number("predicts", "prediction", prediction), number("truth", "truth", truth)),
  );
  const chances = result.probabilities[output];
  const label = (count) => div(count === truth ? "marked" : "", chances.length <= LABELLED || count % 10 === 0 ? String(count) : "");
  const percent = (chance) => (chance < 0.005 ? "" : `${Math.round(100 * chance)}%`);
  return div("answer", verdict, bars("distribution", chances, 1, 3, label, percent));
}

function decoderAttention(heads, input) {
  const top = Math.max(...heads.flat(2), 1e-9);
  const rows = heads.flatMap((outputs, head) => outputs.flatMap((weights, output) => {
    const name = [boot.outputs.length > 1 && boot.outputs[output], heads.length > 1 && `head ${head}`];
    return [element("p", { className: "row-name" }, name.filter(Boolean).join(", ")), strip(weights, top)];
  }));
  return div("decoder", ...rows, axis(input));
}

function modelView(result, input) {
  if (result.error) return [element("p", { className: "note" }, result.error)];
  const norms = result.position_norms;
  const maps = result.self_attention.flatMap((heads, layer) =>
    heads.map((weights, head) => heatmap(`layer ${layer}${heads.length > 1 ? `, head ${head}` : ""}`, weights, input)));
  return [
    div("",
      ...result.notes.map((note) => element("p", { className: "note" }, `Note: ${note}.`)),
      title("Answer", "and the probability of each count"),
      ...boot.outputs.map((_, output) => answer(result, output)),
      title("Decoder attention", "the steps that the answer is read from"),
      decoderAttention(result.decoder_attention, input),
      title("Positional vectors", norms ? "their length at each step" : "none: this model adds none"),
      norms ? bars("norms", norms, Math.max(...norms), 2, (step) => stepLabel(input, step), (x) => x.toFixed(2)) : div("no-norms")),
    div("",
      title("Self-attention", maps.length ? "each row attends to the columns; point to read" : "none: no encoder layers"),
      div("maps", ...maps)),
  ];
}

function slot(letter, step) {
  const isSignal = step < boot.signals;
  const role = isSignal ? "signal" : letters.slice(0, boot.signals).includes(letter) ? "match" : "";
  const tile = element("button", {
    id: `letter-${step}`, className: `letter ${role}`, disabled: !boot.live, ariaLabel: `Step ${step}: ${letter}. Change it.`,
    onclick: () => {
      const next = boot.symbols[(boot.symbols.indexOf(letter) + 1) % boot.symbols.length];
      edit([...letters].with(step, next).join(""));
    },
  }, letter);
  const toFront = element("button", {
    id: `front-${step}`, className: "to-front", ariaLabel: `Move step ${step} to the front`, title: "Move to the front",
    onclick: () => edit(letter + letters.slice(0, step) + letters.slice(step + 1)),
  }, "← front");
  return div("slot", tile, isSignal ? div("role", "signal") : boot.live && step ? toFront : "");
}

function showLetters(input) {
  const focused = document.activeElement.id;
  letters = input;
  byId("letters").replaceChildren(...[...input].map(slot));
  if (boot.live && focused !== "sequence") byId("sequence").value = input;
  if (focused) byId(focused)?.focus();
  for (const button of byId("chosen").children) button.ariaPressed = String(button.textContent === input);
}

function show({ input, models }) {
  showLetters(input);
  document.querySelectorAll(".result").forEach((node, i) => node.replaceChildren(...modelView(models[i], input)));
  tell("", false);
}

function tell(message, stale) {
  byId("message").textContent = message;
  byId("models").classList.toggle("stale", stale);
}

async function ask(route, body = {}) {
  const request = ++latestRequest;
  byId("models").ariaBusy = "true";
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const reply = await fetch(`api/${route}`, options)
    .then((response) => response.json())
    .catch(() => ({ error: "The server does not answer. Is signal-task explore still running?" }));
  if (request !== latestRequest) return; // a later edit has overtaken this one
  if (reply.input) show(reply);
  else tell(reply.error ?? reply.message, "error" in reply);
  byId("models").ariaBusy = "false";
}

function edit(input) {
  showLetters(input); // at once, so that a quick second click builds on the first
  ask("run", { input });
}

function shuffled(text) {
  const keyed = [...text].map((letter) => [Math.random(), letter]);
  return keyed.sort((a, b) => a[0] - b[0]).map(([, letter]) => letter).join("");
}

if (boot.results.length > 1 || !boot.live) {
  byId("chosen").append(...boot.results.map((result) => element("button", { onclick: () => show(result) }, result.input)));
}
if (boot.live) {
  byId("sequence").oninput = (event) => ask("run", { input: event.target.value });
  byId("shuffle").onclick = () => edit(shuffled(letters));
  byId("random").onclick = () => ask("random");
  document.querySelectorAll(".find-wrong").forEach((button, model) => {
    button.onclick = () => { tell("Searching…", false); ask("wrong", { model }); };
  });
}
show(boot.results[0]);
