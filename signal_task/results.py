"""What analyses find and views show. Plain values, with no torch."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np

from signal_task.config import Config
from signal_task.tasks import Task

Progress = Callable[[str, float], None]  # what is being done, and the share of it that is done


def silent(_what: str, _share: float) -> None:
    """The `Progress` of work that nobody watches."""


def percent(share: float) -> str:
    """Rounded down near the top, so that 100% means no error at all."""
    return f"{math.floor(share * 1e4) / 1e4 if share > 0.9999 else share:.2%}"


class Stored(Protocol):
    """A checkpoint, as far as a view needs it."""

    @property
    def path(self) -> Path: ...
    @property
    def config(self) -> Config: ...
    @property
    def task(self) -> Task: ...
    @property
    def step(self) -> int: ...
    @property
    def own_model(self) -> bool: ...


@dataclass(frozen=True)
class Limit:
    loss: float | None  # the lowest, in nats an output
    accuracy: float | None  # the highest share of whole answers
    binding: bool  # whether this model is order-blind, and so cannot beat it
    reason: str | None = None  # why the figures are left out


@dataclass(frozen=True)
class Failure:
    input: str
    prediction: list[int]
    truth: list[int]


@dataclass(frozen=True)
class HeldOut:
    inputs: int
    errors: int
    accuracy: float | None  # None if no input was held out


@dataclass(frozen=True)
class Evaluation:
    inputs: int
    exhaustive: bool
    errors: int  # inputs with any output wrong
    loss: float | None  # cross-entropy an output; None if a true count has no class
    beyond_classes: int  # inputs with such a count, all of them wrong
    confusion: dict[tuple[int, int], int]  # (truth, prediction): outputs
    failures: list[Failure]
    held_out: HeldOut | None = None  # the part of these inputs that training never saw
    token_accuracy: float | None = None  # share of right positions, if each has an answer
    draws: int | None = None  # of random positions, among which the inputs were shared

    def __repr__(self) -> str:
        scope = "every input" if self.exhaustive else "a random sample"
        parts = [f"{self.errors:,} wrong of {self.inputs:,} ({scope})"]
        parts.append(f"accuracy {percent(self.accuracy)}")
        if self.token_accuracy is not None:
            parts.append(f"{percent(self.token_accuracy)} of tokens")
        if self.loss is not None:
            parts.append(f"loss {self.loss:.4f}")
        if held := self.held_out:
            parts.append(f"{held.errors:,} wrong of the {held.inputs:,} held out")
        return ", ".join(parts)

    @property
    def accuracy(self) -> float:
        return 1 - self.errors / self.inputs

    @property
    def interval(self) -> tuple[float, float] | None:
        """Wilson's 95% interval for a sampled accuracy. It stays honest at 0 errors."""
        if self.exhaustive:
            return None
        p, pull = self.accuracy, 1.959964**2 / self.inputs
        half = math.sqrt(pull * p * (1 - p) + pull**2 / 4)
        return max(0, (p + pull / 2 - half) / (1 + pull)), min(
            1, (p + pull / 2 + half) / (1 + pull)
        )

    @property
    def guessing(self) -> float:
        """The share of answers that one gets right by always giving the commonest."""
        times = [row["inputs"] for row in self.per_count]
        return max(times) / sum(times)

    @property
    def per_count(self) -> list[dict[str, float]]:
        seen: Counter[int] = Counter()
        for (truth, _), outputs in self.confusion.items():
            seen[truth] += outputs
        right = {count: self.confusion.get((count, count), 0) for count in seen}
        return [
            {"count": count, "inputs": n, "errors": n - right[count], "accuracy": right[count] / n}
            for count, n in sorted(seen.items())
        ]


@dataclass(frozen=True)
class Written:
    answer: str  # what the model generates
    truth: str | None = None  # None if the task does not know it
    right: bool | None = None  # in every token, the end mark too
    working: str | None = None  # what the model wrote on the way, such as a grid


@dataclass(frozen=True)
class Example:
    input: str
    signals: int
    output_names: list[str]
    prediction: list[int]
    truth: list[int]
    probabilities: np.ndarray  # (outputs, classes)
    decoder_attention: np.ndarray  # (heads, outputs, positions); no heads if each position answers
    self_attention: list[np.ndarray]  # a layer: (heads, positions, positions)
    position_norms: np.ndarray | None  # (positions,); None if the scheme adds no vectors
    symbols: list[str]  # the input, one by one
    gated: bool  # whether the decoder's weights are gates, and not shares of a whole
    class_names: list[str] | None
    length: int = 0
    written: Written | None = None  # the rest is then of the prompt followed by the true answer

    @property
    def attention(self) -> np.ndarray:
        """(outputs, positions): the decoder's attention, averaged over its heads."""
        heads = self.decoder_attention
        return heads.mean(0) if len(heads) else np.zeros((0, len(self.symbols)))

    @property
    def main_steps(self) -> list[list[int]]:
        """Lists each output's open gates, or its positions with twice an even share, the highest
        first."""
        least = 0.5 if self.gated else min(2 / len(self.symbols), 0.75)
        return [
            [int(step) for step in np.argsort(-row, kind="stable") if row[step] > least]
            for row in self.attention
        ]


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
class LengthResult:
    length: int
    scores: dict[str, Evaluation]  # on "uniform" and "balanced" inputs; empty if it cannot run
    note: str | None
    every_input: EveryInput | None = None
    every_input_note: str | None = None  # why there is none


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
    equals: str | None = None  # the rule that "right" refers to, if it is a table

    def __bool__(self) -> bool:
        """A proof is true only if it succeeded, so that `assert run.prove()` means what it says."""
        return self.verdict == "proved"


@dataclass(frozen=True)
class Patching:
    pairs: int  # inputs whose answer changed with the signal; the shares are of these
    sites: list[str]
    by_step: list[list[float]]  # [site][step]: share of pairs in which the first answer returns
    signal: list[float]  # [site]: the same for all signal positions together
    other_steps: list[float]  # [site]: and for all the other positions together


@dataclass(frozen=True)
class Probe:
    held_out: int  # inputs that the scores are on; none of them was fitted
    sites: list[str]
    by_step: list[list[float]]  # [site][step]: accuracy
    control: list[list[float]]  # the same after shuffling the labels
    positions: list[int] = field(default_factory=list)  # that of each step above
    not_probed: int = 0  # the other positions of an input


@dataclass(frozen=True)
class Focus:
    share: dict[str, float]  # of all attention, on "signal", "matching" and "others"
    uniform: dict[str, float]  # what even attention would give each
    favours_matching: float  # share of inputs in which a match gets more than another letter


@dataclass(frozen=True)
class Rung:
    count: int
    inputs: int
    mean: float  # share of the signal's attention that goes to matching letters
    low: float
    high: float


@dataclass(frozen=True)
class Mechanism:
    layer: int
    head: int  # whose ladder this is; the intervention sets every head of the layer
    ladder: list[Rung]
    points: list[list[float]]  # the encoder's output at the signal: [x, y, count]
    variance: float  # the share of it that lies in those two dimensions
    interventions: int  # on uniform inputs
    followed: float  # share of them in which the answer became the other count
    followed_balanced: float  # the same on count-balanced inputs, whose counts lie further apart
    answers: list[list[float]] = field(default_factory=list)  # [the other count, the mean answer]
    positions: int = 0  # of each input


@dataclass(frozen=True)
class PairPatching:
    pairs: int
    tokens: list[str]  # of the first clean input
    clean_gap: float  # by how much the clean answer's logit leads the corrupted one's
    corrupted_gap: float
    sites: list[str]
    by_position: list[list[float]]  # [site][position]: the share of the gap that returns
    by_head: list[list[float]]  # [layer][head]: the same for one head's output, at all positions
    by_head_and_position: list[list[list[float]]]


@dataclass(frozen=True)
class Head:
    layer: int
    head: int
    previous_token: float
    induction: float  # beyond what position alone explains
    cost: float  # the accuracy that is lost when its output is replaced by its mean
    reads: dict[str, float] = field(default_factory=dict)  # its attention on the task's landmarks
    induction_by_position: float = 0.0  # what its attention would score on another input


@dataclass(frozen=True)
class Stage:
    step: int
    loss: float | None
    previous_token: list[float]  # of each head, in the order of `Explanation.heads`
    induction: list[float]


@dataclass(frozen=True)
class Explanation:
    inputs: int
    accuracy: float
    patching: Patching | None
    probes: dict[str, Probe]  # for "signal", and for "count" or "answer"
    ablation: dict[str, float]
    attention: Focus | None
    not_applicable: dict[str, str]  # analysis: the reason
    mechanism: Mechanism | None = None
    pairs: PairPatching | None = None
    heads: list[Head] = field(default_factory=list)  # of a next-token model
    formation: list[Stage] = field(default_factory=list)  # the same at each snapshot
