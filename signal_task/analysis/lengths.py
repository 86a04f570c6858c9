"""Accuracy on inputs of other lengths than those of training."""

from functools import partial

from torch import nn

from signal_task.analysis.evaluate import GUESSED_FROM, score
from signal_task.analysis.example import length_problem
from signal_task.config.seeds import stream
from signal_task.errors import NoAnswer
from signal_task.results.scores import LengthResult
from signal_task.shares import Progress, silent
from signal_task.tasks import Task
from signal_task.tasks.checks import outputs_problem
from signal_task.tasks.sources import NoSuchInputs


def evaluate_length(
    model: nn.Module,
    task: Task,
    length: int,
    samples: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
    stand_in: nn.Module | None = None,
) -> LengthResult:
    """`stand_in` gives the model's logits by a quicker way."""
    if problem := length_problem(model, task, length):
        return LengthResult(length, {}, problem)
    samples = samples or task.source.samples_at(length)
    try:
        tried = task.source.some_rows(1, length)
        if problem := outputs_problem(task, tried, task.answer_kind.labels(tried)):
            return LengthResult(length, {}, problem)
        chosen = task.source.select_at(partial(stream, seed, "test", length), samples, length)
        size = min(GUESSED_FROM, 4 * samples)
        others = task.source.select_at(partial(stream, seed, "guess", length), size, length)
        scores = {x: score(stand_in or model, task, chosen[x], progress, others[x]) for x in chosen}
    except NoSuchInputs as lacking:
        return LengthResult(length, {}, str(lacking))
    except NoAnswer as problem:
        return LengthResult(length, {}, f"{problem}; that counts as 0%", broke=True)
    beyond = sum(found.beyond_classes for found in scores.values())
    noun = "a count" if task.answer_kind.counts else "an answer"
    note = (
        f"{beyond:,} inputs have {noun} beyond the classifier's highest class, "
        f"{task.classes - 1}, and are scored wrong"
    )
    return LengthResult(length, scores, note if beyond else None)
