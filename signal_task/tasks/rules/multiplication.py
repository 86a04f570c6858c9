"""Long multiplication, with the working written out on a grid.

For numbers of n digits the grid is w = 2n cells wide. The model reads the first number, units
first, in columns 1 to w and in no row; `×` in column w + 1; the second number, highest digit
first, in rows 1 to n and in no column; and row 0, which is all zeros. Each row starts with a mark
in column 0. The model writes rows 1 to n, where row j is 10 × row (j − 1) + a × b_j.
"""

from typing import Any

import numpy as np
from numpy.random import Generator

from signal_task.config import Config
from signal_task.errors import UserError
from signal_task.labels import ABSENT
from signal_task.tasks.lessons import Lesson, multiplication_lesson
from signal_task.tasks.rules.recipes import multiplication_recipe
from signal_task.tasks.rules.windows import WindowTask, every_combination
from signal_task.tasks.sources import Sampler
from signal_task.tasks.text import Ids
from signal_task.tasks.typed import padded, typed_numbers, without_zeros

MAX_DIGITS = 50


class Multiplication(WindowTask):
    """Multiply two numbers. `957*68` gives 65076.

    A cell holds a digit and the carry that goes with it, as one token from 0 to 99. It is the
    carry of the cell before, plus the digit above that cell, plus one product of two digits.
    """

    name, unit, nouns, separated = "multiplication", "digits", ("products", "cell"), False
    uses = ()
    options = {"base": 10}  # noqa: RUF012
    slots = {  # noqa: RUF012
        "the cell above the one before": (-1, 0),
        "the first number's digit": (None, 1),
        "the second number's digit": (0, None),
    }

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.base = base = self.options["base"]
        if not 2 <= base <= 10:
            raise UserError(f"option base must be from 2 to 10, not {base}")
        if self.max_len > MAX_DIGITS:
            raise UserError(f"multiplication takes numbers of up to {MAX_DIGITS} digits")
        if base != 10:
            self.question = f"Multiply two numbers that are written in base {base}."
        self.typing = typed_numbers(2, base, "*", "×", "x", "X")
        # The cells come first, so that a cell's token is its value.
        self.choices = self.first_a = base**2
        self.first_b, self.times = self.first_a + base, self.first_a + 2 * base
        self.mark = self.times + 1
        digits = range(base)
        cells = [f"{carry}{digit}" for carry in digits for digit in digits]
        self.symbols = [*cells, *(f"a{x}" for x in digits), *(f"b{x}" for x in digits), "×", "|"]

    def default_settings(self) -> dict[str, Any]:
        return multiplication_recipe(self.base)

    def rule_as_data(self) -> dict[str, Any]:
        return {"kind": "multiplication", "base": self.base}

    @property
    def lesson(self) -> Lesson:
        return multiplication_lesson(self.max_len, self.base)

    def prompt_size(self, length: int) -> int:
        return 2 * length + 1 + length + (1 + 2 * length) + 1  # It ends with the mark of row 1.

    def longest_answer(self, length: int) -> int:
        return length * (2 * length + 1) - 1

    def prompts(self, columns: Ids) -> Ids:
        return self._prompts(*np.divmod(columns, self.base))

    def answers(self, prompts: Ids) -> Ids:
        a, b, above = self._parts(prompts)
        width = a.shape[1]
        grid = np.full((len(prompts), b.shape[1], 1 + width), self.mark)
        for row in range(b.shape[1]):
            carry = digit = np.zeros(len(prompts), np.int64)
            for column in range(width):
                grid[:, row, 1 + column] = cell = carry + digit + a[:, column] * b[:, row]
                carry, digit = cell // self.base, above[:, column] % self.base
            above = grid[:, row, 1:]
        return grid.reshape(len(prompts), -1)[:, 1:]

    def position_ids(self, tokens: Ids) -> Ids:
        length = self.answer_kind.length(tokens.shape[1])
        a = [(ABSENT, column) for column in range(1, 2 * length + 2)]
        b = [(row, ABSENT) for row in range(1, length + 1)]
        grid = every_combination(range(length + 1), range(2 * length + 1)).T
        return np.vstack([a, b, grid[:-1]])

    def windows(self) -> Ids:
        """Two kinds of window are left out, as no product has them; docs/arithmetic.md says
        why. A carry is never more than b_j. And the last cell of a row has no carry, and a 0
        above it."""
        base, digits, cells = self.base, range(self.base), range(self.base**2)
        a, b = every_combination(digits, digits)
        first = [self.mark, self.mark, self.first_a + a, self.first_b + b, a * b]
        before, above, a, b = every_combination(cells, cells, digits, digits)
        cell = before // base + above % base + a * b
        inner = np.column_stack([before, above, self.first_a + a, self.first_b + b, cell])
        inner = inner[before // base <= b]
        before, b = every_combination(digits, digits)
        last = [before, 0, self.times, self.first_b + b, self.mark]
        edges = [np.column_stack(np.broadcast_arrays(*edge)) for edge in (first, last)]
        return np.vstack([*edges, inner])

    def sample_balanced(self, rng: Generator, size: int, length: int) -> Ids:
        """Draws numbers with many nines, which give the highest cells, and with runs of zeros."""
        return self._prompts(*self._skewed(rng, (2, size, length), zeros=0.5))

    @property
    def training_samplers(self) -> tuple[Sampler, Sampler]:
        return self._sample_with_row_0, self.sample

    def _sample_with_row_0(self, rng: Generator, size: int, length: int) -> Ids:
        """Real products seldom have a high cell above another. These prompts start from random
        cells in row 0, which no user can type, and follow the same rule from there."""
        a, b = self._skewed(rng, (2, size, length))
        carries = rng.integers(self.base, size=(size, 2 * length))
        return self._prompts(a, b, self.base * carries + self._skewed(rng, carries.shape))

    def _skewed(self, rng: Generator, shape: tuple[int, ...], zeros: float = 0) -> Ids:
        """Each number has its own share of the highest digit, and perhaps of zeros."""
        highest, zero = rng.random((2, *shape)) < rng.random((2, *shape[:-1], 1))
        digits = np.where(highest, self.base - 1, rng.integers(self.base, size=shape))
        return np.where(zero & (rng.random((*shape[:-1], 1)) < zeros), 0, digits)

    def standard_rows(self, rows: Ids) -> Ids:
        a, b = padded(self._numbers(self.answer_kind.inputs(rows)), self.max_len)
        return np.hstack([a, b])

    def parse(self, text: str) -> Ids:
        numbers = self.typing.read(text)
        if numbers.shape[1] > MAX_DIGITS:
            raise UserError(
                f"multiplication takes numbers of up to {MAX_DIGITS} digits, "
                f"not {numbers.shape[1]:,}"
            )
        return self._prompts(*numbers[:, None])[0]

    def format(self, tokens: Ids) -> str:
        return self.typing.write(self._numbers(tokens[None])[:, 0])

    def format_answer(self, answer: Ids) -> str:
        """The digits of the last row. A model may also write a token that is no cell: ?."""
        last_row = answer[::-1][: 2 * self._answer_length(answer)]
        digits = (str(cell % self.base) if cell < self.first_a else "?" for cell in last_row)
        return without_zeros("".join(digits))

    def format_working(self, prompt: Ids, answer: Ids) -> str:
        """The units are on the right, as on paper."""
        a, b, _ = (part[0] for part in self._parts(prompt[None]))
        grid = np.concatenate([[self.mark], answer]).reshape(len(b), -1)[:, :0:-1]
        lines = ["     " + " ".join(f"{digit:2}" for digit in a[::-1])]
        for digit, row in zip(b, grid, strict=True):
            lines.append(f"× {digit}  " + " ".join(self.symbols[cell].rjust(2) for cell in row))
        legend = "Each cell is a carry and a digit. The digits of the last row are the product."
        return "\n".join([*lines, legend])

    def _answer_length(self, answer: Ids) -> int:
        return next(n for n in range(1, len(answer) + 1) if self.longest_answer(n) >= len(answer))

    def _prompts(self, a: Ids, b: Ids, row_0: Ids | None = None) -> Ids:
        """From the digits (batch, length) of each number, the highest first."""
        a = padded(a, 2 * a.shape[1])[:, ::-1]
        times, mark = (np.full((len(a), 1), token) for token in (self.times, self.mark))
        row_0 = np.zeros_like(a) if row_0 is None else row_0
        return np.hstack([self.first_a + a, times, self.first_b + b, mark, row_0, mark])

    def _parts(self, prompts: Ids) -> tuple[Ids, Ids, Ids]:
        """The digits of each number as the model reads them, and the cells of row 0."""
        n = self.answer_kind.input_length(prompts.shape[1])
        a, b = prompts[:, : 2 * n], prompts[:, 2 * n + 1 : 3 * n + 1]
        return a - self.first_a, b - self.first_b, prompts[:, 3 * n + 2 : -1]

    def _numbers(self, prompts: Ids) -> Ids:
        """(2, batch, length), the highest digit first."""
        a, b, _ = self._parts(prompts)
        return np.stack([a[:, : b.shape[1]][:, ::-1], b])
