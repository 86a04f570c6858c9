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
from signal_task.labels import IGNORED, share_right
from signal_task.nn.mixers.base import Mixer
from signal_task.nn.model import Transformer
from signal_task.nn.shapes import checked_logits, likeliest
from signal_task.nn.wrappers import is_ours, loss_of
from signal_task.tasks import Task, make_task
from signal_task.training.attention_edits import attention_edits
from signal_task.training.data import Batch, batches_in
from signal_task.training.metrics import Scores, is_logged
from signal_task.training.recorded import ChecksBeforeUse, RecordedModule
from signal_task.training.reproducibility import CpuSettings, SeededBatches
from signal_task.training.schedule import Schedule, ScheduleFollows, ramp_steps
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

    def forward(self, tokens: Tensor) -> Tensor:
        return self.model(tokens)

    def model_step(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The logits (batch, outputs, classes) and the labels (batch, outputs)."""
        tokens, labels = batch[0], batch[1].reshape(len(batch[1]), -1).long()
        if self.training and self.task._has_few_labels and type(self.model) is Transformer:
            where = (labels != IGNORED).int().topk(int((labels != IGNORED).sum(1).max())).indices
            return self.model.logits_at(tokens, where), labels.gather(1, where)
        classes = self.task.classes if not is_ours(self.model) else None
        return checked_logits(self(tokens), tokens, labels.size(1), classes), labels

    def training_step(self, batch: Any, _index: int = 0) -> Tensor:
        """With several loaders, the loss and the accuracy are the means of theirs."""
        done = self.step / ramp_steps(self._trainer, self.config)
        for mixer in (x for x in self.model.modules() if isinstance(x, Mixer)):
            mixer.share_done.fill_(min(1, done))
        answered = [self.model_step(each) for each in batches_in(batch)]
        losses = [loss_of(self.model)(logits, labels) for logits, labels in answered]
        loss = torch.stack(losses).mean() if len(losses) > 1 else losses[0]
        if self._trainer and (self.log_every_step or is_logged(self.trainer)):
            right = sum(share_right(x.argmax(-1), labels) for x, labels in answered) / len(answered)
            shared = self.trainer.world_size > 1
            self.log("loss/train", loss, prog_bar=True, sync_dist=shared)
            self.log("accuracy/train", right, sync_dist=shared)
            if len(self.task.lengths) > 1:  # The two figures above are of this length only.
                first = batches_in(batch)[0][0][:1].cpu().numpy()
                self.log("train_length", float(self.task.answer_kind.length_of(first)))
            self.log("learning_rate", self.trainer.optimizers[0].param_groups[0]["lr"])
        return loss

    def validation_step(self, batch: Batch, _index: int = 0, dataloader_idx: int = 0) -> None:
        self.scores.add(self.model, batch[0], *self.model_step(batch), dataloader_idx)

    def test_step(self, batch: Batch, _index: int = 0, dataloader_idx: int = 0) -> None:
        self.scores.add(self.model, batch[0], *self.model_step(batch), dataloader_idx)

    def predict_step(self, batch: Any, _index: int = 0, dataloader_idx: int = 0) -> Tensor:
        """The answers, (batch, outputs)."""
        tokens = batch if isinstance(batch, Tensor) else batch[0]
        return likeliest(checked_logits(self(tokens), tokens))

    def on_validation_epoch_end(self) -> None:
        self.scores.log_to(self, "val")

    def on_test_epoch_end(self) -> None:
        self.scores.log_to(self, "test")

    def configure_optimizers(self) -> OptimizerLRScheduler:
        config, weights = self.config, list(self.parameters())
        mixed = self._trainer and "mixed" in self.trainer.precision  # it will not clip if fused
        optimizer = torch.optim.AdamW(
            weights, config.lr, (config.beta1, config.beta2), config.eps, config.weight_decay,
            fused=not mixed and all(weight.is_floating_point() for weight in weights),
        )  # fmt: skip
        schedule = Schedule(optimizer, config, self._trainer.max_steps if self._trainer else 0)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: Any = None, gradient_clip_algorithm: Any = None
    ) -> None:
        limit = self.config.clip if gradient_clip_val is None else gradient_clip_val
        self.clip_gradients(optimizer, limit, gradient_clip_algorithm)

    def configure_callbacks(self) -> list[Callback]:
        """Gives those of our callbacks that the Trainer does not have yet."""
        ours = [ChecksBeforeUse(), ScheduleFollows(), SeededBatches(), CpuSettings()]
        ours += attention_edits(self.config, is_ours(self.model))
        return [x for x in ours if type(x) not in map(type, self.trainer.callbacks)]
