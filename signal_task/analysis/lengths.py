"""Accuracy on inputs of other lengths than those of training."""

from torch import nn

from signal_task.analysis.evaluate import NothingScored, evaluate_listed, evaluate_sample
from signal_task.analysis.example import length_problem
from signal_task.config.seeds import stream
from signal_task.results import LengthResult, Progress, silent
from signal_task.tasks import Task
from signal_task.tasks.checks import draw, outputs_problem
from signal_task.tasks.contract import NoSuchInputs

SQUARES = 200_000_000  # inputs × positions², for a model that generates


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
    try:
        if listed := task.scored_inputs(samples or 500, length):
            return LengthResult(length, {"uniform": evaluate_listed(model, task, listed)}, None)
    except NoSuchInputs as lacking:
        return LengthResult(length, {}, str(lacking))
    tried = draw(task, task.sample, stream(seed, "example"), 1, length)
    if problem := outputs_problem(task, tried, task.labels(tried)):
        return LengthResult(length, {}, problem)
    squares = (
        SQUARES // task.answer_kind.positions(length) ** 2 if task.answer_kind.generated else 500
    )
    samples = samples or min(500, max(10, min(500_000 // length, squares)))
    try:
        scores = {
            name: evaluate_sample(stand_in or model, task, sampler, length, samples, seed, progress)
            for name, sampler in [("uniform", task.sample), ("balanced", task.sample_balanced)]
        }
    except NothingScored as problem:
        return LengthResult(length, {}, str(problem))
    beyond = sum(score.beyond_classes for score in scores.values())
    noun = "a count" if task.counts else "an answer"
    note = (
        f"{beyond:,} inputs have {noun} beyond the classifier's highest class, "
        f"{task.classes - 1}, and are scored wrong"
    )
    return LengthResult(length, scores, note if beyond else None)
