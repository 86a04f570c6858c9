"""Skills that need something from earlier in the input."""

import re
from functools import cached_property

import numpy as np
from numpy.random import Generator

from signal_task.config import Config
from signal_task.errors import UserError, quoted
from signal_task.labels import IGNORED
from signal_task.tasks.answers import LeftToRight
from signal_task.tasks.blank_slots import BlankSlotTask
from signal_task.tasks.lessons import Lesson, flip_flop_lesson
from signal_task.tasks.skills.base import Skill
from signal_task.tasks.sources import NoSuchInputs
from signal_task.tasks.text import BLANK, Ids, alphabet, numbers
from signal_task.tasks.typed import TypedLetters


class Recall(Skill):
    """Keys alternate with values. Then each key is asked, among zeros, and its value is the answer.
    With the values from 65 on, `3 70 5 99 5 0 3 0` gives 99 and 70.

    This is the multi-query associative recall of Arora et al. (2023).
    """

    name, per_position, shortest = "recall", True, 4
    _has_few_labels = True
    options = {"pairs": 0}  # noqa: RUF012 (with 0, a pair for every four positions)
    recipe = {"vocab_size": 130}  # noqa: RUF012 (It has 64 keys, which 256 positions need.)

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.symbols = self.class_names = numbers(config.vocab_size)
        self.classes, self.first_value = config.vocab_size, config.vocab_size // 2
        self.typing = TypedLetters([self.symbols])

    def pairs(self, length: int) -> int:
        wanted = self.options["pairs"] or length // 4
        if not 1 <= wanted <= min(length // 4, self.first_value - 1):
            raise NoSuchInputs(
                f"{wanted:,} pairs need a length of {4 * max(1, wanted):,} and a vocab_size of "
                f"{2 * wanted + 2:,}, or more; these are {length:,} and {self.classes:,}"
            )
        return int(wanted)

    def sample(self, rng: Generator, size: int, length: int) -> Ids:
        pairs, rows = self.pairs(length), np.zeros((size, length), np.int64)
        keys = 1 + _distinct(rng, size, pairs, self.first_value - 1)
        values = self.first_value + _distinct(rng, size, pairs, self.classes - self.first_value)
        rows[:, 0 : 2 * pairs : 2], rows[:, 1 : 2 * pairs : 2] = keys, values
        # The earliest of exponential clocks are a draw without replacement, by the clocks' rates.
        rates = np.arange(1, length // 2 - pairs + 1) ** -0.99
        gaps = (rng.exponential(size=(size, len(rates))) / rates).argsort(1)[:, :pairs]
        np.put_along_axis(rows, 2 * pairs + 2 * gaps, keys, 1)
        return rows

    def label(self, tokens: Ids) -> Ids:
        given = 2 * self.pairs(tokens.shape[1])
        keys, values = tokens[:, 0:given:2], tokens[:, 1:given:2]
        asks = tokens[:, :, None] == keys[:, None]  # (batch, n, pairs)
        counts = asks.any(2) & (np.arange(tokens.shape[1]) >= given)
        return np.where(counts, np.take_along_axis(values, asks.argmax(2), 1), IGNORED)


def _distinct(rng: Generator, rows: int, count: int, below: int) -> Ids:
    """(rows, count): numbers that differ within each row, in random order."""
    return np.array([rng.choice(below, count, replace=False) for _ in range(rows)])


class FlipFlop(Skill):
    """Each order is followed by a bit: w writes it, i is to be ignored, and after r comes the bit
    that was last written. At each r, say that bit. `w1i0i0r` gives 1.

    This is the flip-flop language of Liu et al. (2023). Beyond the trained lengths it is sparse.
    """

    name, symbols, classes, per_position, shortest = "flip_flop", "01wri", 2, True, 3
    _needs_causal = True  # The token after an r is its answer.
    WRITE, READ, IGNORE = 2, 3, 4
    USUAL, SPARSE = 0.8, 0.98  # the chances of ignoring

    @cached_property
    def answer_kind(self) -> LeftToRight:
        return LeftToRight(self)

    @cached_property
    def lesson(self) -> Lesson:
        return flip_flop_lesson(self.max_len)

    def sample(self, rng: Generator, size: int, length: int) -> Ids:
        """At an odd length, the last read has no bit after it."""
        ignore, pairs = self.SPARSE if length > self.max_len else self.USUAL, (length + 1) // 2
        chances = [(1 - ignore) / 2, (1 - ignore) / 2, ignore]
        orders = rng.choice([self.WRITE, self.READ, self.IGNORE], (size, pairs), p=chances)
        orders[:, 0], orders[:, -1] = self.WRITE, self.READ
        rows = np.dstack([orders, rng.integers(2, size=(size, pairs))]).reshape(size, -1)
        reads = self.label(rows)[:, ::2]
        rows[:, 1::2] = np.where(reads == IGNORED, rows[:, 1::2], reads)
        return rows[:, :length]

    def label(self, tokens: Ids) -> Ids:
        places = np.arange(tokens.shape[1])
        after_write = np.maximum.accumulate(places * (np.roll(tokens, 1, 1) == self.WRITE), axis=1)
        return np.where(tokens == self.READ, np.take_along_axis(tokens, after_write, 1), IGNORED)

    def parse(self, text: str) -> Ids:
        tokens = super().parse(text)
        if not re.fullmatch("w[01]([wri][01])*r[01]?", text):
            raise UserError(
                f"each of w, r and i needs a bit, w comes first and r last, as in w1i0r; "
                f"not {quoted(text)}"
            )
        reads = self.label(tokens[None])[0, :-1]
        if ((reads != IGNORED) & (reads != tokens[1:])).any():
            raise UserError(f"after each r comes the bit that was last written; not {quoted(text)}")
        return tokens


class SelectiveCopy(Skill, BlankSlotTask):
    """A few letters stand among blanks. After the mark, give them back in order. `_B__AD_C|`
    gives B, A, D, C.

    This is the selective copying of Poli et al. (2024).
    """

    name, shortest = "selective_copy", 5
    options = {"letters": 4}  # noqa: RUF012 (how many there are to copy)
    recipe = {"vocab_size": 8, "min_len": 5}  # noqa: RUF012

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.class_names = alphabet(config.vocab_size)
        self.symbols = [*self.class_names, BLANK, "|"]
        self.typing, self.shortest = TypedLetters([self.symbols]), self.options["letters"] + 1
        if self.options["letters"] < 1:
            raise UserError("option letters must be 1 or more")

    def output_length(self, length: int) -> int:
        return int(self.options["letters"])

    def sample(self, rng: Generator, size: int, length: int) -> Ids:
        blank, count = len(self.symbols) - 2, self.options["letters"]
        rows = np.full((size, length - 1), blank)
        rows[:, :count] = rng.integers(blank, size=(size, count))
        return np.pad(rng.permuted(rows, axis=1), [(0, 0), (0, 1)], constant_values=blank + 1)

    def label(self, tokens: Ids) -> Ids:
        return tokens[tokens < len(self.symbols) - 2].reshape(len(tokens), self.options["letters"])

    def parse(self, text: str) -> Ids:
        tokens, blank, count = super().parse(text), len(self.symbols) - 2, self.options["letters"]
        if (tokens < blank).sum() != count or np.flatnonzero(tokens > blank).tolist() != [
            len(tokens) - 1
        ]:
            raise UserError(f"an input is {count} letters among blanks, then |; not {quoted(text)}")
        return tokens


class FirstToken(Skill):
    """At each later position, is this letter the same as the first? `BABB` gives no, yes, yes."""

    name, per_position, classes, class_names, shortest = "first_token", True, 2, ("no", "yes"), 2
    recipe = {"vocab_size": 8}  # noqa: RUF012

    def sample(self, rng: Generator, size: int, length: int) -> Ids:
        """A row has two letters, equally often. With more, the commonest would be the first."""
        return np.take_along_axis(
            _distinct(rng, size, 2, len(self.symbols)), rng.integers(2, size=(size, length)), 1
        )

    def label(self, tokens: Ids) -> Ids:
        return np.where(np.arange(tokens.shape[1]) > 0, tokens == tokens[:, :1], IGNORED)
