"""Tasks whose answers are read from blank slots after the input, as in Delétang et al. (2023)."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from signal_task.labels import IGNORED
from signal_task.tasks.answers import EachPosition
from signal_task.tasks.contract import Task
from signal_task.tasks.text import Ids, unused_name


class BlankSlotTask(Task):
    """Subclass with a `name`, and write `output_length` and `label`. The label is given the input
    alone, and has one answer for each slot. A *length* is that of the input."""

    per_position = True

    def output_length(self, length: int) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define output_length")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self._sets_classes:  # The answers are symbols.
            self.class_names = self.class_names or self.symbols
            self.classes = len(self.class_names)

    @cached_property
    def answer_kind(self) -> "BlankSlots":
        return BlankSlots(self)


class BlankSlots(EachPosition):
    task: BlankSlotTask

    @cached_property
    def vocabulary(self) -> list[str]:
        return [*self.task.symbols, unused_name("□", self.task.symbols)]

    @property
    def lengths_read(self) -> Sequence[int]:
        return [self.positions(length) - self.task.signals for length in self.task.lengths]

    def positions(self, length: int) -> int:
        return self.input_size(length) + self.task.output_length(length)

    def length(self, positions: int) -> int:
        return bisect_right(range(1, positions + 1), positions, key=self.positions)

    def rows(self, inputs: Ids) -> Ids:
        slots = self.task.output_length(self.input_length(inputs.shape[1]))
        return np.pad(inputs, [(0, 0), (0, slots)], constant_values=len(self.task.symbols))

    def inputs(self, rows: Ids) -> Ids:
        return rows[..., : self.input_size(self.length(rows.shape[-1]))]

    def labels(self, rows: Ids) -> Ids:
        """The positions of the input have no answer."""
        inputs = self.inputs(rows)
        return np.hstack([np.full(inputs.shape, IGNORED), super().labels(inputs)])

    def answered(self, outputs: list[int]) -> list[int]:
        return outputs[self.input_size(self.length(len(outputs))) :]

    def _label_shape(self, tokens: Ids, labels: Ids) -> tuple[int, int]:
        return len(tokens), self.task.output_length(self.input_length(tokens.shape[1]))
