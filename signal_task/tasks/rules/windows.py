"""Next-token tasks that follow a local rule: a few keys near the query decide the next token.

A *window* is one row of ids: the query's token, the token in each of the task's slots, and the
right next token. A task that lists all its windows can be proved right at every length.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from signal_task.labels import ABSENT
from signal_task.registry import built_in
from signal_task.tasks.next_token import NextTokenTask
from signal_task.tasks.sources import Sampler, Source, digits_of
from signal_task.tasks.text import Ids

Offset = tuple[int | None, ...]  # the key's id less the query's on each axis, or None if absent


class WindowTask(NextTokenTask):
    """A prompt of some length is made from that many *columns*, each one of `choices`."""

    ends = False
    choices: int
    # The places that decide the next token, by name. An offset has a slot for each key that can
    # stand there, in their order in the row. If there are fewer keys, the first slots are empty.
    slots: Mapping[str, Offset]
    sharing = 1  # the most keys that have one id
    nouns = ("inputs", "token")  # what a proof calls the prompts, and a step of the answer

    def prompts(self, columns: Ids) -> Ids:
        """Makes prompts from (batch, length) numbers below `choices`. Every prompt must be made in
        this way."""
        raise NotImplementedError(f"{type(self).__name__} must define prompts")

    def windows(self) -> Ids:
        """(cases, 1 + slots + 1): every window of every input, with −1 in an empty slot."""
        raise NotImplementedError(f"{type(self).__name__} must define windows")

    @property
    def rule(self) -> str | None:
        """What a proved model equals, if that is not plain from the task's name."""
        return None

    def rule_as_data(self) -> dict[str, Any] | None:
        """Plain values that fix every answer, if there are such."""
        return None

    @cached_property
    def source(self) -> Source:
        return Columns(self, self._config)

    @property
    def training_samplers(self) -> tuple[Sampler, Sampler]:
        """The first fills the `balanced` share of a batch, and the second fills the rest."""
        return self.sample_balanced, self.sample

    def standard_rows(self, rows: Ids) -> Ids:
        """One form for all the rows that ask the same question, such as 7+5 and 07+05."""
        return rows

    def answer(self, prompt: Ids) -> Ids:
        return np.asarray(next(iter(self.answers(prompt[None]))))

    def sample(self, rng: Generator, size: int, length: int) -> Ids:
        return self.prompts(rng.integers(self.choices, size=(size, length)))

    def landmarks(self, length: int) -> dict[str, Ids]:
        return dict(zip(self.slots, self.slot_positions(length).T, strict=True))

    def count_prompts(self, length: int) -> int:
        return int(self.choices**length)

    def every_prompt(self, length: int) -> Ids:
        return self.prompts(digits_of(np.arange(self.count_prompts(length)), self.choices, length))

    def ids_at(self, length: int) -> Ids:
        """(positions, axes)"""
        rows = self.answer_kind.blank_rows(self.prompts(np.zeros((1, length), np.int64)))
        ids = self.position_ids(rows)
        return np.arange(rows.shape[1])[:, None] if ids is None else ids.reshape(len(ids), -1)

    def slot_positions(self, length: int) -> Ids:
        """(tokens of the answer, slots): where the key of each slot stands in the row, or −1."""
        ids, offsets = self.ids_at(length), list(self.slots.values())
        first = self.answer_kind.first(length)
        seen: dict[tuple[int, ...], list[int]] = {}
        found = np.full((len(ids) - first, len(offsets)), ABSENT)
        for position, own in enumerate(ids.tolist()):
            seen.setdefault(tuple(own), []).append(position)
            for offset in set(offsets) if position >= first else ():
                slots = [i for i, other in enumerate(offsets) if other == offset]
                keys = seen.get(_moved(own, offset), [])[-len(slots) :]
                found[position - first, slots[len(slots) - len(keys) :]] = keys
        return found

    def windows_in(self, rows: Ids) -> Ids:
        """(batch, tokens of the answer, 1 + slots + 1): the windows that real rows hold."""
        length = self.answer_kind.length(rows.shape[1])
        first, positions = self.answer_kind.first(length), self.slot_positions(length)
        keys = np.where(positions == ABSENT, ABSENT, rows[:, positions])
        return np.dstack([rows[:, first:], keys, self.answer_kind.labels(rows)[:, first:]])


class Columns(Source):
    """Every choice of columns is an input."""

    task: WindowTask
    reorders = False

    def count(self, length: int) -> int | None:
        own_sampler = not built_in(self.task) and type(self.task).sample is not WindowTask.sample
        return None if own_sampler else self.task.count_prompts(length)

    def numbered(self, numbers: Ids, length: int) -> Ids:
        return self.task.prompts(digits_of(numbers, self.task.choices, length))

    @property
    def training_samplers(self) -> tuple[Sampler, Sampler]:
        return self.task.training_samplers

    def standard(self, rows: Ids) -> Ids:
        return self.task.standard_rows(rows)


def _moved(own: list[int], offset: Offset) -> tuple[int, ...]:
    """The id at that offset. One that would be negative matches no key, not even an absent one."""
    places = [None if step is None else x + step for x, step in zip(own, offset, strict=True)]
    return tuple(ABSENT if x is None else x if x >= 0 else ABSENT - 1 for x in places)


def every_combination(*options: Sequence[int]) -> Ids:
    """(options, combinations): each way to take one of each."""
    return np.stack([grid.ravel() for grid in np.meshgrid(*options, indexing="ij")])
