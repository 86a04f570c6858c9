"""Addition of two whole numbers, as the model reads it: `957+68` is `0957+0068=5201`."""

from typing import Any

import numpy as np
from numpy.random import Generator

from signal_task.config import Config
from signal_task.config.parts import reads_position_ids
from signal_task.config.settings import OPTION
from signal_task.errors import UserError
from signal_task.labels import ABSENT
from signal_task.tasks.lessons import Lesson, addition_lesson
from signal_task.tasks.rules.recipes import ADDITION
from signal_task.tasks.rules.windows import WindowTask, every_combination
from signal_task.tasks.text import Ids
from signal_task.tasks.typed import padded, typed_numbers, without_zeros

PLUS, EQUALS = 10, 11


class Addition(WindowTask):
    """Add two numbers. `957+68` gives 1025.

    Both are padded to one length and one more zero, and the sum is written units first.
    """

    name = "addition"
    symbols = "0123456789+"
    unit, typing, _shows_every_token = "digits", typed_numbers(2, 10, "+"), True
    nouns, choices, sharing = ("sums", "column"), 100, 3
    slots = {  # noqa: RUF012
        "this column, first number": (1,),
        "this column, second number": (1,),
        "column before, first number": (0,),
        "column before, second number": (0,),
        "the digit just written": (0,),
    }
    options = {"coupled": True}  # noqa: RUF012 (whether digits of one significance share an id)

    def default_settings(self) -> dict[str, Any]:
        return ADDITION

    def _settings_read(self, config: Config) -> set[str]:
        unread = set() if reads_position_ids(config) else {OPTION + "coupled"}
        return super()._settings_read(config) - unread

    def rule_as_data(self) -> dict[str, Any] | None:
        return {"kind": "addition", "base": 10} if self.options["coupled"] else None

    @property
    def lesson(self) -> Lesson:
        return addition_lesson(self.max_len)

    def prompt_size(self, length: int) -> int:
        return 2 * (length + 1) + 1

    def longest_answer(self, length: int) -> int:
        return length + 1

    def prompts(self, columns: Ids) -> Ids:
        return prompts_of(*np.divmod(columns, 10))

    def windows(self) -> Ids:
        """The column before held x and y, and had a carry or none. Before the units, + and = have
        the id 0 and stand in its place."""
        a, b = every_combination(range(10), range(10))
        units = np.broadcast_arrays(EQUALS, a, b, ABSENT, PLUS, EQUALS, (a + b) % 10)
        x, y, carry, a, b = every_combination(range(10), range(10), range(2), range(10), range(10))
        carried, written = np.divmod(x + y + carry, 10)
        later = [written, a, b, x, y, written, (a + b + carried) % 10]
        return np.vstack([np.column_stack(units), np.column_stack(later)])

    def answers(self, prompts: Ids) -> Ids:
        digits = np.add(*operands(prompts))[:, ::-1].copy()
        for column in range(1, digits.shape[1]):
            digits[:, column] += digits[:, column - 1] // 10
        return digits % 10

    def position_ids(self, tokens: Ids) -> Ids | None:
        """A digit's significance, from 1 for the units. `+` and `=` have 0."""
        if not self.options["coupled"]:
            return None
        width = int((tokens[0] == PLUS).argmax())
        if not (tokens[:, width] == PLUS).all():
            raise UserError("the sums of a batch must have one length, and each a +")
        falling = np.arange(width, -1, -1)
        return np.concatenate([falling, falling, np.arange(1, tokens.shape[1])])[: tokens.shape[1]]

    def sample(self, rng: Generator, size: int, length: int) -> Ids:
        return prompts_of(*rng.integers(10, size=(2, size, length)))

    def sample_balanced(self, rng: Generator, size: int, length: int) -> Ids:
        """Many columns add up to 9, and so pass a carry on. Others hold two zeros, where a carry
        shows as a 1."""
        a, b = rng.integers(10, size=(2, size, length))
        draws, shares = rng.random((2, size, length)), rng.random((2, size, 1))
        passes, empty = draws[0] < shares[0], draws[1] < shares[1] / 2
        return prompts_of(a * ~empty, np.where(passes, 9 - a, b) * ~empty)

    def landmarks(self, length: int) -> dict[str, Ids]:
        """The units have no column before them."""
        places = super().landmarks(length)
        for name, offset in self.slots.items():
            if offset == (0,):
                places[name][0] = ABSENT
        return places

    def standard_rows(self, rows: Ids) -> Ids:
        """`7+5` and `007+5` are one sum, so both are padded to the longest length."""
        a, b = (padded(x[:, 1:], self.max_len) for x in operands(self.answer_kind.inputs(rows)))
        return self.answer_kind.rows(prompts_of(a, b))

    def parse(self, text: str) -> Ids:
        return prompts_of(*self.typing.read(text)[:, None])[0]

    def format(self, tokens: Ids) -> str:
        return self.typing.write(np.vstack(operands(tokens[None]))[:, 1:])

    def format_answer(self, answer: Ids) -> str:
        return without_zeros(super().format_answer(answer[::-1]))


def prompts_of(a: Ids, b: Ids) -> Ids:
    """From the digits (batch, length) of each number, the highest first."""
    zero = np.zeros((len(a), 1), np.int64)
    return np.hstack([zero, a, zero + PLUS, zero, b])


def operands(prompts: Ids) -> tuple[Ids, Ids]:
    width = prompts.shape[1] // 2
    return prompts[:, :width], prompts[:, width + 1 :]
