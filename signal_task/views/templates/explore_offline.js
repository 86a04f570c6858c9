// The written page holds every answer that it can show.

function load(input = shown.input) {
  const index = boot.results.findIndex((result) => result.input === input);
  const frames = state.models.map(({ steps }, i) => boot.frames[i][steps.findLast((s) => step === null || s <= step) ?? steps[0]]);
  const [models, mechanisms] = [frames.map((frame) => frame.results[index]), frames.map((frame) => frame.mechanism)];
  show({ ...boot.results[index], models, mechanisms });
}

load(boot.results[0].input);
