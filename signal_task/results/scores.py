"""Scores, and all that there is to see of one input."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np

from signal_task.config import Config
from signal_task.results.proofs import EveryInput
from signal_task.shares import percent
from signal_task.tasks import Task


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
    errors: int  # inputs with a wrong answer
    loss: float | None  # cross-entropy an output; None if a true count has no class
    beyond_classes: int  # inputs with such a count, all of them wrong
    confusion: dict[tuple[int, int], int]  # (truth, prediction): outputs
    failures: list[Failure]
    held_out: HeldOut | None = None  # the part of these inputs that training never saw
    token_accuracy: float | None = None  # share of right positions, if each has an answer
    draws: int | None = None  # of random positions, among which the inputs were shared
    scored_on: str = "a random sample"
    # If the model writes its working: the share of inputs on which all of that is right too.
    accuracy_with_working: float | None = None
    guess: int | None = None  # the commonest answer of other inputs; None for that of these

    def __repr__(self) -> str:
        parts = [f"{self.errors:,} wrong of {self.inputs:,} ({self.scored_on})"]
        parts.append(f"accuracy {percent(self.accuracy)}")
        if self.accuracy_with_working is not None:
            parts.append(f"{percent(self.accuracy_with_working)} with all the working right")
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
        pull = 1.959964**2 / self.inputs

        def lowest(share: float) -> float:
            half = math.sqrt(pull * share * (1 - share) + pull * pull / 4)
            return max(0, (share + pull / 2 - half) / (1 + pull))

        # From the errors' lower end, a perfect score gets an upper end of exactly 1.
        return lowest(self.accuracy), 1 - lowest(self.errors / self.inputs)

    @property
    def guessing(self) -> float:
        """The share of answers that one gets right by always giving the commonest."""
        times = {row["count"]: row["inputs"] for row in self.per_count}
        right = max(times.values()) if self.guess is None else times.get(self.guess, 0)
        return right / sum(times.values())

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
    cut: int | None = None  # the limit of tokens, if the model had not ended by then
    tokens: Sequence[int] = field(default=(), repr=False)  # all that it wrote, by number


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
    mixers: Sequence[str] = ()  # each layer's; one with no weights has no heads above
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
class LengthResult:
    length: int
    scores: dict[str, Evaluation]  # on "uniform" and "balanced" inputs; empty if it cannot run
    note: str | None
    every_input: EveryInput | None = None
    every_input_note: str | None = None  # why there is none
    broke: bool = False  # whether the logits were NaN, so that there are no scores
