"""A data file as the source of a task's inputs."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from signal_task.config import Config
from signal_task.config.seeds import stream
from signal_task.config.task_files import same_content
from signal_task.errors import UserError
from signal_task.system.files import user_path
from signal_task.tasks.files.corpus import Split, corpus_of, split_of
from signal_task.tasks.files.readers import read_lines
from signal_task.tasks.sources import NoSuchInputs, Sampler, Selection, Source
from signal_task.tasks.text import Ids

if TYPE_CHECKING:
    from signal_task.tasks.files.task import FileTask


class FileLines(Source):
    task: "FileTask"
    has_list = True
    balances = False

    def __init__(self, task: "FileTask", config: Config) -> None:
        super().__init__(task, config)
        self.stored, self.file = config.file, str(config.data)
        self.typical_length = self.stored["usual"]["length"]
        self.kept: dict[str, str] = self.stored.get("lines", {})
        self.public = self.kept if config.keep_lines else {}

    @cached_property
    def split(self) -> Split | None:
        """None if the file is gone or has changed. A project's folder may have moved."""
        for place in (self.stored["path"], self.file):
            with suppress(UserError):
                corpus = corpus_of(read_lines(user_path(place)), self.task.typing.words)
                if same_content({"content": corpus.content}, self.stored):
                    return split_of(corpus, self.holdout, self.stored["usual"]["line"])
        return None

    @property
    def name(self) -> str:  # type: ignore[override]
        if not self.split:
            return "lines that the run keeps, which it may have trained on"
        return f"{'held-out' if self.holdout else 'trained-on'} lines of {Path(self.file).name}"

    @property
    def answers(self) -> dict[str, str]:
        return self.split.corpus.answers if self.split else self.kept

    def count(self, length: int) -> None:
        return None

    def draw(self, rng: Generator, size: int, length: int, sampler: Sampler | None = None) -> Ids:
        if not (prompts := self._known(length)):
            raise self._missing() if not self.split else self._none_of(length)
        return self._rows([prompts[i] for i in rng.integers(len(prompts), size=size)])

    def some_rows(self, size: int = 1, length: int | None = None) -> Ids:
        """Made-up prompts and answers, so that no check needs the file."""
        rng, kind = stream(0, "example"), self.task.answer_kind
        prompts = self._made_up(rng, size, length or self.typical_length)
        answers = self._made_up(rng, size, self.task.longest_answer(prompts.shape[1]))
        return kind.rows_with(prompts, answers.tolist())[0]

    def examples(self, rng: Generator, size: int, length: int, public: bool = False) -> Ids:
        if not (prompts := list(self.public) if public else self._known(length)):
            return self._made_up(rng, size, length)
        return self._prompts([prompts[i] for i in rng.integers(len(prompts), size=size)])

    def select(
        self, rng: Generator, size: int, length: int | None = None, list_up_to: int = 0
    ) -> Selection:
        split = self._split()
        wanted = (x for x in split.scored if length in (None, split.corpus.size(x)))
        if not (prompts := list(islice(wanted, size))):
            raise self._none_of(length)
        groups = split.corpus.groups(prompts, split.usual_line).values()
        return Selection(map(self._rows, groups), len(prompts), self.name)

    def for_test(self, rng: Generator, size: int | None) -> Selection:
        """Lines of all lengths."""
        return self.select(rng, size or self.default_samples())

    def batches(
        self, rng: Generator, longest: Ids, sizes: Sequence[int]
    ) -> Iterator[tuple[Ids, Ids]]:
        """Draws each group as often as it has lines, so that every line is equally likely. Long
        lines that are too few to fill a batch are in it once each, which gives the same mean."""
        groups = list(self._split().training.items())
        lines = np.array([len(prompts) for _, prompts in groups])
        allowed = lines * (np.array([length for (length, _), _ in groups]) <= longest[:, None])
        drawn = np.array([rng.choice(len(groups), p=each / each.sum()) for each in allowed])
        for group in sorted(set(drawn.tolist())):
            (_, long), prompts = groups[group]
            numbers = np.flatnonzero(drawn == group)
            chosen = np.hstack([self._choose(rng, len(prompts), len(numbers), n) for n in sizes])
            for number, places in zip(numbers[:, None], chosen, strict=True):
                few = long and len(prompts) < len(places)
                yield number, self._rows(prompts if few else [prompts[i] for i in places])[None]

    def batch_shapes(self, batchsize: int) -> list[tuple[int, int]]:
        split, shapes = self._split(), []
        for (length, long), prompts in split.training.items():
            longest = max(split.corpus.size(split.corpus.answers[x]) for x in prompts)
            shapes.append(
                (min(len(prompts), batchsize) if long else batchsize, length + 1 + longest)
            )
        return shapes

    def held_out(self, rows: Ids) -> NDArray[np.bool_]:
        held = self.split.held_out if self.split else frozenset()
        return np.array([self.task.format(x) in held for x in self.task.answer_kind.inputs(rows)])

    def trained_on(self, prompts: Sequence[Ids], batches: Iterable[Ids]) -> list[bool] | None:
        if not (split := self.split):
            return None
        return [
            x in self.answers and x not in split.held_out for x in map(self.task.format, prompts)
        ]

    def _split(self) -> Split:
        if not self.split:
            raise self._missing()
        return self.split

    def _missing(self) -> NoSuchInputs:
        return NoSuchInputs(
            f"{self.file} is missing or has changed since this run began; give a file with --data"
        )

    def _none_of(self, length: int | None) -> NoSuchInputs:
        return NoSuchInputs(f"none of the {self.name} has the length {length}")

    def _known(self, length: int) -> list[str]:
        prompts = self.split.scored if self.split else self.kept
        return [x for x in prompts if len(self.task.typing.exactly(x)) == length]

    def _choose(self, rng: Generator, lines: int, batches: int, size: int) -> Ids:
        """The spares are not needed, but the order of draws is part of a run's format."""
        drawn = rng.integers(lines, size=self.with_spares(batches * size))
        return drawn[: batches * size].reshape(batches, size)

    def _made_up(self, rng: Generator, size: int, length: int) -> Ids:
        usable = [i for i, symbol in enumerate(self.task.symbols) if not symbol.isspace()]
        return rng.choice(usable, (size, length))

    def _prompts(self, texts: list[str]) -> Ids:
        return np.array([self.task.typing.exactly(text) for text in texts], np.int64)

    def _rows(self, texts: list[str]) -> Ids:
        return self.task.answer_kind.rows_of(self._prompts(texts), [self.answers[x] for x in texts])
