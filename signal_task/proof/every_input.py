"""Scoring every input of one length, by scoring its bags."""

from dataclasses import replace

import numpy as np
import torch

from signal_task.analysis.lengths import evaluate_length
from signal_task.nn.model import Transformer
from signal_task.nn.precision import wide_dtype
from signal_task.proof.bags import BagModel, order_problem
from signal_task.proof.listing import affordable, every_bag, judge, number_of_bags, task_problem
from signal_task.results import EveryInput, LengthResult, Progress, WrongBag, silent
from signal_task.tasks import Ids, Task

MAX_BAGS = 5_000_000
SAMPLED_AS_BAGS = 200  # from this length on. Attention on real inputs takes its square in time.
EXAMPLES = 5
TRIANGLE_CELLS = 120  # along a side


def score_length(
    model: Transformer,
    task: Task,
    length: int,
    samples: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
    every: bool = True,
) -> LengthResult:
    """The scores on samples and, if asked for and bags can stand for them, on `every` input."""
    if problem := order_problem(model):
        row = evaluate_length(model, task, length, samples, seed, progress)
        return replace(row, every_input_note=problem)
    bagged = BagModel(model, wide_dtype(model.encoder.embed.weight))
    stand_in = bagged if length >= max(SAMPLED_AS_BAGS, len(task.symbols)) else None
    row = evaluate_length(model, task, length, samples, seed, progress, stand_in)
    if problem := task_problem(task) if every else "it was not asked for":
        return replace(row, every_input_note=problem)
    if number_of_bags(task, length, length) > (most := affordable(bagged, MAX_BAGS)):
        return replace(row, every_input_note=f"there are too many bags: the limit is {most:,}")
    return replace(row, every_input=every_input(bagged, task, length, progress))


def every_input(
    model: BagModel, task: Task, length: int, progress: Progress = silent
) -> EveryInput:
    total, done, wrong_bags, share = number_of_bags(task, length, length), 0, 0, 0.0
    likeliest: list[tuple[float, WrongBag]] = []
    side, triangle = min(length, TRIANGLE_CELLS), None
    if len(task.symbols) == 3:
        triangle = np.zeros((3 if task.signals else 1, side + 1, side + 1), bool)
    for signals, counts in every_bag(task, length, length):
        judged = judge(model, task, signals, counts)
        wrong = np.flatnonzero(judged.wrong)
        log_chances = _log_chances(counts[wrong], task.signals, length)
        wrong_bags, share = wrong_bags + len(wrong), share + float(np.exp(log_chances).sum())
        top = np.argsort(-log_chances, kind="stable")[:EXAMPLES]
        likeliest += [(log_chances[i], judged.bag(task, wrong[i])) for i in top]
        if triangle is not None:
            cells = counts[wrong, :2] * side // length
            triangle[signals[wrong, 0] if task.signals else 0, cells[:, 0], cells[:, 1]] = True
        done += len(counts)
        progress(f"scoring all {total:,} bags of length {length:,}", done / total)
    examples = [bag for _, bag in sorted(likeliest, key=lambda pair: -pair[0])[:EXAMPLES]]
    return EveryInput(total, wrong_bags, min(share, 1.0), examples, triangle)


def _log_chances(counts: Ids, signals: int, length: int) -> np.ndarray:
    """That a uniform input has these counts, and any one choice of signals."""

    def log_factorial(n: Ids | int) -> np.ndarray:
        return torch.tensor(n + 1, dtype=torch.float64).lgamma().numpy()

    orderings = log_factorial(length) - log_factorial(counts).sum(1)
    return orderings - (signals + length) * np.log(counts.shape[1])
