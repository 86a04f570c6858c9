// The page's task: reading an input, drawing one, and its true answer.

import { boot, tokenName } from "../boot.js";
import { times } from "../lists.js";
import { additionTask } from "./addition.js";
import { fileTask } from "./file.js";
import { flipFlopTask } from "./flip_flop.js";
import { gridTask } from "./grid.js";
import { machineTask } from "./machine.js";
import { multiplicationTask } from "./multiplication.js";
import { SIMPLE_TASKS } from "./simple.js";
import { turingTask } from "./turing.js";
import { readInput, writeInput } from "./typed.js";

// A task has `label`. Or else it has `answer`, and says whether `=` comes before that and `.` after.
const PLAIN_TASK = {
  length: (tokens) => tokens.length - boot.signals,
  parse: (text) => readInput(text)[0],
  format: (tokens) => writeInput([tokens]),
  formatAnswer: (tokens) => tokens.map(tokenName).join(boot.joint),
  draw: (length, pick) => times(boot.signals + length, pick),
  ids: () => null,
};

const TASKS = {
  ...SIMPLE_TASKS,
  addition: additionTask,
  machine: machineTask,
  multiplication: multiplicationTask,
  grid: gridTask,
  turing: turingTask,
  data: fileTask,
  flip_flop: flipFlopTask,
};

// It is null if only Python can run the task.
export const task = boot.twin && { ...PLAIN_TASK, ...TASKS[boot.twin.kind]() };
