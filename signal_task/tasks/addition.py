"""Addition of two whole numbers, as the model reads it: `957+68` is `0957+0068=5201`."""

import numpy as np
from numpy.random import Generator

from signal_task.errors import UserError
from signal_task.tasks.contract import Ids
from signal_task.tasks.next_token import NextTokenTask
from signal_task.tasks.numerals import padded, read_numbers, without_zeros, write_numbers

PLUS = 10


class Addition(NextTokenTask):
    """Add two numbers. `957+68` gives 1025.

    Both are padded to one length and one more zero, and the sum is written units first.
    """

    name = "addition"
    symbols = "0123456789+"
    unit = "digits"
    ends = False
    options = {"coupled": True}  # noqa: RUF012 (whether digits of one significance share an id)

    def prompt_size(self, length: int) -> int:
        return 2 * (length + 1) + 1

    def longest_answer(self, length: int) -> int:
        return length + 1

    def answer(self, prompt: Ids) -> Ids:
        return self.answers(prompt[None])[0]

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
        """Many columns add up to 9, and so pass a carry on. Others are empty, and show it."""
        a, b = rng.integers(10, size=(2, size, length))
        passes, empty = rng.random((2, size, length)) < rng.random((2, size, 1)) * [
            [[1]],
            [[0.5]],
        ]
        return prompts_of(a * ~empty, np.where(passes, 9 - a, b) * ~empty)

    def landmarks(self, length: int) -> dict[str, Ids]:
        column = np.arange(length + 1)
        first, second = length - column, 2 * length + 2 - column
        before = {"first": first + 1, "second": second + 1, "written": 2 * length + 3 + column}
        before = {name: np.where(column > 0, place, -1) for name, place in before.items()}
        return {
            "this column, first number": first,
            "this column, second number": second,
            "column before, first number": before["first"],
            "column before, second number": before["second"],
            "the digit just written": before["written"],
        }

    def standard_rows(self, rows: Ids) -> Ids:
        """`7+5` and `007+5` are one sum, so both are padded to the longest length."""
        a, b = (padded(x[:, 1:], self.max_len) for x in operands(self.answer_kind.inputs(rows)))
        return self.answer_kind.rows(prompts_of(a, b))

    def parse(self, text: str) -> Ids:
        return prompts_of(*read_numbers(text, 2, "+", "957+68")[:, None])[0]

    def format(self, tokens: Ids) -> str:
        return write_numbers(np.vstack(operands(tokens[None]))[:, 1:], "+")

    def format_answer(self, answer: Ids) -> str:
        return without_zeros(super().format_answer(answer[::-1]))


def prompts_of(a: Ids, b: Ids) -> Ids:
    """From the digits (batch, length) of each number, the highest first."""
    zero = np.zeros((len(a), 1), np.int64)
    return np.hstack([zero, a, zero + PLUS, zero, b])


def operands(prompts: Ids) -> tuple[Ids, Ids]:
    width = prompts.shape[1] // 2
    return prompts[:, :width], prompts[:, width + 1 :]
