"""What the 15 tasks share: the lengths, the recipe, and answers that are found one at a time."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from signal_task.config import Config
from signal_task.errors import UserError, quoted
from signal_task.labels import IGNORED
from signal_task.tasks.blank_slots import BlankSlotTask
from signal_task.tasks.chomsky.expressions import value_of
from signal_task.tasks.sources import Source
from signal_task.tasks.text import Ids

END = 2  # the class that ends an answer whose length varies
RECIPE = {
    "min_len": 1, "max_len": 40, "hidden": 32, "heads": 4, "batchsize": 16, "lr": 0.004,
    "steps": 1000, "embed_std": 1, "balanced": 0, "query_dropout": 0.5, "score_noise": 1,
    "val_every": 500,
}  # fmt: skip
# At the transformer's rate and number of steps, these stay at chance even on parity.
OF_MODEL: dict[str, dict[str, Any]] = {
    "lstm": {"steps": 3000, "lr": 0.02, "hidden": 64, "batchsize": 32, "weight_decay": 0.1},
    "rnn": {"steps": 3000, "batchsize": 64},
}
SCORED_ANSWERS, FEWEST_INPUTS, MOST_INPUTS = 4000, 8, 128  # at each length


class ChomskyTask(BlankSlotTask):
    level: str  # of the Chomsky hierarchy
    symbols: Sequence[str] = "01"
    class_names: Sequence[str] = "01"
    form = ".+"  # Every input matches this regular expression.
    recipe: Mapping[str, Any] = RECIPE

    def answer(self, tokens: list[int]) -> list[int]:
        """The slots after a short answer are not scored."""
        raise NotImplementedError

    def default_settings(self) -> dict[str, Any]:
        asked = self._config or Config
        return {**self.recipe, **OF_MODEL.get(asked.model, {})}

    def output_length(self, length: int) -> int:
        return 1

    def label(self, tokens: Ids) -> Ids:
        labels = np.full((len(tokens), self.output_length(tokens.shape[1])), IGNORED)
        for row, answer in zip(labels, map(self.answer, tokens.tolist()), strict=True):
            row[: len(answer)] = answer
        return labels

    def parse(self, text: str) -> Ids:
        tokens = super().parse(text)
        if not re.fullmatch(self.form, self.text(tokens.tolist())):
            raise self.no_input(text)
        return tokens

    def text(self, tokens: list[int]) -> str:
        return "".join(self.symbols[token] for token in tokens)

    def no_input(self, text: str) -> UserError:
        example = self.format(self.sample(np.random.default_rng(0), 1, 9)[0])
        return UserError(f"{self.name} takes an input such as {example}, not {quoted(text)}")

    @cached_property
    def source(self) -> Source:
        return AsPublished(self, self._config)


class DrawnTask(ChomskyTask):
    """Not every string is an input, so the task draws its own."""

    def draw(self, rng: Generator, length: int) -> Sequence[int]:
        raise NotImplementedError

    def sample(self, rng: Generator, size: int, length: int) -> Ids:
        return np.array([self.draw(rng, length) for _ in range(size)], np.int64)


class ExpressionTask(DrawnTask):
    """The answer is the value of the input, modulo 5."""

    def answer(self, tokens: list[int]) -> list[int]:
        if (value := value_of(self.text(tokens))) is None:
            raise self.no_input(self.text(tokens))
        return [value]


class AsPublished(Source):
    """The benchmark has one distribution. A long answer needs few inputs for a steady score."""

    task: ChomskyTask
    balances = False

    def default_samples(self) -> int:
        return 500

    def samples_at(self, length: int) -> int:
        inputs = SCORED_ANSWERS // self.task.output_length(length)
        return min(MOST_INPUTS, max(FEWEST_INPUTS, inputs))
