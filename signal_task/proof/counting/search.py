"""Looking for a wrong bag among those too long to list, and answering one."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn

from signal_task.config import Config
from signal_task.config.seeds import stream
from signal_task.config.settings import LONGEST_CLAIM
from signal_task.config.values import number
from signal_task.errors import UserError, quoted
from signal_task.proof.checks import Unsupported
from signal_task.proof.counting.bags import BagModel, bagged
from signal_task.proof.counting.listing import Judged, affordable, judge, lopsided
from signal_task.results.proofs import WrongBag
from signal_task.shares import Progress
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
        judged = judge(model, task, signals, lopsided(rng, size, len(task.symbols), int(length)))
        if judged.margin.min() < -CLEARLY:
            return _shrunk(model, task, judged, int(judged.margin.argmin()))
    return None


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


def bag_answer(
    model: nn.Module, task: Task, config: Config, signals: Ids, counts: Mapping[str, int]
) -> list[int]:
    try:
        on_bags = bagged(model, task, config)
    except Unsupported as problem:
        raise UserError(f"a bag has no one answer: {problem}") from None
    if unknown := [letter for letter in counts if letter not in list(task.symbols)]:
        raise UserError(f"unknown letter {quoted(unknown[0])} among the counts")
    times = [number("a count", str(counts.get(x, 0)), int, 0, LONGEST_CLAIM) for x in task.symbols]
    if len(signals) != task.signals or not any(times):
        raise UserError(f"a bag has {task.signals} signal(s), and at least one letter after them")
    answers, _ = on_bags.answers(torch.from_numpy(signals[None]), torch.tensor([times]))
    return list(answers[0].tolist())
