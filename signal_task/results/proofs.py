"""Verdicts, and the inputs that refute a claim."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class WrongBag:
    signals: str
    counts: dict[str, int]  # of each letter after the signals
    prediction: list[int]
    truth: list[int]

    @property
    def length(self) -> int:
        return sum(self.counts.values())

    @property
    def text(self) -> str:
        """One of its inputs, as `--input` takes it."""
        runs = [f"{letter}*{times}" for letter, times in self.counts.items() if times]
        return " ".join([self.signals, *runs]).strip()


@dataclass(frozen=True)
class WrongAnswer:
    text: str  # as `--input` takes it
    prediction: str
    truth: str
    length: int


@dataclass(frozen=True)
class EveryInput:
    bags: int
    wrong_bags: int
    wrong_share: float  # of uniform inputs
    examples: list[WrongBag]  # the likeliest
    # For three letters: [first signal][share of the first][share of the second], True if wrong.
    triangle: np.ndarray | None = field(repr=False, compare=False)


@dataclass(frozen=True)
class Enumerated:
    up_to: int  # every bag of so many letters or fewer is right
    bags: int
    margin: float | None


@dataclass(frozen=True)
class Bounded:
    shortest: int
    up_to: int | None  # None for no end
    boxes: int
    margin: float  # of a gate's score


@dataclass(frozen=True)
class Proof:
    verdict: str  # proved, refuted, undecided or unsupported
    up_to: int | None  # the claim; None for every length
    proved_up_to: int | None = 0
    enumerated: Enumerated | None = None
    bounded: Bounded | None = None
    margin: float | None = None  # the smallest
    margin_of: str | None = None
    counterexample: WrongBag | WrongAnswer | None = None
    confirmed: bool | None = None  # whether the ordinary forward pass was run on it
    reason: str | None = None
    assumes: str | None = None  # what no test can establish, if the task is not ours
    unit: str = "letters"  # of a length
    # What the text calls the listed inputs, the part that is bounded, and the pieces of the bound.
    nouns: tuple[str, str, str] = ("bags", "gate", "boxes")
    shortest: int = 1  # the least length that the claim covers
    equals: str | None = None  # the rule that "right" refers to, if it is a table

    def __bool__(self) -> bool:
        """A proof is true only if it succeeded, so that `assert run.prove()` means what it says."""
        return self.verdict == "proved"
