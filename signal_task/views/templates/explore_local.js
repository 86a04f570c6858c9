// A written page that runs its models itself.

const task = { ...PLAIN_TASK, ...TASKS[boot.task] };
const END = task.ends ? boot.classes.length - 1 : null;
const SEARCHED = 2000;
let searching = null;

// What the model reads, and the labels. An answer's tokens are labels one position earlier.
function written(tokens) {
  if (task.label) return [tokens, task.label(tokens)];
  const marks = (present, token) => (present ? [token] : []);
  const before = [...tokens, ...marks(task.separated, boot.symbols.length)];
  const answer = [...task.answer(tokens), ...marks(task.ends, boot.classes.length - 1)];
  return [[...before, ...answer.slice(0, -1)], [...before.slice(1).fill(IGNORED), ...answer]];
}

function runModel(index, step, row, ids = idsOf(index, row), memory = undefined) {
  const [spec, frame] = [boot.specs[index], frameAt(index, step)];
  frame.unpacked ??= unpacked(spec.shapes, frame.weights);
  return forward(spec, frame.unpacked, row, ids, memory);
}

function idsOf(index, row) {
  const spec = boot.specs[index];
  return spec.options.coupled ? task.ids(row) : spec.random_ids?.[row.length] ?? row.map((_, i) => i);
}

// Greedy decoding, as in analysis/generating.py. Of the answer, it knows only how long it may be.
function generate(index, step, prompt, places) {
  const ids = idsOf(index, [...prompt, ...Array(places - 1).fill(0)]);
  const [memory, answer] = [{ read: 0, layers: [] }, []];
  let unread = prompt;
  while (answer.length < places && answer.at(-1) !== END) {
    unread = [argmax(runModel(index, step, unread, ids, memory).logits.at(-1))];
    answer.push(...unread);
  }
  return answer;
}

function generated(index, step, row, labels) {
  const first = labels.findIndex((label) => label !== IGNORED);
  const [answer, truth] = [generate(index, step, row.slice(0, first + 1), row.length - first), labels.slice(first)];
  const text = (tokens) => task.formatAnswer(tokens.filter((token) => token !== END).map(className));
  return { answer: text(answer), truth: text(truth), right: String(answer) === String(truth) };
}

function result(index, step, tokens) {
  const [spec, length] = [boot.specs[index], task.length(tokens)];
  const error = spec.refusals[Math.max(0, length)];
  if (error) return { error };
  const [row, truth] = written(tokens);
  const found = runModel(index, step, row);
  const [prediction, highest] = [found.logits.map(argmax), found.logits[0].length - 1];
  const beyond = `the true ${boot.counts ? "count" : "answer"}, ${Math.max(...truth)}, is beyond the classifier's highest class, ${highest}: the model cannot give it`;
  return {
    ...found, prediction, truth, step: frameAt(index, step).step, probabilities: found.logits.map(softmax),
    tokens: row.map((token) => (task.label ? boot.symbols : boot.classes)[token]),
    written: task.label ? null : generated(index, step, row, truth),
    notes: [spec.notes[length], Math.max(...truth) > highest && beyond].filter(Boolean),
  };
}

const drawn = (pick = () => below(boot.symbols.length)) => task.draw(boot.length, pick);

const backend = {
  run(input, step) {
    try {
      const tokens = task.parse(input);
      if (task.length(tokens) > boot.longest) throw new Refusal(boot.tooLong);
      const [models, text] = [boot.specs.map((_, i) => result(i, step, tokens)), task.format(tokens)];
      if (models.every((model) => model.error)) return models[0];
      return { input: text, symbols: boot.joint ? text.split(" ") : [...text], models, mechanisms: mechanismsAt(step) };
    } catch (error) {
      if (error instanceof Refusal) return { error: error.message };
      throw error;
    }
  },
  random: () => ({ input: task.format(drawn()) }),
  cancel: () => (searching = null),

  // Every other input favours one symbol, as rare counts are where mistakes are left.
  async wrong(index, step) {
    const mine = (searching = { name: `${page.runs.models[index].name} at step ${frameAt(index, step).step}` });
    for (let [done, paused] = [0, 0]; done < SEARCHED; done++) {
      if (performance.now() > paused + 50) {
        change({ search: { name: mine.name, share: done / SEARCHED } });
        await pause(0);
        paused = performance.now();
      }
      if (searching !== mine) return { message: "The search was cancelled." };
      const [favourite, share] = [below(boot.symbols.length), (done % 2) * Math.random()];
      const tokens = drawn(() => (Math.random() < share ? favourite : below(boot.symbols.length)));
      const [row, truth] = written(tokens);
      if (runModel(index, step, row).logits.some((logits, i) => ![IGNORED, argmax(logits)].includes(truth[i]))) return { input: task.format(tokens) };
    }
    return { message: `None found: ${mine.name} was right on ${SEARCHED.toLocaleString("en")} random inputs.` };
  },
};
