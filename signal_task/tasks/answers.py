"""The kinds of answer. Each owns its decoder and so its loss, its scoring and its display."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from signal_task.config import Config
from signal_task.config.seeds import stream
from signal_task.errors import UserError
from signal_task.labels import IGNORED
from signal_task.tasks.draws import Ids
from signal_task.tasks.text import answers_text

if TYPE_CHECKING:
    from signal_task.tasks.contract import Task


class Answers:
    """A few answers about the whole input, such as a count for each signal."""

    figures: tuple[str, ...] = ("accuracy",)
    across_lengths = "accuracy"  # the figure by which lengths are compared
    shortest = 1  # length
    generated = False  # whether the model writes its answer, token by token

    def __init__(self, task: "Task") -> None:
        self.task = task

    def decoder(self, config: Config, attention: Callable[[], Any]) -> Any:
        from signal_task.nn.decoders import Classifier, Summer  # tasks are made without torch

        task, hidden, outputs = self.task, config.hidden, len(self.task.output_names)
        if config.readout == "sum":
            return Summer(hidden, outputs, task.signals, config.query_std, config.round_gates)
        return Classifier(attention(), hidden, outputs, task.classes, config.query_std)

    def check(self, config: Config) -> None:
        """Refuses a model that cannot give these answers."""
        if config.readout == "sum" and not self.may_be_counts:
            raise UserError(
                f"readout sum adds up one count, and cannot give the {self.task.name} task's labels"
            )

    @property
    def may_be_counts(self) -> bool:
        return self.task.classes == self.task.max_len + 1

    @property
    def vocabulary(self) -> Sequence[str]:
        """All that the model can read."""
        return self.task.symbols

    @property
    def lengths_read(self) -> Sequence[int] | None:
        """How many positions follow the signals in the rows of training. None stands for any."""
        return self.task.lengths

    def rows(self, inputs: Ids) -> Ids:
        """What the model reads, for a batch of inputs as they are drawn or typed."""
        return inputs

    def blank_rows(self, inputs: Ids) -> Ids:
        """Rows of the same shape that are made from the inputs alone, with no true answer."""
        return self.rows(inputs)

    def inputs(self, rows: Ids) -> Ids:
        return rows

    def input_size(self, length: int) -> int:
        return self.task.signals + length

    def input_length(self, size: int) -> int:
        return size - self.task.signals

    def positions(self, length: int) -> int:
        return self.input_size(length)

    def length(self, positions: int) -> int:
        """The greatest that fits in so many positions."""
        return self.input_length(positions)

    def typed(self, row: Ids) -> str:
        return self.task.format(self.inputs(row))

    def answered(self, outputs: list[int]) -> list[int]:
        """Picks the answers out of the model's outputs for one row."""
        return outputs

    def judged(self, said: Ids, labels: Ids) -> tuple[list[int], list[int]]:
        """The answers and the truth of a failure."""
        said = np.where(labels == IGNORED, IGNORED, said)
        return self.answered(said.tolist()), self.answered(labels.tolist())

    def compared(self, said: list[int], truth: list[int]) -> str:
        names = self.task.class_names
        return f"predicted {answers_text(said, names)}; truth {answers_text(truth, names)}"

    def outputs(self, positions: int) -> int:
        return len(self.task.output_names)

    def label_shape(self, tokens: Ids, labels: Ids) -> tuple[int, int]:
        return len(tokens), max([1, *labels.shape[1:2]])

    def default_names(self) -> list[str]:
        task = self.task
        outputs = task.labels(task.sample(stream(0, "example"), 2, task.max_len)).shape[1]
        return [f"answer {i + 1}" for i in range(outputs)] if outputs > 1 else ["answer"]

    @property
    def queries(self) -> list[str]:
        """The names of the rows of the decoder's attention."""
        return self.task.output_names


class EachPosition(Answers):
    """An answer at each position, read from that position alone."""

    figures = ("accuracy", "token_accuracy")
    across_lengths = "token_accuracy"
    may_be_counts = False

    def decoder(self, config: Config, attention: Callable[[], Any]) -> Any:
        from signal_task.nn.decoders import Tagger

        return Tagger(config.hidden, self.task.classes)

    def outputs(self, positions: int) -> int:
        return positions

    def label_shape(self, tokens: Ids, labels: Ids) -> tuple[int, int]:
        return len(tokens), tokens.shape[1]

    def default_names(self) -> list[str]:
        return [f"position {i}" for i in range(self.task.num_positions)]

    @property
    def queries(self) -> list[str]:
        return []
