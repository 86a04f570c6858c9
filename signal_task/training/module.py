"""The LightningModule: a training step, a validation step and the optimiser."""

import math
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor
from torch.nn import functional as F
from torchmetrics import MeanMetric
from torchmetrics.classification import MulticlassExactMatch, MulticlassStatScores
from torchmetrics.functional.classification import multiclass_exact_match

from signal_task.build import build_model
from signal_task.checkpoints import Checkpoint
from signal_task.config import Config
from signal_task.errors import DivergedError
from signal_task.tasks import Task
from signal_task.training.batches import Batch
from signal_task.training.optimizer import FlatAdamW
from signal_task.training.schedule import learning_rate

CHARTED_COUNTS = 32  # the counts below this get an accuracy chart each


class SignalModule(LightningModule):
    def __init__(self, config: Config, task: Task, start: Checkpoint | None = None) -> None:
        super().__init__()
        self.automatic_optimization = False  # a training_step makes a burst of updates
        self.config, self.task, self.start = config, task, start
        # Updates made since the run began. Charts, checkpoints and messages all count so.
        self.step = start.step if start else 0
        self.model = start.model.train() if start else build_model(config, task)
        self.latest: dict[str, float] = {}  # the last value of each metric
        local: dict[str, Any] = {"sync_on_compute": False}  # each rank validates on everything
        self.val_loss = MeanMetric(nan_strategy="disable", **local)
        self.val_accuracy = MulticlassExactMatch(task.classes, validate_args=False, **local)
        self.val_by_count = MulticlassStatScores(
            CHARTED_COUNTS + 1, average=None, validate_args=False, **local
        )

    def forward(self, tokens: Tensor) -> Tensor:
        return self.model(tokens)

    def configure_optimizers(self) -> FlatAdamW:
        self.optimizer = FlatAdamW(self.model, self.config)
        if self.start:
            moments = {"state": self.start.optimizer_state}
            self.optimizer.load_state_dict(self.optimizer.state_dict() | moments)
        return self.optimizer

    def training_step(self, burst: list[Batch], _index: int) -> None:
        config = self.config
        for step, (tokens, labels) in enumerate(burst, self.step):
            logits = self.model(tokens)
            loss = self.model.decoder.loss(logits, labels)
            self._backward(loss)
            self.optimizer.update(learning_rate(config, step))
        self.step += len(burst)

        # Only now and then: reading a number makes the host wait for the GPU.
        if self.step % config.log_every == 0 or self.step in (1, config.steps):
            answers = logits.argmax(-1)
            right = multiclass_exact_match(answers, labels, self.task.classes, validate_args=False)
            means = self.trainer.strategy.reduce(torch.stack([loss.detach().float(), right]))
            metrics = dict(zip(["loss/train", "accuracy/train"], means.tolist(), strict=True))
            self._report(metrics | {"learning_rate": learning_rate(config, self.step - 1)})
        if self.step == config.steps:
            self.trainer.should_stop = True

    def _backward(self, loss: Tensor) -> None:
        if self.trainer.world_size > 1:
            self.manual_backward(loss)  # lets DDP average the gradients
        else:
            loss.backward()
        torch.clear_autocast_cache()  # its bfloat16 copies of the weights are about to go stale

    def validation_step(self, batch: Batch, _index: int) -> None:
        tokens, labels = batch
        logits = self.model(tokens).float()
        answers = logits.argmax(-1)
        self.val_loss.update(
            F.cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="none")
        )
        self.val_accuracy.update(answers, labels)
        self.val_by_count.update(
            answers.clamp(max=CHARTED_COUNTS), labels.clamp(max=CHARTED_COUNTS)
        )

    def on_validation_epoch_end(self) -> None:
        metrics = {
            "loss/val": self.val_loss.compute().item(),
            "accuracy/val": self.val_accuracy.compute().item(),
        }
        for count, (right, *_, seen) in enumerate(self.val_by_count.compute()[:-1].tolist()):
            if seen:
                metrics[f"val_accuracy_by_count/{count:02}"] = right / seen
        for metric in (self.val_loss, self.val_accuracy, self.val_by_count):
            metric.reset()
        self._report(metrics)

    def _report(self, metrics: dict[str, float]) -> None:
        if not all(map(math.isfinite, metrics.values())):
            raise self.diverged()
        self.latest |= metrics
        if self.logger:
            self.logger.log_metrics(metrics, self.step)

    def diverged(self) -> DivergedError:
        return DivergedError(
            f"the loss is not finite at step {self.step}; try a lower --lr than "
            f"{self.config.lr:g}. The last good checkpoint is kept"
        )
