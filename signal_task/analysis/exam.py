"""What `compare` scores: the right answers of a model, and those that need no skill."""

import numpy as np
import torch
from torch import nn

from signal_task.analysis.batching import answers, batches, one_thread
from signal_task.analysis.causality import check_no_peeking
from signal_task.analysis.example import length_problem
from signal_task.config.seeds import stream
from signal_task.errors import NoAnswer
from signal_task.labels import IGNORED
from signal_task.shares import Progress, silent
from signal_task.tasks import Ids, Task
from signal_task.tasks.checks import outputs_problem
from signal_task.tasks.sources import NoSuchInputs

SAMPLES, FEWEST_SAMPLES = 200, 10
MOST_PAIRS = 200_000_000  # of a query and a key, over the inputs of one length


@one_thread()
def sit_exam(
    model: nn.Module,
    task: Task,
    length: int,
    samples: int | None = None,
    seed: int = 0,
    causal: bool = False,
    progress: Progress = silent,
) -> dict[str, float | None] | None:
    """The model's `accuracy`, which is None if its logits are NaN, and that of `guessing`. There is
    neither if the length cannot be scored. The inputs follow from the task and the seed alone."""
    if length_problem(model, task, length):
        return None
    affordable = MOST_PAIRS // task.answer_kind.positions(length) ** 2
    samples = samples or min(SAMPLES, max(FEWEST_SAMPLES, affordable))
    try:
        rows, labels = task.exam(stream(seed, "test", length), samples, length)
        _, others = task.exam(stream(seed, "guess", length), samples, length)
    except NoSuchInputs:
        return None
    if outputs_problem(task, rows, labels) or (labels == IGNORED).all():
        return None
    credit, guesses = task.answer_kind.credit, [*constant_answers(others), *task.shortcuts(rows)]
    guessing = max(credit(guess, labels) for guess in guesses)
    check_no_peeking(model, task, rows, causal)
    said: list[Ids] = []
    try:
        for (some,) in batches(model, torch.from_numpy(rows)):
            progress(f"scoring length {length:,}", sum(map(len, said)) / len(rows))
            said.append(answers(model, some).numpy())
    except NoAnswer:
        return {"accuracy": None, "guessing": guessing}
    return {"accuracy": credit(np.concatenate(said), labels), "guessing": guessing}


def constant_answers(labels: Ids) -> list[Ids]:
    """The commonest of these labels: of them all, at each output, and as a whole row."""

    def commonest(values: Ids) -> Ids:
        kinds, times = np.unique(values, return_counts=True, axis=0)
        return kinds[times.argmax()] if len(values) else np.array(0)

    at_each_output = np.array([commonest(each[each != IGNORED]) for each in labels.T])
    return [commonest(labels[labels != IGNORED]), at_each_output, commonest(labels)]
