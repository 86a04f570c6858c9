"""A model with its task. The kind of answer is looked at once, here, and then each class acts."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from signal_task.analysis.batching import answers
from signal_task.analysis.causality import ROWS, check_causal
from signal_task.analysis.generating import generate, generate_batch
from signal_task.errors import UserError
from signal_task.labels import IGNORED, missed
from signal_task.nn.wrappers import is_ours
from signal_task.results.scores import Written
from signal_task.shares import Progress, silent
from signal_task.tasks import Ids, NextTokenTask, Task

SQUARES = 200_000_000  # inputs × positions², for the score of one length of a next-token task
SHOWN_POSITIONS = 128  # of a row that holds the model's own answer, unless it is usually wider


class Predictor:
    """The model gives all its answers in one pass."""

    def __init__(self, model: Any, task: Task) -> None:
        self.model, self.task = model, task

    def predict(self, typed: Ids, progress: Progress = silent) -> list[int]:
        rows = torch.from_numpy(self.task.answer_kind.rows(typed[None]))
        said = self.model.predict(rows) if is_ours(self.model) else answers(self.model, rows)
        return self.task.answer_kind.answered(said.flatten().tolist())

    def check(self, rows: Ids | None = None) -> None:
        """Refuses a model whose score would not be its own."""

    def wrong(
        self, rows: Ids, said: Ids, labels: Ids, ids: Tensor | None = None
    ) -> NDArray[np.bool_]:
        """(batch,): the inputs with a wrong answer, from the outputs of one pass."""
        return missed(said, labels)

    def row_and_labels(self, typed: Ids) -> tuple[Ids, Ids, bool]:
        """The last value says whether the labels are the true ones."""
        rows = self.task.answer_kind.rows(typed[None])
        return rows[0], self.task.answer_kind.labels(rows)[0], True

    def written(self, typed: Ids) -> Written | None:
        return None

    def samples_at(self, length: int) -> int:
        return self.task.source.samples_at(length)


class Writer(Predictor):
    """The model writes its answer, a token at a time."""

    task: NextTokenTask

    def predict(self, typed: Ids, progress: Progress = silent) -> list[int]:
        return generate(self.model, self.task, typed, progress)

    def check(self, rows: Ids | None = None) -> None:
        check_causal(
            self.model, self.task, self.task.source.some_rows(ROWS) if rows is None else rows
        )

    def wrong(
        self, rows: Ids, said: Ids, labels: Ids, ids: Tensor | None = None
    ) -> NDArray[np.bool_]:
        """If every next token is right, generating never leaves the true answer. If one is wrong,
        it may be in the working alone, which only generating can show."""
        kind, wrong = self.task.answer_kind, missed(said, labels)
        if kind.has_working and wrong.any():
            prompts = kind.inputs(rows[wrong])
            written = generate_batch(self.model, self.task, prompts, silent, ids)
            truths = (row[row != IGNORED].tolist() for row in labels[wrong])
            wrong[wrong.copy()] = [not x for x in map(kind.reads_right, written, truths, prompts)]
        return wrong

    def row_and_labels(self, typed: Ids) -> tuple[Ids, Ids, bool]:
        """A prompt is followed by its true answer or, if the task knows none, by the model's."""
        kind = self.task.answer_kind
        try:
            return super().row_and_labels(typed)
        except KeyError:
            said, length = self.predict(typed), kind.input_length(len(typed))
        places = min(len(said), max(kind.positions(length), SHOWN_POSITIONS) - kind.first(length))
        rows, labels = kind.rows_with(typed[None], [said], places)
        return rows[0], labels[0], False

    def written(self, typed: Ids) -> Written:
        kind, said = self.task.answer_kind, self.predict(typed)
        truth = kind.true_answer(typed)
        return Written(
            answer=kind.text(said, typed),
            truth=None if truth is None else kind.text(truth, typed),
            right=None if truth is None else said == truth,
            working=self.task.format_working(typed, np.array(said)),
            cut=len(said) if kind.is_cut(said) else None,
            tokens=said,
        )

    def samples_at(self, length: int) -> int:
        squares = SQUARES // self.task.answer_kind.positions(length) ** 2
        return min(super().samples_at(length), max(10, squares))


def answerer(model: Any, task: Task) -> Predictor:
    return writer(model, task) if isinstance(task, NextTokenTask) else Predictor(model, task)


def writer(model: Any, task: Task) -> Writer:
    if not isinstance(task, NextTokenTask):
        raise UserError(f"{task.name} is no next-token task, so its model writes no answer")
    return Writer(model, task)
