"""Tasks with one answer for each position."""

from typing import Any

import numpy as np
from numpy.random import Generator

from signal_task.config import Config
from signal_task.tasks.contract import Task
from signal_task.tasks.simple.recipes import FOUR_HEADS, WITH_POSITIONS
from signal_task.tasks.text import Ids

LOOKS_AHEAD = {"causal": False}  # Their answers depend on later tokens, so `compare` allows that.


class Histogram(Task):
    """How often does each position's symbol occur? `ABBAC` gives 2, 2, 2, 2, 1."""

    name = "histogram"
    per_position = True
    order_matters = False

    def default_settings(self) -> dict[str, Any]:
        return FOUR_HEADS | LOOKS_AHEAD | {"steps": 7800, "batchsize": 32, "val_every": 600}

    def label(self, tokens: Ids) -> Ids:
        rows = tokens + len(self.symbols) * np.arange(len(tokens))[:, None]
        _, kind, times = np.unique(rows, return_inverse=True, return_counts=True)
        return times[kind].reshape(tokens.shape)

    def sample(self, rng: Generator, size: int, length: int) -> Ids:
        """As Behrens et al. draw them, since uniform symbols would hardly ever repeat: while
        n > 1 positions are left, a new symbol takes 1 to n − 1 of them."""
        starts, filled = np.zeros((size, length + 1), np.int64), np.zeros(size, np.int64)
        while (filled < length - 1).any():
            taken = rng.integers(1, np.maximum(length - filled, 2))
            filled = np.where(filled < length - 1, filled + taken, filled)
            starts[np.arange(size), filled] = 1
        group = starts[:, :length].cumsum(1) % len(self.symbols)  # a small alphabet is used again
        # Each input shuffles the whole alphabet, so only a few can do so at once.
        alphabet, rows = np.arange(len(self.symbols)), max(1, 2**20 // len(self.symbols))
        symbols = np.empty((size, min(length, len(alphabet))), np.int64)
        for some in np.split(symbols, range(rows, size, rows)):
            some[:] = rng.permuted(np.tile(alphabet, (len(some), 1)), axis=1)[:, :length]
        return rng.permuted(np.take_along_axis(symbols, group, 1), axis=1)


class _Rewrite(Task):
    """The answers are symbols too."""

    per_position = True

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.classes = len(self.symbols)
        self.class_names = self.symbols


class Reverse(_Rewrite):
    """`ABBC` gives C, B, B, A."""

    name = "reverse"

    def default_settings(self) -> dict[str, Any]:
        return WITH_POSITIONS | LOOKS_AHEAD | {"steps": 1000}

    def label(self, tokens: Ids) -> Ids:
        return tokens[:, ::-1]


class Sort(_Rewrite):
    """`CABA` gives A, A, B, C."""

    name = "sort"

    def default_settings(self) -> dict[str, Any]:
        return WITH_POSITIONS | LOOKS_AHEAD | {"num_enc_layers": 2, "steps": 1500}

    def label(self, tokens: Ids) -> Ids:
        return np.sort(tokens, axis=1)
