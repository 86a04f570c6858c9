"""The task of a data file, whose answers have no set length."""

import math
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.random import Generator

from signal_task.config import Config
from signal_task.config.task_files import TaskFile
from signal_task.errors import UserError
from signal_task.labels import IGNORED
from signal_task.system.files import is_file, user_path
from signal_task.tasks.files.corpus import KEPT_CHARACTERS, corpus_of, split_of
from signal_task.tasks.files.look_alikes import look_alikes
from signal_task.tasks.files.readers import read_lines
from signal_task.tasks.files.source import FileLines
from signal_task.tasks.next_token import NextTokens, NextTokenTask
from signal_task.tasks.text import Ids
from signal_task.tasks.typed import TypedText

FEWEST_PLACES = 256  # that an answer is given before it is cut
RECIPE = {
    "holdout": 0.1,
    "pos_enc": "rotary",
    "position_base": 100,
    "num_enc_layers": 2,
    "heads": 4,
    "norm": "pre",
    "mlp_ratio": 4,
    "steps": 4000,
    "batchsize": 64,
    "lr": 0.003,
    "beta2": 0.98,
    "weight_decay": 0.1,
}


class FileTask(NextTokenTask):
    """Write the answer that the data file gives to this prompt."""

    name, uses = "data", ("data", "keep_lines")
    options = {"words": False}  # noqa: RUF012 (whether a symbol is a word, and not a character)
    typing: TypedText
    source: FileLines
    answer_kind: "OpenEnded"

    def default_settings(self) -> dict[str, Any]:
        return RECIPE

    @classmethod
    def _file(cls, config: Config) -> TaskFile:
        if not config.data:
            raise UserError("the data task needs its file: give --data FILE")
        read_as = [config.data, config.options["words"]]
        return TaskFile(read_as, partial(_summary, config), is_file(config.data))

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        stored, words = config.file, self.options["words"]
        self.symbols, self.lengths = stored["content"]["symbols"], stored["content"]["lengths"]
        self.usual_answer = stored["usual"]["answer"]
        self.typing = TypedText([self.symbols], words=words)
        self.unit = "words" if words else "characters"
        self.answer_kind = OpenEnded(self, config, stored["content"]["longest_answer"])
        self.source = FileLines(self, config)

    def _settings_read(self, config: Config) -> set[str]:
        return super()._settings_read(config) - {"min_len", "max_len"}

    def longest_answer(self, length: int) -> int:
        """The usual places. A prompt beyond the longest in the file gets more, in proportion."""
        return math.ceil(self.usual_answer * max(1, length / self.max_len))

    def label(self, tokens: Ids) -> Ids:
        """A row holds its own answer, and is padded with end marks."""
        kind = self.answer_kind
        following = np.pad(
            tokens[:, 1:], [(0, 0), (0, 1)], constant_values=len(kind.vocabulary) - 1
        )
        counts = (np.arange(tokens.shape[1]) >= kind.length_of(tokens)) & (tokens != kind.end)
        return np.where(counts, following, IGNORED)

    def answer(self, prompt: Ids) -> list[int]:
        """It raises KeyError for a prompt that the file does not have."""
        return self.typing.exactly(self.source.answers[self.format(prompt)])

    def sample(self, rng: Generator, size: int, length: int) -> Ids:
        return self.answer_kind.inputs(self.source.draw(rng, size, length))


def _summary(config: Config) -> dict[str, Any]:
    path = user_path(str(config.data))
    lines = read_lines(path)
    corpus = corpus_of(lines, config.options["words"])
    stored = {"content": corpus.content, "usual": corpus.usual, "path": str(path.absolute())}
    if found := look_alikes(lines, corpus.words):
        stored["look_alikes"] = found
    if config.keep_lines:
        holdout = config.holdout if "holdout" in config.origins else RECIPE["holdout"]
        split = split_of(corpus, holdout, corpus.usual["line"])
        stored["lines"] = split.lines_to_keep(config.keep_lines)
    return stored


class OpenEnded(NextTokens):
    """A batch is as wide as its longest answer needs, and the model writes up to its end mark."""

    task: FileTask
    fixed_length, open_ended = False, True

    def __init__(self, task: FileTask, config: Config, longest: int) -> None:
        super().__init__(task)
        self.joint, self.longest = task.typing.joints[0], longest
        self.places = config.max_tokens or max(FEWEST_PLACES, 2 * longest)
        self.longest_row = max(self.longest_row, self.places + task.lengths[-1] + 1)
        # Random ids show how wide a row is, and must not show how long its answer is.
        self.narrowest = task.usual_answer if config.random_positions else 0
        notices = [f"warning: {config.data}: {x}" for x in config.file.get("look_alikes", ())]
        if (kept := len(config.file.get("lines", ()))) < config.keep_lines:
            notices.append(
                f"The run keeps {kept} of the {config.keep_lines} lines that keep_lines allows: "
                "only validation lines of the commonest length, up to "
                f"{KEPT_CHARACTERS:,} characters."
            )
        self.notice = "\n".join(notices)

    @cached_property
    def most_positions(self) -> int:
        return self.task.max_len + 1 + self.longest

    def limit(self, length: int) -> int:
        return self.places + 1

    def rows(self, inputs: Ids) -> Ids:
        return self.rows_of(inputs, [self.task.source.answers[self.task.format(x)] for x in inputs])

    def rows_of(self, prompts: Ids, texts: list[str]) -> Ids:
        answers = [self.task.typing.exactly(text) for text in texts]
        return self.rows_with(prompts, answers, 1 + max(self.narrowest, *map(len, answers)))[0]

    def inputs(self, rows: Ids) -> Ids:
        separator = len(self.task.symbols)
        return rows[..., : (np.atleast_2d(rows)[0] == separator).argmax()]

    def read_answer(self, prompt: Ids, text: str) -> list[int]:
        return [*self.task.typing.exactly(text), len(self.vocabulary) - 1]
