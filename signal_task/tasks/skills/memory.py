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
from signal_task.tasks.skills.base import LateSkill, Skill, distinct
from signal_task.tasks.sources import NoSuchInputs
from signal_task.tasks.text import BLANK, Ids, alphabet
from signal_task.tasks.typed import TypedLetters


class FlipFlop(Skill):
    """Each order is followed by a bit: w writes it, i is to be ignored, and after r comes the bit
    that was last written. At each r, say that bit. `w1i0i0r` gives 1.

    This is the flip-flop language of Liu et al. (2023). Beyond the trained lengths it is sparse.
    """

    name, symbols, classes, per_position, shortest = "flip_flop", "01wri", 2, True, 3
    skill = "hold the last bit written, through a distraction."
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

    def exam(self, rng: Generator, size: int, length: int) -> tuple[Ids, Ids]:
        """Only the last read counts. The two writes before it differ, and each input has a twin in
        which they are swapped. So a model that cannot tell which came later gets half of them."""
        if (pairs := (length + 1) // 2) < 5:
            raise NoSuchInputs("the exam of flip_flop needs a length of 9 or more")
        rows = self.sample(rng, (size + 1) // 2, length).repeat(2, 0)
        for twins in np.split(rows, len(rows) // 2):
            orders = twins[:, : 2 * pairs - 2 : 2]  # all but the last read
            # Two writes are added, as a sparse row may have only its first. An i follows them.
            orders[:, 1 + rng.choice(pairs - 3, 2, replace=False)] = self.WRITE
            orders[:, -1] = self.IGNORE
            last_two = np.flatnonzero(orders[0] == self.WRITE)[-2:]
            orders[:, last_two[0] :] = self.IGNORE  # A read would be followed by the answer.
            orders[:, last_two] = self.WRITE
            twins[:, 2 * last_two + 1] = [[0, 1], [1, 0]]
        labels = self.label(rows)
        reads = labels[:, :-1] != IGNORED
        rows[:, 1:][reads] = labels[:, :-1][reads]
        labels[:, : 2 * pairs - 2] = IGNORED
        return rows, labels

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
    skill = "copy a few letters in their order, and skip the blanks."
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

    def shortcuts(self, rows: Ids) -> list[Ids]:
        """The letters with no regard to their order: the commonest each time, or all, sorted."""
        inputs = self.answer_kind.inputs(rows)
        letters = np.sort(self.label(inputs), 1)
        times = (letters[:, :, None] == letters[:, None]).sum(2)
        commonest = np.take_along_axis(letters, times.argmax(1)[:, None], 1)
        return [commonest, np.hstack([inputs, letters])]

    def parse(self, text: str) -> Ids:
        tokens, blank, count = super().parse(text), len(self.symbols) - 2, self.options["letters"]
        marks = np.flatnonzero(tokens > blank).tolist()
        if (tokens < blank).sum() != count or marks != [len(tokens) - 1]:
            raise UserError(f"an input is {count} letters among blanks, then |; not {quoted(text)}")
        return tokens


class FirstToken(LateSkill):
    """At each later position, is this letter the same as the first? `BABB` gives no, yes, yes."""

    name, classes, class_names, shortest = "first_token", 2, ("no", "yes"), 2
    skill = "hold on to the first token."
    recipe = {"vocab_size": 8}  # noqa: RUF012

    def sample(self, rng: Generator, size: int, length: int) -> Ids:
        """A row has two letters, equally often. With more, the commonest would be the first."""
        return np.take_along_axis(
            distinct(rng, size, 2, len(self.symbols)), rng.integers(2, size=(size, length)), 1
        )

    def label(self, tokens: Ids) -> Ids:
        return np.where(np.arange(tokens.shape[1]) > 0, tokens == tokens[:, :1], IGNORED)

    def shortcuts(self, rows: Ids) -> list[Ids]:
        """The first letter is a little more often the one that has been the commoner so far."""
        so_far = np.tril(rows[:, :, None] == rows[:, None]).sum(2)
        return [2 * so_far > np.arange(rows.shape[1]) + tie for tie in (0, 1)]
