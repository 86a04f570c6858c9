"""A callback that keeps a model which looks ahead from getting a score."""

from typing import Any

from pytorch_lightning import Callback, Trainer

from signal_task.analysis.causality import ROWS, check_causal
from signal_task.tasks.checks import some_rows


class NoLookingAhead(Callback):
    """The check is repeated before each score, as a model can learn to look ahead."""

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        model, task = pl_module.model, pl_module.task
        if task.answer_kind.generated:
            check_causal(model, task, some_rows(task, ROWS))

    on_validation_start = on_test_start = on_predict_start = on_train_start
