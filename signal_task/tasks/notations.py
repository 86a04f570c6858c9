"""How a machine's inputs are typed and its answers read. The model never sees any of this."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from signal_task.errors import UserError, quoted
from signal_task.tasks.draws import Ids
from signal_task.tasks.numerals import padded, read_numbers, without_zeros, write_numbers
from signal_task.tasks.text import joint, parse

Alphabets = Sequence[Sequence[str]]
DIGITS = range(10)


@dataclass(frozen=True)
class Symbols:
    """Each input is typed in the order in which it is read, with `separator` between inputs.
    The answer is every output, or only the last."""

    separator: str = "|"
    last_only: bool = False

    @property
    def explanation(self) -> str:
        return "The last output is the answer." if self.last_only else ""

    def check(self, alphabets: Alphabets) -> None:
        if len(alphabets) > 1 and any(self.separator in x for each in alphabets for x in each):
            raise UserError(f"{quoted(self.separator)} separates the inputs, so no symbol has it")

    def read(self, text: str, alphabets: Alphabets) -> Ids:
        """(inputs, length): each symbol's number in its alphabet, in the order of reading."""
        typed = text.split(self.separator) if len(alphabets) > 1 else [text]
        found = [parse(x, alphabet, 0) for x, alphabet in zip(typed, alphabets, strict=False)]
        if len(typed) != len(alphabets) or len(set(map(len, found))) > 1:
            raise UserError(
                f"this machine takes {len(alphabets)} inputs of one length, with "
                f"{self.separator} between them; not {quoted(text)}"
            )
        return np.array(found, np.int64)

    def write(self, inputs: Ids, alphabets: Alphabets) -> str:
        return self.separator.join(
            joint(alphabet).join(alphabet[i] for i in numbers)
            for numbers, alphabet in zip(inputs, alphabets, strict=True)
        )

    def answer(self, outputs: list[str], between: str) -> str:
        return between.join(outputs[-1:] if self.last_only else outputs)

    def standard(self, inputs: Ids, length: int) -> Ids:
        """One form for all the inputs (..., length) that ask the same question."""
        return inputs


@dataclass(frozen=True)
class Numbers(Symbols):
    """Inputs and answers are whole numbers, typed as usual, and short ones are padded with zeros.
    The machine reads from the units up, or else from the highest digit down."""

    separator: str = ","
    units_first: bool = True

    @property
    def explanation(self) -> str:
        if not self.units_first:
            return "The model works from the highest digit down."
        return (
            "The digits are reversed, units first, because the state moves from right to left. "
            "A short number is padded with zeros, so that every column is full."
        )

    def check(self, alphabets: Alphabets) -> None:
        digits = [str(digit) for digit in DIGITS[: len(alphabets[0])]]
        if any(list(alphabet) != digits for alphabet in alphabets):
            raise UserError("with Numbers, each input is DIGITS, or the same range(base) up to 10")

    def read(self, text: str, alphabets: Alphabets) -> Ids:
        count, base = len(alphabets), len(alphabets[0])
        example = self.separator.join(["101", *["11"] * (count - 1)])
        sign = self.separator if count > 1 else ""
        return self._turned(read_numbers(text, count, sign, example, base))

    def write(self, inputs: Ids, alphabets: Alphabets) -> str:
        return write_numbers(self._turned(inputs), self.separator)

    def answer(self, outputs: list[str], between: str) -> str:
        if self.last_only:
            return outputs[-1]
        return without_zeros(between.join(outputs[::-1] if self.units_first else outputs))

    def standard(self, inputs: Ids, length: int) -> Ids:
        return self._turned(padded(self._turned(inputs), length))

    def _turned(self, digits: Ids) -> Ids:
        """Converts digits from their order on paper to the order of reading, or back."""
        return digits[..., ::-1] if self.units_first else digits
