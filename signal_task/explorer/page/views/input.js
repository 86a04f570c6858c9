// Choosing the input: its tiles, the text, and the buttons.

import { boot, visible } from "../boot.js";
import { keepingPlace } from "../charts/reading.js";
import { byId, cards, div, element } from "../dom.js";
import { shuffled } from "../lists.js";
import { backend, change, page, press, presses } from "../state.js";
import { task } from "../tasks/task.js";
import { joinTiles } from "../tasks/typed.js";
import { isRight } from "./answers.js";

let tiles = null; // those on show

// The tiles change at once, so that a quick second click builds on the first.
const edit = (letters) => press({ letters, input: joinTiles(letters) });

// The symbols through which a click takes this tile.
function alphabetAt(letters, place) {
  const { alphabets, separator } = boot.typing;
  const part = letters.slice(0, place).filter((letter) => letter === separator).length;
  return task?.tapeSymbols ?? alphabets[Math.min(part, alphabets.length - 1)];
}

function clicked(letters, place) {
  const [letter, cycle] = [letters[place], alphabetAt(letters, place)];
  const next = cycle[(cycle.indexOf(letter) + 1) % cycle.length];
  // An induction prompt must end in a letter that came before, so that letter changes everywhere.
  const everywhere = boot.task === "induction" && letter === letters.at(-1);
  return letters.map((other, i) =>
    i === place || (everywhere && other === letter) ? next : other,
  );
}

function slot(letter, place, letters) {
  const isSignal = place < boot.signals;
  const matches = !isSignal && letters.slice(0, boot.signals).includes(letter);
  const tile = element(
    "button",
    {
      id: `letter-${place}`,
      className: "letter",
      tabIndex: -1,
      disabled: !boot.editable || !alphabetAt(letters, place).includes(letter),
      ariaLabel: `Position ${place}: ${visible(letter)}. Change it.`,
      onclick: () => edit((task?.clicked ?? clicked)(letters, place)),
    },
    visible(letter),
  );
  tile.classList.toggle("signal", isSignal);
  tile.classList.toggle("match", matches);
  if (isSignal) return div("slot", tile, div("role", "signal"));
  if (!(boot.editable && boot.reorders && place)) return div("slot", tile);
  const toFront = element(
    "button",
    {
      id: `front-${place}`,
      className: "to-front",
      tabIndex: -1,
      ariaLabel: `Move position ${place} to the front`,
      title: "Move to the front",
      onclick: () => edit([letter, ...letters.toSpliced(place, 1)]),
    },
    "← front",
  );
  return div("slot", tile, toFront);
}

export function showLetters() {
  if (boot.editable) {
    const box = byId("sequence");
    if (box.value !== page.input) box.value = page.input;
    box.style.width = `calc(${page.input.length + 1} * (1ch + .1em) + 1.8rem)`;
  }
  for (const button of document.querySelectorAll("#chosen button, #tries button")) {
    button.ariaPressed = String(button.value === page.input);
  }
  if (JSON.stringify(page.letters) === tiles) return; // replacing a button would lose a click on it
  tiles = JSON.stringify(page.letters);
  byId("letters").classList.toggle("many", page.letters.length > 24);
  keepingPlace(() => byId("letters").replaceChildren(...page.letters.map(slot)));
  const buttons = tileButtons();
  stopAt(buttons.includes(document.activeElement) ? document.activeElement : buttons[0]);
}

const tileButtons = () =>
  [...byId("letters").querySelectorAll("button:enabled")].filter((button) => button.offsetParent);

// Tab stops once among the tiles, and the arrow keys move between them.
function stopAt(chosen) {
  for (const button of tileButtons()) button.tabIndex = button === chosen ? 0 : -1;
}

byId("letters").onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const buttons = tileButtons();
  const next = step && buttons[buttons.indexOf(event.target) + step];
  if (!next) return;
  event.preventDefault();
  stopAt(next);
  next.focus();
};

// For a press whose input the backend has yet to find.
async function take(finding) {
  const mine = presses;
  const reply = await finding;
  if (!reply.input) change({ notice: page.trouble ? "" : (reply.error ?? reply.message) });
  else if (mine === presses) change({ input: reply.input });
}

let searches = 0;

async function findMistake(model) {
  const mine = ++searches;
  press({ search: { name: page.runs.models[model].name, share: 0 } });
  const finding = backend.wrong(model, page.step, page.shown?.input).then((reply) => {
    // A search tries other inputs, so it may miss the mistake that is on show.
    const onShow = page.shown?.models[model];
    return reply.message?.startsWith("None found") && onShow && !isRight(onShow)
      ? { message: "The input on show is one. The search found no other." }
      : reply;
  });
  await take(finding.then((reply) => (mine === searches ? reply : { message: page.notice })));
  if (mine === searches) change({ search: null });
}

const inputButton = (label, input) =>
  element("button", { value: input, onclick: () => press({ input }) }, label);
byId("tries").append(...boot.lesson.tries.map(([label, input]) => inputButton(label, input)));
if (boot.results.length > 1 || !boot.editable) {
  byId("chosen").append(...boot.results.map(({ input }) => inputButton(input, input)));
}
if (boot.editable) {
  byId("sequence").oninput = (event) => press({ input: event.target.value });
  byId("shuffle").onclick = () => edit(shuffled(page.letters));
  byId("shuffle").hidden = !boot.reorders;
  byId("random").onclick = () => {
    press();
    take(backend.random());
  };
  byId("cancel").onclick = () => backend.cancel();
  cards.forEach((card, model) => {
    card.querySelector(".find-wrong").onclick = () => findMistake(model);
  });
}
