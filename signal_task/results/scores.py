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
    """An input that the model gets wrong.

    Attributes:
        input: as it is typed.
        prediction: the model's answers.
        truth: the right ones.
    """

    input: str
    prediction: list[int]
    truth: list[int]


@dataclass(frozen=True)
class HeldOut:
    """The score on the inputs that training never saw.

    Attributes:
        inputs: how many were scored.
        errors: those with a wrong answer.
        accuracy: None if no input was held out.
    """

    inputs: int
    errors: int
    accuracy: float | None


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` and `Run.evaluate` return. All shares are from 0 to 1.

    Attributes:
        inputs: how many were scored.
        exhaustive: whether those are all the inputs that there are.
        errors: inputs with a wrong answer.
        loss: the cross-entropy an output, or None if a true count has no class.
        beyond_classes: inputs with such a count, all of them wrong.
        confusion: for each pair of a truth and a prediction, how many outputs had it.
        failures: some of the wrong inputs.
        held_out: the part of these inputs that training never saw.
        token_accuracy: the share of right positions, if each has an answer.
        draws: of random positions, among which the inputs were shared.
        scored_on: the kind of inputs, in words.
        accuracy_with_working: the share with all the working right too, if the model writes any.
        guess: the commonest answer of other inputs, or None for that of these.
        accuracy: the share of inputs whose whole answer is right.
        per_count: for each true answer, a dict of `count`, `inputs`, `errors` and `accuracy`.
    """

    inputs: int
    exhaustive: bool
    errors: int
    loss: float | None
    beyond_classes: int
    confusion: dict[tuple[int, int], int]
    failures: list[Failure]
    held_out: HeldOut | None = None
    token_accuracy: float | None = None
    draws: int | None = None
    scored_on: str = "a random sample"
    accuracy_with_working: float | None = None
    guess: int | None = None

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
    """The answer that a next-token model writes.

    Attributes:
        answer: what the model generates.
        truth: None if the task does not know it.
        right: in every token, the end mark too.
        working: what the model wrote on the way, such as a grid.
        cut: the limit of tokens, if the model had not ended by then.
        tokens: all that it wrote, by number.
    """

    answer: str
    truth: str | None = None
    right: bool | None = None
    working: str | None = None
    cut: int | None = None
    tokens: Sequence[int] = field(default=(), repr=False)


@dataclass(frozen=True)
class Example:
    """What `Run.example` returns: all that there is to see of one input.

    Attributes:
        input: as it is typed.
        signals: how many of its first letters are signals.
        output_names: one for each answer.
        prediction: the model's answers.
        truth: the right ones.
        probabilities: (outputs, classes).
        decoder_attention: (heads, outputs, positions). It has no heads if each position answers.
        self_attention: for each layer, (heads, positions, positions).
        position_norms: (positions,), or None if the scheme adds no vectors.
        symbols: the input, one by one.
        gated: whether the decoder's weights are gates, and not shares of a whole.
        class_names: those of the answers, unless they are numbers.
        mixers: each layer's. One with no weights has no heads in `self_attention`.
        length: of the input, after its signals.
        written: a next-token model's answer. The rest is then of the prompt and the true answer.
    """

    input: str
    signals: int
    output_names: list[str]
    prediction: list[int]
    truth: list[int]
    probabilities: np.ndarray
    decoder_attention: np.ndarray
    self_attention: list[np.ndarray]
    position_norms: np.ndarray | None
    symbols: list[str]
    gated: bool
    class_names: list[str] | None
    mixers: Sequence[str] = ()
    length: int = 0
    written: Written | None = None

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
    """`Run.evaluate_lengths` returns one of these for each length.

    Attributes:
        length: of the inputs, after their signals.
        scores: on "uniform" and "balanced" inputs. It is empty if the model cannot run.
        note: why it cannot, or what else to know.
        every_input: a counting model's exact score.
        every_input_note: why there is none.
        broke: whether the logits were NaN, so that there are no scores.
    """

    length: int
    scores: dict[str, Evaluation]
    note: str | None
    every_input: EveryInput | None = None
    every_input_note: str | None = None
    broke: bool = False
