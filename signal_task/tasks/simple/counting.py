"""Tasks whose answers are counts of letters."""

from string import ascii_uppercase
from typing import Any

import numpy as np

from signal_task.config import Config
from signal_task.errors import UserError
from signal_task.tasks.contract import Task
from signal_task.tasks.lessons import Lesson, signal_lesson
from signal_task.tasks.simple.recipes import FOUR_HEADS
from signal_task.tasks.text import BLANK, Ids


def _letters(config: Config) -> str:
    if config.vocab_size > len(ascii_uppercase):
        raise UserError(f"vocab_size must be from 2 to 26 for the {config.task} task, A to Z")
    return ascii_uppercase[: config.vocab_size]


class Signal(Task):
    """How often does each signal's letter occur after the signals? `CBB BABC` gives 1, 2, 2."""

    name, uses = "signal", ("vocab_size", "num_signals")

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.symbols, self.signals = _letters(config), config.num_signals

    @property
    def output_names(self) -> list[str]:
        return [f"signal {i + 1}" for i in range(self.signals)] if self.signals > 1 else ["count"]

    @property
    def lesson(self) -> Lesson | None:
        usual = type(self) is Signal and self.signals == 1
        return signal_lesson(self.max_len, len(self.symbols)) if usual else None

    def label(self, tokens: Ids) -> Ids:
        signals, letters = tokens[:, : self.signals], tokens[:, self.signals :]
        return (signals[:, :, None] == letters[:, None, :]).sum(-1)

    def counted(self, signals: Ids) -> Ids:
        return np.eye(len(self.symbols), dtype=np.int64)[signals]


class Counting(Task):
    """How often does each letter occur, among letters and blanks? `AB_A` gives 2, 1, 0."""

    name = "counting"
    order_matters = False

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.letters = _letters(config)
        self.symbols = self.letters + BLANK

    def default_settings(self) -> dict[str, Any]:
        """Order does not matter, and no position needs to see another."""
        return {"num_enc_layers": 0, "readout": "sum", "steps": 500, "query_std": 1}

    @property
    def output_names(self) -> list[str]:
        return list(self.letters)

    def label(self, tokens: Ids) -> Ids:
        return (np.arange(len(self.letters))[:, None] == tokens[:, None, :]).sum(-1)

    def counted(self, signals: Ids) -> Ids:
        each = np.eye(len(self.letters), len(self.symbols), dtype=np.int64)
        return np.tile(each, (len(signals), 1, 1))


class Difference(Counting):
    """The count of each letter, then the gap between those of A and B. `AB_A` gives 2, 1, 0, 1."""

    name = "difference"

    def default_settings(self) -> dict[str, Any]:
        return FOUR_HEADS

    @property
    def output_names(self) -> list[str]:
        return [*self.letters, "|A-B|"]

    def label(self, tokens: Ids) -> Ids:
        counts = super().label(tokens)
        return np.concatenate([counts, np.abs(counts[:, :1] - counts[:, 1:2])], axis=1)

    def label_bags(self, signals: Ids, counts: Ids) -> Ids:
        return np.column_stack([counts[:, :-1], np.abs(counts[:, 0] - counts[:, 1])])
