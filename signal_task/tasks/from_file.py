"""A next-token task whose prompts and answers come from a file."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from signal_task.config import Config
from signal_task.config.files import naming
from signal_task.config.from_task import stored_content
from signal_task.errors import UserError, quoted
from signal_task.system.files import user_path
from signal_task.tasks.contract import Ids, NoSuchInputs, Sampler
from signal_task.tasks.corpus import ByLength, Split, corpus_of, split_of, symbols_of
from signal_task.tasks.data_files import read_lines
from signal_task.tasks.next_token import NextTokenTask


class FileTask(NextTokenTask):
    """Write the answer that the data file gives to this prompt."""

    name = "data"
    options = {"words": False}  # noqa: RUF012 (whether a symbol is a word, and not a character)

    @classmethod
    def read_file(cls, config: Config) -> dict[str, Any]:
        if not config.data:
            raise UserError("the data task needs its file: give --data FILE")
        path = user_path(config.data)
        lines = read_lines(path)
        with naming(path):
            _, summary = corpus_of(lines, config.options["words"])
        return {"content": summary, "path": str(path.absolute())}

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        stored = stored_content(config)
        self.content, self.file, self.words = stored["content"], config.data, self.options["words"]
        self.places = [stored["path"], str(config.data)]  # A project's folder may have moved.
        self.symbols, self.lengths = self.content["symbols"], self.content["lengths"]
        self.ids = {symbol: token for token, symbol in enumerate(self.symbols)}
        self.examples: dict[str, str] = self.content["examples"]
        self.unit, self._joint = ("words", " ") if self.words else ("characters", "")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.fixed_length = False

    def default_settings(self) -> dict[str, Any]:
        return {"holdout": 0.1, "num_enc_layers": 2, "heads": 4, "lr": 0.003, "batchsize": 64}

    @cached_property
    def split(self) -> Split | None:
        """None if the file is gone or has changed. Then only the stored examples are known."""
        for place in self.places:
            corpus = summary = None
            with suppress(UserError):
                corpus, summary = corpus_of(read_lines(user_path(place)), self.words)
            if corpus and summary == self.content:
                return split_of(corpus, self.holdout)
        return None

    @property
    def typical_length(self) -> int:
        return len(self.parse(next(iter(self.examples))))

    @property
    def scored_on(self) -> str:
        if not self.split:
            return f"lines that the run keeps, as {self.file} is missing or has changed"
        return f"{'held-out' if self.holdout else 'trained-on'} lines of {self.file}"

    def scored_inputs(self, most: int | None = None, length: int | None = None) -> list[Ids]:
        prompts = self.split.scored if self.split else list(self.examples)
        if length:
            prompts = self._scored_by_length.get(length, [])
        blocks: dict[int, list[Ids]] = {}
        for tokens in map(self.parse, prompts[:most]):
            blocks.setdefault(len(tokens), []).append(tokens)
        if not blocks:
            raise NoSuchInputs(f"none of the {self.scored_on} has that length")
        return [np.stack(block) for _, block in sorted(blocks.items())]

    def longest_answer(self, length: int) -> int:
        """A prompt beyond the longest in the file gets more places, in proportion."""
        return math.ceil(self.content["longest_answer"] * max(1, length / self.max_len))

    def answer(self, prompt: Ids) -> Ids:
        """It raises KeyError for a prompt that the file does not have."""
        known = self.split.answers if self.split else self.examples
        return self.parse(known[self.format(prompt)])

    def sample(self, rng: Generator, size: int, length: int) -> Ids:
        """Held-out lines, unless they are too few to tell anything."""
        prompts = self._scored_by_length.get(length, [])
        if len(prompts) < 10 and self.split:
            prompts = prompts + self.split.training.get(length, [])
        if not prompts:
            raise NoSuchInputs(f"none of the {self.scored_on} has the length {length}")
        return self._drawn(rng, size, prompts)

    @property
    def training_samplers(self) -> tuple[Sampler, Sampler]:
        self._training_lines()
        return self._sample_for_training, self._sample_for_training

    def draw_lengths(self, rng: Generator, size: int) -> Ids:
        """Draws each length as often as the file has it, so that every line is equally likely."""
        lines = np.array([len(prompts) for prompts in self._training_lines().values()])
        return rng.choice(self.lengths, size, p=lines / lines.sum())

    def held_out(self, tokens: Ids) -> NDArray[np.bool_]:
        held = self.split.held_out if self.split else frozenset()
        return np.array([self.format(x) in held for x in self.answer_kind.inputs(tokens)], bool)

    def in_training_lines(self, prompts: Sequence[Ids]) -> list[bool] | None:
        if not (split := self.split):
            return None
        return [x in split.answers and x not in split.held_out for x in map(self.format, prompts)]

    def parse(self, text: str) -> Ids:
        text = text.strip()
        if "=" not in self.ids:
            text = text.removesuffix("=").rstrip()
        try:
            return np.array([self.ids[x] for x in symbols_of(text, self.words)], np.int64)
        except KeyError as error:
            raise UserError(
                f"unknown symbol {quoted(error.args[0])}: it is not in {self.file}"
            ) from None

    @property
    def _scored_by_length(self) -> ByLength:
        if self.split:
            return self.split.scored_by_length
        return {self.typical_length: list(self.examples)}

    def _training_lines(self) -> ByLength:
        if not self.split:
            raise UserError(
                f"{self.file} is missing or has changed since this run began; give the same lines "
                "with --data, or start a new run"
            )
        return self.split.training

    def _sample_for_training(self, rng: Generator, size: int, length: int) -> Ids:
        return self._drawn(rng, size, self._training_lines()[length])

    def _drawn(self, rng: Generator, size: int, prompts: list[str]) -> Ids:
        return np.stack([self.parse(prompts[i]) for i in rng.integers(len(prompts), size=size)])
