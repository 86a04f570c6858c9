"""The LightningModule. It works under any Trainer, with our data or with loaders of one's own."""

from collections.abc import Mapping
from typing import Any

import torch
from pytorch_lightning import Callback
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn

from signal_task.build import build_model
from signal_task.checkpoints import Checkpoint
from signal_task.config.resolve import Config, as_config
from signal_task.nn.shapes import checked_logits, likeliest
from signal_task.nn.wrappers import is_ours
from signal_task.tasks import Task, make_task
from signal_task.training.data import batches_in
from signal_task.training.metrics import Scores, about_the_step, is_logged
from signal_task.training.recorded import ChecksBeforeUse, RecordedModule
from signal_task.training.reproducibility import DeviceSettings, SeededBatches
from signal_task.training.schedule import (
    Schedule,
    ScheduleFollows,
    adamw,
    batches_drawn,
    ramp_steps,
)
from signal_task.training.step import Batch, prepare, step
from signal_task.training.stock_trainer import TrainerDefaults


class SignalModule(TrainerDefaults, RecordedModule):
    def __init__(
        self,
        config: Config | Mapping[str, Any] | None = None,
        task: Task | str | None = None,
        start: Checkpoint | None = None,
        *,
        model: nn.Module | str | None = None,
        **settings: Any,
    ) -> None:
        """`start` continues a run. `model` is any module from ids (batch, positions) to logits
        (batch, outputs, classes), or the name of one. `settings` override those of the config."""
        if isinstance(model, str):
            model, settings = None, settings | {"model": model}
        config = as_config(config, **settings, **{"task": task} if isinstance(task, str) else {})
        super().__init__(config, start, given_model=model is not None)
        self.task = task if isinstance(task, Task) else make_task(config)
        if model is None:
            model = start.model.train() if start else build_model(config, self.task)
        self.model = model.train() if start and not model.training else model
        self.scores = Scores(self.task)
        # Logging takes a fifth of a small model's step. Turn this off if no callback reads it.
        self.log_every_step = True

    def forward(self, tokens: Tensor, *ids: Tensor, **more: Any) -> Tensor:
        """In training it may be given more than the tokens, all of it for the model."""
        return self.model(tokens, *ids, **more)

    def prepared(self, batch: Any) -> Batch:
        """From `(tokens, labels)`. `SignalData` does this early, while they are on the host."""
        if isinstance(batch, Batch):
            return batch
        config, model = self.config, self.model if self.passes_on_more else None
        done = self.step / ramp_steps(self._trainer, config)
        return prepare(config, self.task, model, batch, batches_drawn(self._trainer), done)

    def take_step(self, batch: Batch) -> tuple[Tensor, Tensor]:
        return step(self.model, batch, self.task.classes, forward=self)

    def training_step(self, batch: Any, _index: int = 0) -> Tensor:
        """With several loaders, the loss and the accuracy are the means of theirs."""
        batches = [self.prepared(each) for each in batches_in(batch)]
        loss, accuracy = (
            torch.stack(x).mean() for x in zip(*map(self.take_step, batches), strict=True)
        )
        if self._trainer and (self.log_every_step or is_logged(self.trainer)):
            shared, rate = (
                self.trainer.world_size > 1,
                self.trainer.optimizers[0].param_groups[0]["lr"],
            )
            self.log("loss/train", loss, prog_bar=True, sync_dist=shared)
            self.log("accuracy/train", accuracy, sync_dist=shared)
            self.log_dict(about_the_step(self.task, batches[0].tokens, rate))
        return loss

    def validation_step(self, batch: Any, _index: int = 0, dataloader_idx: int = 0) -> None:
        self._score(batch, dataloader_idx)

    def _score(self, batch: Any, dataloader_idx: int) -> None:
        tokens, labels = batch[0], batch[1].reshape(len(batch[1]), -1).long()
        classes = None if is_ours(self.model) else self.task.classes
        logits = checked_logits(self(tokens), tokens, labels.size(1), classes)
        self.scores.add(self.model, tokens, logits, labels, dataloader_idx)

    def test_step(self, batch: Any, _index: int = 0, dataloader_idx: int = 0) -> None:
        self._score(batch, dataloader_idx)

    def predict_step(self, batch: Any, _index: int = 0, dataloader_idx: int = 0) -> Tensor:
        """The answers, (batch, outputs)."""
        tokens = batch if isinstance(batch, Tensor) else batch[0]
        return likeliest(checked_logits(self(tokens), tokens))

    def on_validation_epoch_end(self) -> None:
        self.scores.log_to(self, "val")

    def on_test_epoch_end(self) -> None:
        self.scores.log_to(self, "test")

    def configure_optimizers(self) -> OptimizerLRScheduler:
        config = self.config
        mixed = self._trainer and "mixed" in self.trainer.precision  # it will not clip if fused
        optimizer = adamw(config, list(self.parameters()), config.lr, may_fuse=not mixed)
        schedule = Schedule(optimizer, config, self._trainer.max_steps if self._trainer else 0)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: Any = None, gradient_clip_algorithm: Any = None
    ) -> None:
        limit = self.config.clip if gradient_clip_val is None else gradient_clip_val
        self.clip_gradients(optimizer, limit, gradient_clip_algorithm)

    def configure_callbacks(self) -> list[Callback]:
        """Gives those of our callbacks that the Trainer does not have yet."""
        ours = [ChecksBeforeUse(), ScheduleFollows(), SeededBatches(), DeviceSettings()]
        return [x for x in ours if type(x) not in map(type, self.trainer.callbacks)]
