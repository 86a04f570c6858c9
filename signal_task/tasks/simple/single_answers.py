"""Tasks with one answer that is no count."""

from typing import Any

import numpy as np
from numpy.random import Generator

from signal_task.config import Config
from signal_task.tasks.contract import Task
from signal_task.tasks.simple.recipes import FOUR_HEADS, WITH_POSITIONS
from signal_task.tasks.text import Ids, numbers
from signal_task.tasks.typed import TypedLetters


class Parity(Task):
    """Is the number of Bs odd? `ABBB` gives 1."""

    name = "parity"
    order_matters = False
    classes = 2

    def default_settings(self) -> dict[str, Any]:
        """At the usual rate, most seeds fall back to guessing."""
        return FOUR_HEADS | {"batchsize": 64, "balanced": 0.5, "lr": 0.002}

    def label(self, tokens: Ids) -> Ids:
        return (tokens == 1).sum(1, keepdims=True) % 2

    def label_bags(self, signals: Ids, counts: Ids) -> Ids:
        return counts[:, 1:2] % 2


class FirstEqualsLast(Task):
    """Is the first symbol the same as the last? `ABCA` gives 1."""

    name = "first_equals_last"
    classes = 2

    def default_settings(self) -> dict[str, Any]:
        return WITH_POSITIONS | {"steps": 1000, "balanced": 0.5, "lr": 0.003}

    def label(self, tokens: Ids) -> Ids:
        return (tokens[:, :1] == tokens[:, -1:]).astype(np.int64)

    def sample_balanced(self, rng: Generator, size: int, length: int) -> Ids:
        """Yes and no equally often."""
        tokens, symbols = self.sample(rng, size, length), len(self.symbols)
        shift = rng.integers(1, symbols, size) * rng.integers(2, size=size)
        tokens[:, -1] = (tokens[:, 0] + shift) % symbols
        return tokens


class ModularAddition(Task):
    """What is the sum of two numbers, modulo `vocab_size`? With 31, `20 15` gives 4."""

    name = "modular_addition"
    order_matters = False
    lengths = (2,)
    _has_shares_to_skew = False  # Every sum is equally likely already.

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.symbols, self.classes = numbers(config.vocab_size), config.vocab_size
        self.typing = TypedLetters([self.symbols])
        self.question = f"What is the sum of two numbers, modulo {self.classes}?"

    def default_settings(self) -> dict[str, Any]:
        return FOUR_HEADS | {"steps": 1500, "batchsize": 128, "lr": 0.003}

    def label(self, tokens: Ids) -> Ids:
        return tokens.sum(1, keepdims=True) % self.classes
