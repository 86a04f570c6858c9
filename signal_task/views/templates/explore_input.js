// Choosing the input: its tiles, the text, and the buttons.

let tiles = null; // those on show

function shuffled(symbols) {
  const keyed = symbols.map((symbol) => [Math.random(), symbol]);
  return keyed.sort((a, b) => a[0] - b[0]).map(([, symbol]) => symbol);
}

// The tiles change at once, so that a quick second click builds on the first.
const edit = (letters) => press({ letters, input: letters.join(boot.joint) });

function slot(letter, place, letters) {
  const [isSignal, cycle] = [place < boot.signals, boot.symbols.filter((symbol) => !(boot.sums && symbol === "+"))];
  const role = isSignal ? "signal" : letters.slice(0, boot.signals).includes(letter) ? "match" : "";
  const tile = element("button", {
    id: `letter-${place}`, className: `letter ${role}`, disabled: !boot.editable || !cycle.includes(letter), ariaLabel: `Position ${place}: ${letter}. Change it.`,
    onclick: () => edit(letters.with(place, cycle[(cycle.indexOf(letter) + 1) % cycle.length])),
  }, letter);
  const toFront = element("button", {
    id: `front-${place}`, className: "to-front", ariaLabel: `Move position ${place} to the front`, title: "Move to the front",
    onclick: () => edit([letter, ...letters.toSpliced(place, 1)]),
  }, "← front");
  return div("slot", tile, isSignal ? div("role", "signal") : boot.editable && place && !boot.sums ? toFront : "");
}

function showLetters() {
  if (boot.editable && byId("sequence").value !== page.input) byId("sequence").value = page.input;
  for (const button of byId("chosen").children) button.ariaPressed = String(button.textContent === page.input);
  byId("letters").classList.toggle("stale", page.answered?.question === question() && Boolean(page.answered.error));
  if (JSON.stringify(page.letters) === tiles) return; // replacing a button would lose a click on it
  tiles = JSON.stringify(page.letters);
  byId("letters").classList.toggle("many", page.letters.length > 24);
  keepingPlace(() => byId("letters").replaceChildren(...page.letters.map(slot)));
}

// For a press whose input the backend has yet to find.
async function take(finding) {
  const mine = presses;
  const reply = await finding;
  if (!reply.input) change({ notice: page.trouble ? "" : reply.error ?? reply.message });
  else if (mine === presses) change({ input: reply.input });
}

let searches = 0;

async function findMistake(model) {
  const mine = ++searches;
  press({ search: { name: page.runs.models[model].name, share: 0 } });
  const finding = backend.wrong(model, page.step);
  await take(finding.then((reply) => (mine === searches ? reply : { message: page.notice })));
  if (mine === searches) change({ search: null });
}

if (boot.results.length > 1 || !boot.editable) {
  byId("chosen").append(...boot.results.map(({ input }) => element("button", { onclick: () => press({ input }) }, input)));
}
if (boot.editable) {
  byId("sequence").oninput = (event) => press({ input: event.target.value });
  byId("shuffle").onclick = () => edit(shuffled(page.letters));
  byId("shuffle").hidden = boot.sums;
  byId("random").onclick = () => {
    press();
    take(backend.random());
  };
  byId("cancel").onclick = () => backend.cancel();
  cards.forEach((card, model) => (card.querySelector(".find-wrong").onclick = () => findMistake(model)));
}
