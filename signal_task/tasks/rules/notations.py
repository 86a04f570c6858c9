"""How a machine's inputs are typed and its answers read. The model never sees any of this."""

from collections.abc import Sequence
from dataclasses import dataclass

from signal_task.errors import UserError, quoted
from signal_task.tasks.text import Ids
from signal_task.tasks.typed import TypedLetters, TypedSymbols, padded, typed_numbers, without_zeros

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

    def typing(self, alphabets: Alphabets) -> TypedSymbols:
        if len(alphabets) == 1:
            return TypedSymbols(alphabets)
        if set(self.separator) <= {x for each in alphabets for symbol in each for x in symbol}:
            raise UserError(
                f"{quoted(self.separator)} separates the inputs, so it needs a character that no "
                "symbol has"
            )
        return TypedSymbols(alphabets, self.separator)

    def turned(self, symbols: Ids) -> Ids:
        """Converts (..., length) from the order of typing to the order of reading, or back."""
        return symbols

    def answer(self, outputs: list[str], last: str, between: str) -> str:
        """`last` is what `finish` gave, if anything."""
        shown = between.join(filter(None, outputs[-1:] if self.last_only else outputs))
        return (between or " ").join(filter(None, [shown, last]))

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

    def typing(self, alphabets: Alphabets) -> TypedSymbols:
        digits = [str(digit) for digit in DIGITS[: len(alphabets[0])]]
        if any(list(alphabet) != digits for alphabet in alphabets):
            raise UserError("with Numbers, each input is DIGITS, or the same range(base) up to 10")
        if len(alphabets) > 1 and (not self.separator or any(map(str.isdigit, self.separator))):
            raise UserError(f"numbers need a separator with no digit, not {quoted(self.separator)}")
        return typed_numbers(len(alphabets), len(digits), self.separator)

    def turned(self, symbols: Ids) -> Ids:
        return symbols[..., ::-1] if self.units_first else symbols

    def answer(self, outputs: list[str], last: str, between: str) -> str:
        """What is left over at the high end, such as a borrow, is worth a power of the base. So
        the zeros stay, which show that power."""
        if self.last_only:
            return super().answer(outputs, last, between)
        number = super().answer(outputs[::-1] if self.units_first else outputs, "", between)
        if number.startswith("0") and not between and not (last and self.units_first):
            number = without_zeros(number)
        return super().answer([number], last, between)

    def standard(self, inputs: Ids, length: int) -> Ids:
        return self.turned(padded(self.turned(inputs), length))


class Letters(Symbols):
    """One input of our own capitals, which may be typed in their short forms."""

    def typing(self, alphabets: Alphabets) -> TypedSymbols:
        return TypedLetters(alphabets)


class Verdict(Symbols):
    """An automaton's outputs are its states, and its answer is what it says at the end."""

    @property
    def explanation(self) -> str:
        return "It writes the state after each symbol, and then whether the machine accepts."

    def answer(self, outputs: list[str], last: str, between: str) -> str:
        return last


class Joined(Symbols):
    """The answer is all the outputs as one text, as JFLAP gives it for Mealy and Moore."""

    def answer(self, outputs: list[str], last: str, between: str) -> str:
        return "".join([*outputs, last])
