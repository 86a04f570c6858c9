"""Listing bags, labelling them, and judging a model on them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.random import Generator

from signal_task.analysis.batching import thread_pool
from signal_task.config.seeds import stream
from signal_task.labels import missed
from signal_task.proof.checks import Unsupported
from signal_task.proof.counting.bags import BagModel
from signal_task.registry import built_in
from signal_task.results.proofs import WrongBag
from signal_task.tasks import Ids, Task
from signal_task.tasks.contract import declares

BLOCK_VALUES = 400_000  # counts listed at once
MAX_SYMBOLS = 128  # one bag costs their square, and there are very many
PLAIN_COST = 4 * 32 * 200  # of one bag for long.yaml, in the units of `affordable`


def check_declaration(task: Task, lengths: Iterable[int] = ()) -> None:
    """Checks that bags can stand for the task's inputs, as far as samples of these lengths show."""
    if not (declares(task, "label_bags") or declares(task, "counted")):
        raise Unsupported(
            f"the {task.name} task does not declare that its labels depend only on the bag"
        )
    if task.source.count(1) is None or task.answer_kind.fixed_length:
        raise Unsupported(f"the {task.name} task does not take every string of letters as an input")
    if len(task.symbols) > MAX_SYMBOLS:
        raise Unsupported(f"bags are limited to {MAX_SYMBOLS} symbols, not {len(task.symbols):,}")
    rng = stream(0, "proof")
    for length in (1, 2, 3, task.max_len, *lengths):
        tokens = lopsided_inputs(task, rng, 6 + 20_000 // (length + 10), length)
        signals, letters = np.split(tokens, [task.signals], 1)
        counts = np.stack([np.bincount(row, minlength=len(task.symbols)) for row in letters])
        declared = [labels_of(task, signals, counts)]
        if declares(task, "counted"):
            declared.append(_sums_of_counts(task, signals, counts))
        if not all(np.array_equal(labels, task.answer_kind.labels(tokens)) for labels in declared):
            raise contradiction(task, length)


def assumption(task: Task) -> str | None:
    """What a verdict takes on trust, if the task is not ours."""
    if built_in(task):
        return None
    return (
        f"the {task.name} task's label agrees with its label_bags or counted on every input. "
        "That is its author's declaration, and was only sampled"
    )


def contradiction(task: Task, length: int) -> Unsupported:
    return Unsupported(
        f"at length {length:,}, the {task.name} task's label contradicts its label_bags or counted"
    )


def lopsided_inputs(task: Task, rng: Generator, size: int, length: int) -> Ids:
    """Real inputs, shuffled. The first few are one symbol throughout."""
    symbols = np.arange(len(task.symbols))
    letters = [np.repeat(symbols, row) for row in lopsided(rng, size, len(symbols), length)]
    signals = rng.integers(len(symbols), size=(size, task.signals))
    tokens = np.hstack([signals, rng.permuted(letters, axis=1)])
    tokens[: min(size // 2, len(symbols))] = symbols[: size // 2, None]
    return tokens


def lopsided(rng: Generator, size: int, symbols: int, length: int) -> Ids:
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


def labels_of(task: Any, signals: Ids, counts: Ids) -> Ids:
    """`task` declares `label_bags`, or else `counted`."""
    if not declares(task, "label_bags"):
        return _sums_of_counts(task, signals, counts)
    return np.asarray(task.label_bags(signals, counts), np.int64).reshape(len(counts), -1)


def counted(task: Any, signals: Ids) -> Ids:
    """(batch, outputs, symbols) holds 1 for each symbol that an output counts, else 0."""
    return np.asarray(task.counted(signals))


def _sums_of_counts(task: Task, signals: Ids, counts: Ids) -> Ids:
    return np.einsum("bos,bs->bo", counted(task, signals), counts).astype(np.int64)


def number_of_bags(task: Task, shortest: int, longest: int) -> int:
    symbols = len(task.symbols)
    fronts: int = symbols**task.signals
    return fronts * (_shorter(longest + 1, symbols) - _shorter(shortest, symbols))


def affordable(model: BagModel, bags: int) -> int:
    """Gives the full budget of bags to a small model, and less to one on which each bag takes
    longer."""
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
        return missed(self.prediction, self.truth)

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
    margin = np.where(missed(prediction, truth), -distance, distance)
    return Judged(signals, counts, prediction, truth, np.nan_to_num(margin, posinf=0, neginf=0))
