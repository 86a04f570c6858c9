// A written page that runs its models itself.

const task = { ...PLAIN_TASK, ...TASKS[boot.task] };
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

function runModel(index, step, row) {
  const [spec, frame] = [boot.specs[index], frameAt(index, step)];
  frame.unpacked ??= unpacked(spec.shapes, frame.weights);
  const ids = spec.options.coupled ? task.ids(row) : spec.random_ids?.[row.length] ?? row.map((_, i) => i);
  return forward(spec, frame.unpacked, row, ids);
}

// As in analysis/generating.py: a draft is corrected until it is the model's own.
function generated(index, step, row, truth, prediction) {
  const [first, end] = [truth.findIndex((label) => label !== IGNORED), task.ends ? boot.classes.length - 1 : null];
  const text = (tokens) => task.formatAnswer(tokens.filter((token) => token !== end).map(className));
  for (let said = prediction.slice(first); ; said = runModel(index, step, row).logits.slice(first).map(argmax)) {
    const settled = said.slice(0, 1 + said.findIndex((token, i) => token !== row[first + 1 + i]));
    if (settled.includes(end) || settled.length === said.length) {
      const answer = settled.slice(0, settled.indexOf(end) + 1 || undefined);
      return { answer: text(answer), truth: text(truth.slice(first)), right: String(answer) === String(truth.slice(first)) };
    }
    row = [...row.slice(0, first + 1), ...said.slice(0, -1)];
  }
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
    written: task.label ? null : generated(index, step, row, truth, prediction),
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
