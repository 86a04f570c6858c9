"""How an input is typed. Each class reads what it writes.

An input has one or more *parts*, such as the two numbers of a sum, and a part is a list of numbers
of symbols. The page gets these classes' fields, and reads by the same rules.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from string import ascii_uppercase
from typing import Any

import numpy as np

from signal_task.config.settings import MAX_LENGTH
from signal_task.errors import UserError, quoted
from signal_task.tasks.text import BLANK, Ids, joint, readings

MARKS = ",;[]()'\"‘’“”\ufeff\u200b"  # These may stand between letters.
# The wide digits and signs of East Asian keyboards, and the dashes that stand for a minus.
PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans("−–", "--")
Parts = Sequence[Sequence[int] | Ids] | Ids


@dataclass(frozen=True)
class TypedSymbols:
    """Exactly as written, since case, a space or a mark may mean something to the task's author."""

    alphabets: Sequence[Sequence[str]]  # one for each part
    separator: str = ""  # between the parts
    advice: str = field(default="", kw_only=True)  # what to do about an unknown symbol

    @cached_property
    def joints(self) -> list[str]:
        return [joint(alphabet, self.separator) for alphabet in self.alphabets]

    @cached_property
    def numbers(self) -> list[dict[str, int]]:
        return [{symbol: i for i, symbol in enumerate(alphabet)} for alphabet in self.alphabets]

    def read(self, text: str) -> Ids:
        """(parts, length)"""
        texts = text.split(self.separator) if self.separator else [text]
        parts = [self._read_part(x, i) for i, x in enumerate(texts[: len(self.alphabets)])]
        if len(texts) != len(self.alphabets) or len(set(map(len, parts))) > 1:
            raise UserError(
                f"this machine takes {len(self.alphabets)} inputs of one length, with "
                f"{self.separator} between them; not {quoted(text)}"
            )
        return np.array(parts, np.int64)

    def write(self, parts: Parts) -> str:
        return self.separator.join(
            between.join(alphabet[i] for i in part)
            for part, alphabet, between in zip(parts, self.alphabets, self.joints, strict=True)
        )

    def tiles(self, text: str) -> list[list[str]]:
        """Each part's symbols, of a text that `write` gave."""
        return [[self.alphabets[i][x] for x in part] for i, part in enumerate(self.read(text))]

    def described(self) -> dict[str, Any]:
        alphabets = [list(alphabet) for alphabet in self.alphabets]
        fields = {"alphabets": alphabets, "separator": self.separator, "joints": self.joints}
        return {"kind": "symbols"} | fields

    def _read_part(self, text: str, part: int) -> list[int]:
        between = self.joints[part]
        if between == " ":  # No symbol holds a space, so two spaces mean no more than one.
            return self._numbered(text.split(), part)
        if not (between and text):
            return self._numbered(text, part)
        pieces = (x for piece in text.split(between) for x in piece.split(between[0]))
        return self._numbered([x for piece in pieces for x in self._symbols_of(piece, part)], part)

    def _symbols_of(self, piece: str, part: int) -> Sequence[str]:
        """What stands between two marks. It may lack marks of its own, if that leaves no doubt."""
        if piece in self.numbers[part]:
            return [piece]
        if len(ways := readings(piece.split(), " ", self.alphabets[part])) > 1:
            raise UserError(f"{quoted(piece)} can be read in two ways{self._how_to_part(part)}")
        return ways[0] if ways else [piece.strip()]

    def _how_to_part(self, part: int) -> str:
        between = self.joints[part]
        named = {" ": "a space", ", ": "a comma and a space"}.get(between, repr(between))
        return f"; put {named} between symbols" if between else ""

    def _numbered(self, symbols: Sequence[str], part: int) -> list[int]:
        known = self.alphabets[part]
        for symbol in symbols:
            if symbol not in self.numbers[part]:
                noun = "letter" if all(x in ascii_uppercase + BLANK for x in known) else "symbol"
                shown = known if len(known) < 30 else [*known[:5], "…", known[-1]]
                raise UserError(
                    f"unknown {noun} {quoted(symbol)}: this model knows "
                    f"{', '.join(x if x.strip(' ,') else repr(x) for x in shown)}"
                    f"{self._how_to_part(part)}{self.advice}"
                )
        return [self.numbers[part][symbol] for symbol in symbols]


@dataclass(frozen=True)
class TypedLetters(TypedSymbols):
    """Our own capitals, or the numbers that stand for them, have short forms: `b a b c`, a pasted
    `['B'], ['A']`, or `B A*3` for `BAAA`."""

    def described(self) -> dict[str, Any]:
        return super().described() | {"kind": "letters", "marks": MARKS}

    def _read_part(self, text: str, part: int) -> list[int]:
        if BLANK in self.numbers[part]:
            text = re.sub(r"""(['"]) \1""", BLANK, text)  # The tutorial prints a blank as ' '.
        letter = rf"[^\s{re.escape(MARKS)}]"
        word = rf"(?:(?!\*\d){letter})+" if self.joints[part] else letter
        runs = [(x, int(n or 1)) for x, n in re.findall(rf"({word})(?:\*(\d{{1,18}}))?", text)]
        if sum(n for _, n in runs) > MAX_LENGTH + 64:  # There may be so many signals.
            raise UserError(f"an input has at most {MAX_LENGTH:,} letters")
        capitals = {x.lower(): x for x in self.alphabets[part]}
        numbers = self._numbered([capitals.get(x, x) for x, _ in runs], part)
        return [number for number, (_, n) in zip(numbers, runs, strict=True) for _ in range(n)]


@dataclass(frozen=True)
class TypedText(TypedSymbols):
    """A data file's text, in which every character counts, or else every word."""

    words: bool = False

    @cached_property
    def joints(self) -> list[str]:
        return [" " if self.words else ""]

    def described(self) -> dict[str, Any]:
        return super().described() | {"kind": "text"}

    def exactly(self, text: str) -> list[int]:
        try:
            return [self.numbers[0][x] for x in (text.split() if self.words else text)]
        except KeyError as error:
            symbol = quoted(error.args[0])
            raise UserError(f"unknown symbol {symbol}: it is not in the training file") from None

    def _read_part(self, text: str, part: int) -> list[int]:
        """People often type the = after a prompt. It is left out if it cannot be a symbol."""
        text = text.strip(" \t")
        last = text.split()[-1:] if self.words else text[-1:]
        if not all(symbol in self.numbers[0] for symbol in last):
            text = text.removesuffix("=").rstrip(" \t")
        return self.exactly(text)


@dataclass(frozen=True)
class TypedNumbers(TypedSymbols):
    """Whole numbers, the highest digit first. The shorter ones are padded with zeros."""

    other_signs: Sequence[str] = ()  # that may be typed for the separator

    def read(self, text: str) -> Ids:
        count, digits = len(self.alphabets), "".join(self.alphabets[0])
        typed = _plain(text).strip().removesuffix("=").strip()
        pieces = re.split(self._signs, typed) if count > 1 else [typed]
        numbers = [piece.strip() for piece in pieces]
        if strange := [x for x in "".join(numbers) if x not in digits]:
            problem = f"{quoted(strange[0])} is not one of the digits 0 to {digits[-1]}"
        elif len(numbers) != count or not all(numbers):
            problem = f"{quoted(text)} is not of that form"
        else:
            length = max(map(len, numbers))
            return np.array([[*map(int, number.zfill(length))] for number in numbers], np.int64)
        wanted = {1: "a whole number", 2: "two whole numbers"}.get(count, f"{count} whole numbers")
        example = self.separator.join(["101", *["11"] * (count - 1)])
        raise UserError(f"this task takes {wanted}, such as {example}, and {problem}")

    def write(self, parts: Parts) -> str:
        """The first number keeps its zeros if only they show the length."""
        written = ["".join(map(str, digits)) for digits in parts]
        short = [without_zeros(number) for number in written]
        if all(number.startswith("0") for number in written):
            short[0] = written[0]
        return self.separator.join(short)

    def tiles(self, text: str) -> list[list[str]]:
        return [list(part) for part in (text.split(self.separator) if self.separator else [text])]

    def described(self) -> dict[str, Any]:
        return super().described() | {"kind": "numbers", "signs": self._signs}

    @property
    def _signs(self) -> str:
        """A pattern for what parts two numbers, which JavaScript can read too."""
        signs = (_plain(sign).strip() for sign in (self.separator, *self.other_signs))
        return "|".join(re.escape(sign) or r"\s+" for sign in signs)


def typed_numbers(count: int, base: int, sign: str, *other_signs: str) -> TypedNumbers:
    return TypedNumbers(["0123456789"[:base]] * count, sign if count > 1 else "", other_signs)


def _plain(text: str) -> str:
    return re.sub("[\ufeff\u200b]", "", text).translate(PLAIN)


def without_zeros(digits: str) -> str:
    return digits.lstrip("0") or "0"


def padded(numbers: Ids, length: int) -> Ids:
    """(..., digits) with leading zeros up to `length` digits."""
    zeros = np.zeros((*numbers.shape[:-1], max(0, length - numbers.shape[-1])), np.int64)
    return np.concatenate([zeros, numbers], -1)
