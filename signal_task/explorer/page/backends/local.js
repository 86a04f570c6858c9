// A written page that runs its models itself.

import { IGNORED, boot, tokenName } from "../boot.js";
import { argmax, below, pause, times } from "../lists.js";
import { forward, unpacked } from "../model/forward.js";
import { softmax } from "../model/maths.js";
import { idsFromEnds } from "../model/schemes.js";
import { change, page, question } from "../state.js";
import { task } from "../tasks/task.js";
import { Refusal, tilesOf } from "../tasks/typed.js";
import { findingsAt, frameAt } from "./frames.js";

const END = task.ends ? boot.classes.length - 1 : null;
const SEARCHED = 2000;
let searching = null;

const prompted = (tokens) => (task.separated ? [...tokens, boot.symbols.length] : tokens);

function trueAnswer(tokens) {
  const answer = task.answer(tokens);
  return answer && task.ends ? [...answer, END].slice(0, task.limit) : answer;
}

// How many tokens of the answer a row usually has places for, with the end mark.
const placesFor = (tokens) =>
  (task.places ?? task.opening)?.(task.length(tokens)) ?? trueAnswer(tokens).length;
const slotsAfter = (tokens) =>
  task.hasSlots ? task.label(tokens).map(() => boot.symbols.length) : [];

// What the model reads, and the labels. An answer's tokens are labels one position earlier.
function rowAndLabels(tokens, answer = task.label ? null : trueAnswer(tokens), places = null) {
  if (task.label) {
    const unscored = task.hasSlots ? tokens.map(() => IGNORED) : [];
    return [
      [...tokens, ...slotsAfter(tokens)],
      [...unscored, ...task.label(tokens)],
    ];
  }
  const prompt = prompted(tokens);
  const room = task.opening ? 0 : boot.positions - prompt.length + 1;
  const shown = answer.slice(0, places ?? Math.max(placesFor(tokens), room));
  const padding = task.opening ? times(placesFor(tokens) - shown.length, () => IGNORED) : [];
  return [
    [...prompt, ...shown, ...padding.map(() => END)].slice(0, -1),
    [...prompt.slice(1).fill(IGNORED), ...shown, ...padding],
  ];
}

// One choice of position ids serves an input and its whole answer. If that may be longer than
// usual, they count on from the last, as far as the scheme's table goes.
function idsOf(index, tokens) {
  const spec = boot.specs[index];
  if (spec.pos_enc === "ends") return idsFromEnds(tokens.length, slotsAfter(tokens).length);
  const after = task.label ? slotsAfter(tokens).length : placesFor(tokens) - 1;
  const n = prompted(tokens).length + after;
  const ids =
    task.ids(task.length(tokens), spec.options) ?? spec.random_ids?.[n] ?? times(n, (i) => i);
  if (!task.limit) return ids;
  const more = times(task.limit - 1 - after, (i) => ids.at(-1) + 1 + i);
  return [...ids, ...more.filter((id) => id < (spec.table_rows ?? Infinity))];
}

// Gives a function that runs the model of that step on a row which starts with these tokens.
function modelFor(index, step, tokens) {
  const [spec, frame, ids] = [boot.specs[index], frameAt(index, step), idsOf(index, tokens)];
  frame.unpacked ??= unpacked(spec.shapes, frame.weights);
  const fromText = []; // The ids of a text in lines grow with it, while it is read in pieces.
  const idsFor = (row, memory) => task.extendIds?.(memory ? fromText : [], row) ?? ids;
  return (row, memory) => forward(spec, frame.unpacked, row, idsFor(row, memory), memory);
}

// Greedy decoding, as in analysis/generating.py. It gives each token, and the attention that wrote it.
function* generate(model, prompt) {
  const memory = { read: 0, layers: [] };
  for (let unread = prompt; ; ) {
    const { logits, self_attention } = model(unread, memory);
    unread = [argmax(logits.at(-1))];
    yield [unread[0], self_attention];
  }
}

function notFaint(shares) {
  const kept = {};
  for (let i = 0; i < shares.length; i++) if (shares[i] >= boot.faint) kept[i] = shares[i];
  return kept;
}

// As in working.py. A long run pauses for the page, and gives up if another input is wanted.
async function working(model, prompt, truth, places) {
  const [said, looks, asked] = [[], [], question()];
  let paused = performance.now();
  for (const [token, maps] of generate(model, prompt)) {
    said.push(token);
    looks.push(maps.map((heads) => heads.map((weights) => notFaint(weights.at(-1)))));
    const firstLook = task.sheet && said.length === boot.firstLook;
    if (firstLook && said.some((own, i) => own !== truth[i])) break;
    if (token === END || said.length >= places) break;
    if (performance.now() < paused + 50) continue;
    await pause(0);
    if (asked !== question()) throw new Refusal("Another input has been chosen.");
    paused = performance.now();
  }
  const byHead = looks[0].map((heads, layer) =>
    heads.map((_, head) => looks.map((look) => look[layer][head])),
  );
  return { prompt_tokens: prompt, own_tokens: said, true_tokens: truth, own_attention: byHead };
}

function classified(model, tokens) {
  const [row, truth] = rowAndLabels(tokens);
  const names = row.map((token) => boot.symbols[token] ?? "□");
  return { ...model(row), truth, tokens: names, written: null };
}

async function generated(model, tokens, positions) {
  const [prompt, truth] = [prompted(tokens), trueAnswer(tokens)];
  const own = await working(model, prompt, truth, positions - prompt.length + 1);
  const said = own.own_tokens;
  const [row, labels] = rowAndLabels(tokens, truth ?? said);
  const isCut = (answer) => task.ends && answer.at(-1) !== END;
  const text = (answer) =>
    task.text?.(answer, tokens, isCut(answer)) ??
    task.formatAnswer(answer.filter((token) => token !== END)) + (isCut(answer) ? "…" : "");
  const right = truth && String(said) === String(truth);
  return {
    ...own,
    ...model(row),
    truth: truth ? labels : labels.fill(IGNORED),
    tokens: row.map(tokenName),
    written: {
      answer: text(said),
      truth: truth && text(truth),
      right,
      cut: isCut(said) ? said.length : null,
    },
  };
}

async function result(index, step, tokens) {
  const [spec, length] = [boot.specs[index], task.length(tokens)];
  if (spec.refusals[length]) return { error: spec.refusals[length] };
  const found = await (task.label ? classified : generated)(
    modelFor(index, step, tokens),
    tokens,
    idsOf(index, tokens).length,
  );
  const notes = spec.notes[length] ? [spec.notes[length]] : [];
  if (found.written?.cut)
    notes.push(spec.cut_note.replace("{}", found.written.cut.toLocaleString("en")));
  const [largest, lastClass] = [Math.max(...found.truth), found.logits[0].length - 1];
  if (largest > lastClass) {
    const noun = boot.counts ? "count" : "answer";
    notes.push(
      `the true ${noun}, ${largest}, is beyond the classifier's highest class, ` +
        `${lastClass}: the model cannot give it`,
    );
  }
  const [prediction, probabilities] = [found.logits.map(argmax), found.logits.map(softmax)];
  return { ...found, prediction, probabilities, notes, step: frameAt(index, step).step };
}

const anySymbol = () => below(boot.symbols.length);

export const models = {
  async run(input, step) {
    try {
      const tokens = task.parse(input);
      if (task.length(tokens) > boot.longest) throw new Refusal(boot.tooLong);
      const results = await Promise.all(boot.specs.map((_, i) => result(i, step, tokens)));
      const text = task.format(tokens);
      if (results.every((model) => model.error)) return results[0];
      return { input: text, symbols: tilesOf(text), models: results, ...findingsAt(step) };
    } catch (error) {
      if (error instanceof Refusal) return { error: error.message };
      throw error;
    }
  },
  random: () => ({ input: task.format(task.draw(boot.length, anySymbol)) }),
  cancel() {
    searching = null;
  },

  // Every other input favours one symbol, as rare counts are where mistakes are left.
  async wrong(index, step, input) {
    const length = input === undefined ? boot.length : task.length(task.parse(input));
    if (boot.specs[index].refusals[length]) return { error: boot.specs[index].refusals[length] };
    const mine = { name: `${page.runs.models[index].name} at step ${frameAt(index, step).step}` };
    searching = mine;
    const [tried, tries] = [new Set(), task.lines?.length ?? task.search?.inputs ?? SEARCHED];
    for (let [done, paused] = [0, 0]; done < tries; done++) {
      if (performance.now() > paused + 50) {
        change({ search: { name: mine.name, share: done / tries } });
        await pause(0);
        paused = performance.now();
      }
      if (searching !== mine) return { message: "The search was cancelled." };
      const [favourite, share] = [anySymbol(), (done % 2) * Math.random()];
      const pick = () => (Math.random() < share ? favourite : anySymbol());
      const tokens = task.lines?.[done] ?? task.search?.draw(done) ?? task.draw(length, pick);
      if (tried.has(String(tokens))) continue;
      tried.add(String(tokens));
      const [row, labels] = rowAndLabels(tokens, undefined, task.search?.places);
      const said = modelFor(index, step, tokens)(row).logits.map(argmax);
      if (labels.some((label, i) => label !== IGNORED && label !== said[i]))
        return { input: task.format(tokens) };
    }
    if (!tries) return { message: "This page holds no line of the data file to try." };
    const random = `random inputs of length ${length}${boot.signals ? " after the signal" : ""}`;
    const what = task.lines
      ? "lines that this page holds"
      : `different ${task.search?.name ?? random}`;
    return {
      message: `None found: ${mine.name} was right on ${tried.size.toLocaleString("en")} ${what}.`,
    };
  },
};
