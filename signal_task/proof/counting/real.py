"""The real thing: the ordinary float32 forward pass and the task's own `label`, on real inputs."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import torch

from signal_task.analysis.batching import answers
from signal_task.config.seeds import stream
from signal_task.labels import missed
from signal_task.nn.model import Transformer
from signal_task.proof.counting.listing import assumption, contradiction, lopsided_inputs
from signal_task.results.proofs import WrongBag
from signal_task.tasks import Ids, Task

SHORT_STRINGS = 20_000  # every string of a length is tried, while there are no more than these
LENGTHS = (12, 30, 65, 130, 300, 1100, 4200)
LONGEST_RUN = 30_000  # the forward pass takes the square of this in time
LONGEST_LABELLED = 2_000_000


def real_inputs(task: Task, longest: float) -> Iterator[Ids]:
    """Every short string, then long, lopsided, shuffled ones."""
    symbols, length, rng = len(task.symbols), 1, stream(0, "proof", 2)
    while length <= longest and symbols ** (task.signals + length) <= SHORT_STRINGS:
        yield np.array([*product(range(symbols), repeat=task.signals + length)])
        length += 1
    for n in sorted({int(min(n, longest)) for n in (length, *LENGTHS)}):
        yield lopsided_inputs(task, rng, 6 + 20_000 // (n + 10), n)


def first_wrong(model: Transformer, task: Task, tokens: Ids) -> Ids | None:
    said = answers(model, torch.from_numpy(tokens)).numpy()
    return next(iter(tokens[missed(said, task.answer_kind.labels(tokens))]), None)


def bag_of(task: Task, tokens: Ids) -> WrongBag:
    counts = np.bincount(tokens[task.signals :], minlength=len(task.symbols)).tolist()
    return WrongBag(
        task.format(tokens[: task.signals]), dict(zip(task.symbols, counts, strict=True)), [], []
    )


def confirmed(model: Transformer, task: Task, bag: WrongBag) -> WrongBag | None:
    """The bag in alphabetical order, with the truth from `label` and the answer from the forward
    pass, each as far as it can be run. None unless it is then known to be wrong."""
    if bag.length > LONGEST_LABELLED:
        return None if assumption(task) else bag
    letters = np.repeat(np.arange(len(task.symbols)), list(bag.counts.values()))
    tokens = np.concatenate([task.parse(bag.signals), letters])[None]
    truth = task.answer_kind.labels(tokens)[0].tolist()
    if bag.truth and truth != bag.truth:
        raise contradiction(task, bag.length)
    if bag.length <= LONGEST_RUN:
        bag = replace(bag, prediction=answers(model, torch.from_numpy(tokens))[0].tolist())
    return replace(bag, truth=truth) if missed(np.array(bag.prediction), np.array(truth)) else None
