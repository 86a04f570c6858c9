"""Verdicts, and the inputs that refute a claim."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class WrongBag:
    """Inputs that a counting model gets wrong, in any order of their letters.

    Attributes:
        signals: the first letters.
        counts: of each letter after the signals.
        prediction: the model's answers.
        truth: the right ones.
        length: the letters after the signals.
    """

    signals: str
    counts: dict[str, int]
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
    """An input that a model which writes its answer gets wrong.

    Attributes:
        text: as `--input` takes it.
        prediction: what the model writes.
        truth: what is right.
        length: of the input.
    """

    text: str
    prediction: str
    truth: str
    length: int


@dataclass(frozen=True)
class EveryInput:
    """A counting model's score on every input of one length, by way of bags.

    Attributes:
        bags: how many there are.
        wrong_bags: those with a wrong answer.
        wrong_share: of uniform inputs.
        examples: the likeliest wrong bags.
        triangle: for three letters, True where a bag is wrong. Its axes are the first signal, the
            share of the first letter and that of the second.
    """

    bags: int
    wrong_bags: int
    wrong_share: float
    examples: list[WrongBag]
    triangle: np.ndarray | None = field(repr=False, compare=False)


@dataclass(frozen=True)
class Enumerated:
    """The part of a proof that tries cases one by one.

    Attributes:
        up_to: every bag of so many letters or fewer is right.
        bags: how many were tried.
        margin: the least lead of the right answer.
    """

    up_to: int
    bags: int
    margin: float | None


@dataclass(frozen=True)
class Bounded:
    """The part of a proof that covers many lengths at once, with intervals.

    Attributes:
        shortest: the first length that it covers.
        up_to: the last, or None for no end.
        boxes: how many pieces it took.
        margin: the least, of a gate's score.
    """

    shortest: int
    up_to: int | None
    boxes: int
    margin: float


@dataclass(frozen=True)
class Proof:
    """What `Run.prove` returns. It is true only if the verdict is `proved`.

    Attributes:
        verdict: proved, refuted, undecided or unsupported.
        up_to: the longest length of the claim, or None for every length.
        proved_up_to: how far the claim is known to hold, in the same way.
        enumerated: the cases that were tried one by one.
        bounded: those that were covered by intervals.
        margin: the smallest lead of the right answer.
        margin_of: what has that lead.
        counterexample: an input that refutes the claim.
        confirmed: whether the ordinary forward pass was run on it.
        reason: why the verdict is undecided or unsupported.
        assumes: what no test can establish, if the task is not ours.
        unit: of a length.
        nouns: what the text calls the listed inputs, the part that is bounded, and its pieces.
        shortest: the least length that the claim covers.
        equals: the rule that "right" refers to, if it is a table.
    """

    verdict: str
    up_to: int | None
    proved_up_to: int | None = 0
    enumerated: Enumerated | None = None
    bounded: Bounded | None = None
    margin: float | None = None
    margin_of: str | None = None
    counterexample: WrongBag | WrongAnswer | None = None
    confirmed: bool | None = None
    reason: str | None = None
    assumes: str | None = None
    unit: str = "letters"
    nouns: tuple[str, str, str] = ("bags", "gate", "boxes")
    shortest: int = 1
    equals: str | None = None

    def __bool__(self) -> bool:
        """A proof is true only if it succeeded, so that `assert run.prove()` means what it says."""
        return self.verdict == "proved"
