// The page's one state. All that is drawn is a function of it, and only `change` writes to it.
// `backend` has the models: it is the server, this page itself, or stored answers.

import { boot } from "./boot.js";
import { joinTiles } from "./tasks/typed.js";

// The address holds the input, so that a reload keeps it and a link can give it.
function linkedInput() {
  const input = new URLSearchParams(location.hash.slice(1)).get("input");
  return boot.editable || boot.results.some((result) => result.input === input) ? input : null;
}

export const page = {
  input: linkedInput() ?? boot.results[0].input, // as it was typed or chosen
  letters: boot.results[0].symbols, // the tiles
  step: null, // of training; null follows the latest
  pick: null, // the token of the answer that a sheet explains; null leaves the choice to the sheet
  playing: 0, // a number for each press of Play, and 0 while paused
  stepping: 0, // the same for the steps of a Turing machine
  runs: boot.state,
  opening: boot.state.models.map(() => null), // for each card, the earlier run that it is loading
  search: null,
  shown: null, // the latest reply that had numbers, with the `names` of its runs
  answered: null, // what the latest reply was to, and its `error` if it was a refusal
  notice: "", // until the next press
  trouble: "", // with the server
};
export const allSteps = () =>
  [...new Set(page.runs.models.flatMap((model) => model.steps))].sort((a, b) => a - b);
const runNames = () => page.runs.models.map((model) => model.name);
export const question = () => JSON.stringify([page.input, page.step, runNames()]);
const snapshots = () => JSON.stringify(page.runs.models.map((model) => model.steps.at(-1)));
const upToDate = () =>
  page.answered?.question === question() && page.answered.snapshots === snapshots();
export let backend = null;
let render = null;
export let presses = 0;
let asking = null;

export function start(models, draw) {
  [backend, render] = [models, draw];
  addEventListener("hashchange", () => press({ input: linkedInput() ?? boot.results[0].input }));
  change({});
}

export function change(changes) {
  if ("input" in changes) {
    history.replaceState(null, "", `#${new URLSearchParams({ input: changes.input })}`);
    Object.assign(page, { pick: null, stepping: 0 });
  }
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
export function press(changes = {}) {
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
  if (!input && !boot.takesEmpty)
    return { error: "The box is empty. Type an input, or press Random." };
  try {
    return await backend.run(input, step);
  } catch (error) {
    reportError(error);
    return { error: `The page could not run this input: ${error.message}` };
  }
}
