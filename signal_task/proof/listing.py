"""Listing bags, labelling them, and judging a model on them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from signal_task.analysis.batching import thread_pool
from signal_task.config.seeds import stream
from signal_task.errors import UserError
from signal_task.proof.bags import BagModel
from signal_task.results import WrongBag
from signal_task.tasks import Ids, Task
from signal_task.tasks.checks import draw

BLOCK_VALUES = 400_000  # counts listed at once
PLAIN_COST = 4 * 32 * 200  # of one bag for long.yaml, in the units of `affordable`


def task_problem(task: Task) -> str | None:
    """Why bags cannot stand for the task's inputs. A declaration that is false is an error."""
    if not (task.declares("label_bags") or task.declares("counted")):
        return f"the {task.name} task does not declare that its labels depend only on the bag"
    if not task.enumerable or task.overrides("enumerate") or task.fixed_length:
        return f"the {task.name} task does not take every string of letters as an input"
    rng = stream(0, "proof")
    for length in (1, 2, 3, task.max_len, 200):
        tokens = draw(task, task.sample_balanced, rng, 3 + 2000 // length, length)
        signals, letters = np.split(tokens, [task.signals], 1)
        counts = np.stack([np.bincount(row, minlength=len(task.symbols)) for row in letters])
        declared = [labels_of(task, signals, counts)]
        if task.declares("counted"):
            declared.append(Task.label_bags(task, signals, counts))
        if not all(np.array_equal(labels, task.labels(tokens)) for labels in declared):
            raise UserError(f"the {task.name} task's label contradicts its label_bags or counted")
    return None


def labels_of(task: Task, signals: Ids, counts: Ids) -> Ids:
    return np.asarray(task.label_bags(signals, counts), np.int64).reshape(len(counts), -1)


def number_of_bags(task: Task, shortest: int, longest: int) -> int:
    symbols = len(task.symbols)
    fronts: int = symbols**task.signals
    return fronts * (_shorter(longest + 1, symbols) - _shorter(shortest, symbols))


def affordable(model: BagModel, bags: int) -> int:
    """So many bags for a small model, and fewer for one on which each takes longer."""
    encoder, kinds = model.model.encoder, model.model.marked + model.symbols
    weights = sum(weight.numel() for weight in encoder.layers.parameters())
    hidden, layers = encoder.embed.embedding_dim, len(encoder.layers)
    cost = kinds * (weights + (layers + 1) * hidden * (kinds + 28))
    return min(bags, bags * 2 * PLAIN_COST // cost)


def every_bag(task: Task, shortest: int, longest: int) -> Iterator[tuple[Ids, Ids]]:
    """Blocks of signals (bags, signals) and counts (bags, symbols), the shortest bags first."""
    symbols, total = len(task.symbols), number_of_bags(task, shortest, longest)
    fronts, size = symbols**task.signals, max(1, BLOCK_VALUES // symbols)
    # tables[k][m] is how many bags of k + 1 letters are shorter than m.
    tables = [np.arange(longest + 1)]
    for _ in range(symbols - 1):
        tables.append(tables[-1].cumsum())
    for start in range(0, total, size):
        rank, front = np.divmod(np.arange(start, min(start + size, total)), fronts)
        rank += tables[-1][shortest]
        totals: list[Ids] = []  # of all the letters, of all but the first, and so on
        for table in reversed(tables):
            totals.append(np.searchsorted(table, rank, "right") - 1)
            rank -= table[totals[-1]]
        signals = front[:, None] // symbols ** np.arange(task.signals)[::-1] % symbols
        yield signals, np.stack(totals, 1) - np.stack([*totals[1:], 0 * rank], 1)


def _shorter(length: int, symbols: int) -> int:
    return math.comb(length + symbols - 1, symbols)


@dataclass(frozen=True)
class Judged:
    signals: Ids
    counts: Ids
    prediction: Ids
    truth: Ids
    margin: np.ndarray  # (bags,): how far the answer is from changing; negative if it is wrong

    @property
    def wrong(self) -> np.ndarray:
        return (self.prediction != self.truth).any(1)

    def bag(self, task: Task, i: int) -> WrongBag:
        counts = dict(zip(task.symbols, self.counts[i].tolist(), strict=True))
        prediction, truth = self.prediction[i].tolist(), self.truth[i].tolist()
        return WrongBag(task.format(self.signals[i]), counts, prediction, truth)


def judge(model: BagModel, task: Task, signals: Ids, counts: Ids) -> Judged:
    batches = (torch.tensor(x).split(model.batch) for x in (signals, counts))
    with thread_pool() as pool:
        parts = zip(*pool.map(torch.inference_mode()(model.answers), *batches), strict=True)
    prediction, distance = (torch.cat(part).numpy() for part in parts)
    truth = labels_of(task, signals, counts)
    margin = np.where((prediction == truth).all(1), distance, -distance)
    return Judged(signals, counts, prediction, truth, np.nan_to_num(margin))
