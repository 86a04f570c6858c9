"""Looking for a wrong bag among those too long to list, and replaying one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.random import Generator

from signal_task.config.numbers import number
from signal_task.config.seeds import stream
from signal_task.config.settings import LONGEST_CLAIM
from signal_task.errors import UserError, quoted
from signal_task.nn.model import Transformer, answering
from signal_task.proof.bags import BagModel, order_problem
from signal_task.proof.listing import Judged, affordable, judge
from signal_task.results import Progress, WrongBag
from signal_task.tasks import Ids, Task

BAGS_A_LENGTH, GROWTH = 2000, 1.4
CLEARLY = 0.01  # a bag that is wrong by less might be right in float32


def search(
    model: BagModel, task: Task, shortest: int, longest: int, progress: Progress
) -> WrongBag | None:
    rng, size = stream(0, "proof", 1), max(20, affordable(model, BAGS_A_LENGTH))
    tries = 2 + int(np.log(longest / shortest) / np.log(GROWTH))
    for i, length in enumerate(np.unique(np.geomspace(shortest, longest, tries).round())):
        progress("searching for a wrong bag", i / tries)
        signals = rng.integers(len(task.symbols), size=(size, task.signals))
        judged = judge(model, task, signals, _lopsided(rng, size, len(task.symbols), int(length)))
        if judged.margin.min() < -CLEARLY:
            return _shrunk(model, task, judged, int(judged.margin.argmin()))
    return None


def _lopsided(rng: Generator, size: int, symbols: int, length: int) -> Ids:
    """Counts that add up to `length`. A letter is absent, rare, of any magnitude, or common."""
    shape = size, symbols
    options: list[Any] = [
        0,
        rng.integers(1, 4, shape),
        length ** rng.random(shape),
        length * rng.random(shape),
    ]
    counts = np.choose(rng.integers(4, size=shape), options)
    rows, last = np.arange(size), rng.integers(symbols, size=size)
    counts[rows, last] = 0
    counts = (counts * (length / counts.sum(1, keepdims=True).clip(length))).astype(np.int64)
    counts[rows, last] = length - counts.sum(1)
    return counts


def _shrunk(model: BagModel, task: Task, judged: Judged, i: int) -> WrongBag:
    """Takes letters away, of one kind or of all, for as long as the answer stays wrong."""
    which = np.vstack([np.eye(len(task.symbols)), np.ones(len(task.symbols))])
    shares = np.array([1, *2.0 ** -np.arange(1, 12)])[:, None, None]
    for _ in range(200):
        counts = judged.counts[i]
        fewer = counts - np.ceil(shares * which * counts).astype(np.int64).reshape(-1, len(counts))
        fewer = fewer[(fewer.sum(1) > 0) & (fewer.sum(1) < counts.sum())]
        if not len(fewer):
            break
        trial = judge(model, task, np.tile(judged.signals[i], (len(fewer), 1)), fewer)
        if not len(wrong := np.flatnonzero(trial.margin < -CLEARLY)):
            break
        judged, i = trial, wrong[fewer[wrong].sum(1).argmin()]
    return judged.bag(task, i)


@torch.no_grad()
def forward_answer(model: Transformer, task: Task, bag: WrongBag) -> list[int]:
    """The ordinary forward pass, on the bag's letters in alphabetical order."""
    letters = np.repeat(np.arange(len(task.symbols)), list(bag.counts.values()))
    tokens = torch.from_numpy(np.concatenate([task.parse(bag.signals), letters]))
    with answering(model):
        return list(
            model(tokens[None].to(model.encoder.embed.weight.device)).argmax(-1)[0].tolist()
        )


def bag_answer(
    model: Transformer, task: Task, signals: Ids, counts: Mapping[str, int]
) -> list[int]:
    if problem := order_problem(model):
        raise UserError(f"a bag has no one answer: {problem}")
    if unknown := [letter for letter in counts if letter not in list(task.symbols)]:
        raise UserError(f"unknown letter {quoted(unknown[0])} among the counts")
    times = [number("a count", str(counts.get(x, 0)), int, 0, LONGEST_CLAIM) for x in task.symbols]
    if len(signals) != task.signals or not any(times):
        raise UserError(f"a bag has {task.signals} signal(s), and at least one letter after them")
    answers, _ = BagModel(model).answers(torch.from_numpy(signals[None]), torch.tensor([times]))
    return list(answers[0].tolist())
