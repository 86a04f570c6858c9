// The built-in tasks, as in signal_task/tasks: reading an input, drawing one, and its true answer.

const occurrences = (tokens, token) => tokens.filter((other) => other === token).length;
const letterCounts = (tokens) =>
  times(boot.symbols.length - 1, (letter) => occurrences(tokens, letter));

// A task has `label`. Or else it has `answer`, and says whether `=` comes before that and `.` after.
const PLAIN_TASK = {
  length: (tokens) => tokens.length - boot.signals,
  parse: (text) => readSymbols(text, boot.symbols),
  format: (tokens) => tokens.map((token) => boot.symbols[token]).join(boot.joint),
  formatAnswer: (tokens) => tokens.map(tokenName).join(boot.joint),
  draw: (length, pick) => times(boot.signals + length, pick),
  ids: () => null,
};

function inductionTask() {
  const stretchAfter = (length) => Math.max(1, Math.min(4, length - 2, boot.symbols.length - 2));
  return {
    answer(tokens) {
      const earlier = tokens.slice(0, -1).lastIndexOf(tokens.at(-1));
      if (earlier < 0)
        throw new Refusal("the last symbol of an induction prompt must also come earlier");
      const [text, distance] = [[...tokens], tokens.length - 1 - earlier];
      times(stretchAfter(tokens.length), () => text.push(text.at(-distance)));
      return text.slice(tokens.length);
    },
    draw(length) {
      const order = shuffled(times(boot.symbols.length, (i) => i));
      const kept = Math.min(stretchAfter(length) + 1, length - 1);
      const others = times(length - 1 - kept, () => order[kept + below(order.length - kept)]);
      return [...others.toSpliced(below(others.length + 1), 0, ...order.slice(0, kept)), order[0]];
    },
  };
}

// The page knows the answers only of the examples that the run keeps. For others, `answer` is null.
function fileTask() {
  const { joint, examples, longestAnswer, longestPrompt } = boot.twin;
  const known = new Map(examples);
  const format = (tokens) => tokens.map(tokenName).join(joint);

  function parse(text) {
    const typed = (boot.symbols.includes("=") ? text : text.replace(/=\s*$/, "")).trim();
    return (joint ? typed.split(/\s+/) : [...typed]).map((symbol) => {
      if (!boot.symbols.includes(symbol))
        throw new Refusal(`unknown symbol '${symbol}': it is not in the data file`);
      return boot.symbols.indexOf(symbol);
    });
  }

  return {
    separated: true,
    ends: true,
    parse,
    format,
    formatAnswer: format,
    draw: () => parse(examples[below(examples.length)][0]),
    answer: (tokens) => (known.has(format(tokens)) ? parse(known.get(format(tokens))) : null),
    longestAnswer: (length) => Math.ceil(longestAnswer * Math.max(1, length / longestPrompt)),
  };
}

const labelledBy = (label) => () => ({ label });
const TASKS = {
  signal: labelledBy((t) =>
    t.slice(0, boot.signals).map((signal) => occurrences(t.slice(boot.signals), signal)),
  ),
  counting: labelledBy(letterCounts),
  difference: labelledBy((t) => [
    ...letterCounts(t),
    Math.abs(occurrences(t, 0) - occurrences(t, 1)),
  ]),
  histogram: labelledBy((t) => t.map((token) => occurrences(t, token))),
  reverse: labelledBy((t) => t.toReversed()),
  sort: labelledBy((t) => t.toSorted((a, b) => a - b)),
  parity: labelledBy((t) => [occurrences(t, 1) % 2]),
  first_equals_last: labelledBy((t) => [Number(t[0] === t.at(-1))]),
  modular_addition: labelledBy((t) => [total(t) % boot.symbols.length]),
  copy: () => ({ answer: (t) => t, separated: true, ends: true }),
  induction: inductionTask,
  addition: additionTask,
  machine: machineTask,
  multiplication: multiplicationTask,
  data: fileTask,
};
