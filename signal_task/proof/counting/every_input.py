"""Scoring every input of one length, by scoring its bags."""

import copy
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import nn

from signal_task.analysis.lengths import evaluate_length
from signal_task.config import Config
from signal_task.config.seeds import stream
from signal_task.proof.checks import Unsupported
from signal_task.proof.counting.bags import BagModel, bagged
from signal_task.proof.counting.gates import GateBounds, bounds_problem
from signal_task.proof.counting.listing import (
    affordable,
    check_declaration,
    every_bag,
    judge,
    lopsided_inputs,
    number_of_bags,
)
from signal_task.results.proofs import EveryInput, WrongBag
from signal_task.results.scores import LengthResult
from signal_task.shares import Progress, silent
from signal_task.tasks import Ids, Task

MAX_BAGS = 5_000_000
SAMPLED_AS_BAGS = 200  # from this length on. Attention on real inputs takes its square in time.
BOUNDED_FROM, QUICK_BOXES = 100_000, 5000  # bags from which the bounds are tried first
EXAMPLES = 5
TRIANGLE_CELLS = 120  # along a side


def score_length(
    model: nn.Module,
    task: Task,
    config: Config,
    length: int,
    samples: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
    every: bool = True,
) -> LengthResult:
    """The scores on samples and, if asked for and bags can stand for them, on `every` input."""
    sampled = partial(evaluate_length, model, task, length, samples, seed, progress)
    try:
        on_bags = bagged(model, task, config)
        _compare_formats(on_bags, task, min(length, SAMPLED_AS_BAGS))
    except Unsupported as problem:
        return replace(sampled(), every_input_note=str(problem))
    row = sampled(on_bags if length >= max(SAMPLED_AS_BAGS, len(task.symbols)) else None)
    try:
        if not every:
            raise Unsupported("it was not asked for")
        check_declaration(task, [length])
        if number_of_bags(task, length, length) > (most := affordable(on_bags, MAX_BAGS)):
            raise Unsupported(f"there are too many bags: the limit is {most:,}")
    except Unsupported as problem:
        return replace(row, every_input_note=str(problem))
    return replace(row, every_input=every_input(on_bags, task, length, progress))


@torch.no_grad()
def _compare_formats(model: BagModel, task: Task, length: int) -> None:
    """Bags are in float64, and so can be right where the real model overflows."""
    tokens = torch.from_numpy(lopsided_inputs(task, stream(0, "proof"), 8, length))
    real = model.real(tokens).double()
    if not torch.allclose(real, copy.deepcopy(model.real).double()(tokens), 0.01, 0.5):
        raise Unsupported("the model answers otherwise in float64, in which bags are scored")


def _all_gates_right(model: BagModel, task: Task, length: int) -> bool:
    """Where the bounds show this, no bag is wrong, and none need be run."""
    if bounds_problem(model, task):
        return False
    return GateBounds(model, task, length, length).smallest_margin(QUICK_BOXES)[0] is not None


@torch.no_grad()
def every_input(
    model: BagModel, task: Task, length: int, progress: Progress = silent
) -> EveryInput:
    total, done, wrong_bags, share = number_of_bags(task, length, length), 0, 0, 0.0
    likeliest: list[tuple[float, WrongBag]] = []
    side, triangle = min(length, TRIANGLE_CELLS), None
    if len(task.symbols) == 3:
        triangle = np.zeros((3 if task.signals else 1, side + 1, side + 1), bool)
    if total > BOUNDED_FROM and _all_gates_right(model, task, length):
        return EveryInput(total, 0, 0.0, [], triangle)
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
    """The chance that a uniform input has these counts, and any one choice of signals."""

    def log_factorial(n: Ids | int) -> np.ndarray:
        return torch.tensor(n + 1, dtype=torch.float64).lgamma().numpy()

    orderings = log_factorial(length) - log_factorial(counts).sum(1)
    return orderings - (signals + length) * np.log(counts.shape[1])
