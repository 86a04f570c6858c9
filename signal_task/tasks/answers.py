"""The kinds of answer. Each owns its decoder and so its loss, its scoring and its display."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from signal_task.config import Config
from signal_task.config.seeds import stream
from signal_task.errors import UserError
from signal_task.labels import IGNORED
from signal_task.tasks.text import Ids, answers_text, joint

if TYPE_CHECKING:
    from signal_task.tasks.contract import Task


class Answers:
    """A few answers about the whole input, such as a count for each signal."""

    figures: tuple[str, ...] = ("accuracy",)
    longest_row = math.inf  # positions
    has_working = False  # whether an answer can be right though some of the outputs are wrong
    open_ended = False  # whether only the model decides how long an answer is
    has_few_labels = False  # If so, training works out the logits at the labels alone.
    notice: str | None = None  # It is printed once, when training starts.

    def __init__(self, task: "Task") -> None:
        self.task, self.joint, self.shortest = task, joint(task.symbols), task.shortest

    def decoder(self, config: Config, attention: Callable[[], Any]) -> Any:
        from signal_task.nn.decoders import Classifier, Summer  # tasks are made without torch

        task, hidden, outputs = self.task, config.hidden, len(self.task.output_names)
        if config.readout == "sum":
            return Summer(hidden, outputs, task.signals, config.query_std, config.round_gates)
        return Classifier(attention(), hidden, outputs, task.classes, config.query_std)

    def check(self, config: Config) -> None:
        """Refuses a model that cannot give these answers."""
        if config.readout == "sum" and self.task.classes != self.task.max_len + 1:
            raise UserError(
                f"readout sum adds up one count, and cannot give the {self.task.name} task's labels"
            )

    @property
    def counts(self) -> bool:
        """Whether an answer is a count, and may be called one."""
        return self.task.classes == self.task.max_len + 1 and not self.task._sets_classes

    @property
    def unit(self) -> str:
        """What a length is a number of."""
        usual = "letters" if isinstance(self.task.symbols, str) else "symbols"
        return getattr(self.task, "unit", usual)

    @property
    def fixed_length(self) -> bool:
        """Whether the task declares one length, and so has no inputs of another."""
        return self.task._sets_lengths and len(self.task.lengths) == 1

    @property
    def usual_positions(self) -> int:
        return self.positions(self.task.max_len)

    @property
    def most_positions(self) -> int:
        """Of any row in training."""
        return self.usual_positions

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

    def labels(self, rows: Ids) -> Ids:
        """The task's `label`, as torch can take it, whatever kind of array that returns."""
        found = np.asarray(self.task.label(rows))
        kept = found[found != IGNORED]
        shaped = found[:, None] if found.shape == (len(rows),) else found
        if shaped.shape != (wanted := self._label_shape(rows, shaped)):
            problem = f"has shape {found.shape} for tokens {rows.shape}, and must have {wanted}"
        elif found.dtype.kind not in "biuf":
            problem = f"holds {found.dtype} values, and must hold whole numbers"
        elif (bad := kept[~(np.isfinite(kept) & (kept >= 0)) | (np.floor(kept) != kept)]).size:
            problem = f"holds {bad[0]}, and must hold whole numbers from 0, or {IGNORED}"
        else:
            return np.array(shaped, dtype=np.int64, order="C")
        raise UserError(f"the {self.task.name} task's label {problem}")

    def input_size(self, length: int) -> int:
        return self.task.signals + length

    def input_length(self, size: int) -> int:
        return size - self.task.signals

    def positions(self, length: int) -> int:
        return self.input_size(length)

    def length(self, positions: int) -> int:
        """The greatest that fits in so many positions."""
        return self.input_length(positions)

    def length_of(self, rows: Ids) -> int:
        return self.input_length(self.inputs(rows).shape[-1])

    def before_the_answer(self, rows: Ids) -> int:
        """How many positions of these rows hold nothing of the true answer."""
        return int(rows.shape[1])

    def credit(self, said: Ids, labels: Ids) -> float:
        """The share of an exam that these answers get right. Each output counts by itself."""
        return float((said == labels)[labels != IGNORED].mean())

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

    def _label_shape(self, tokens: Ids, labels: Ids) -> tuple[int, int]:
        return len(tokens), max([1, *labels.shape[1:2]])

    def _default_names(self) -> list[str]:
        task = self.task
        outputs = self.labels(task.sample(stream(0, "example"), 2, task.max_len)).shape[1]
        return [f"answer {i + 1}" for i in range(outputs)] if outputs > 1 else ["answer"]

    @property
    def queries(self) -> list[str]:
        """The names of the rows of the decoder's attention."""
        return self.task.output_names


class EachPosition(Answers):
    """An answer at each position, read from that position alone."""

    figures: tuple[str, ...] = ("accuracy", "token_accuracy")
    counts = False

    def decoder(self, config: Config, attention: Callable[[], Any]) -> Any:
        from signal_task.nn.decoders import Tagger

        return Tagger(config.hidden, self.task.classes)

    def outputs(self, positions: int) -> int:
        return positions

    def _label_shape(self, tokens: Ids, labels: Ids) -> tuple[int, int]:
        return len(tokens), tokens.shape[1]

    def _default_names(self) -> list[str]:
        return [f"position {i}" for i in range(self.usual_positions)]

    @property
    def queries(self) -> list[str]:
        return []


class FewPositions(EachPosition):
    """Most positions have no answer. With thousands of classes, their logits would be most of a
    step's work."""

    has_few_labels = True


class LeftToRight(EachPosition):
    """An answer stands later in the row, so no position may see those after it."""

    def check(self, config: Config) -> None:
        if "causal" in config.origins and not config.causal:
            raise UserError(f"the {self.task.name} task needs causal, or it would see its answer")
        if config.log_length:
            raise UserError(
                "log_length scales by the whole length, which is unknown while generating"
            )

    def before_the_answer(self, rows: Ids) -> int:
        return 1
