"""The LightningModule. It works under any Trainer, with our data or with a loader of one's own."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim.lr_scheduler import LambdaLR

from signal_task.build import build_model
from signal_task.checkpoints import Checkpoint, description, read_content, upgraded
from signal_task.config import SETTINGS, Config
from signal_task.config.settings import as_config
from signal_task.errors import DivergedError, UserError
from signal_task.nn.model import Transformer, answering
from signal_task.nn.shapes import checked_logits
from signal_task.runs.folders import find_checkpoint
from signal_task.runs.migrations import fit_loop_at
from signal_task.tasks import Task, make_task
from signal_task.training.arithmetic import Arithmetic, useful_threads
from signal_task.training.batches import Batch
from signal_task.training.metrics import Scores
from signal_task.training.schedule import rate_share


class SignalModule(LightningModule):
    def __init__(
        self,
        config: Config | Mapping[str, Any] | None = None,
        task: Task | str | None = None,
        start: Checkpoint | None = None,
        *,
        model: nn.Module | None = None,
        **settings: Any,
    ) -> None:
        """`start` continues a run. `model` is any module from ids (batch, steps) to logits
        (batch, outputs, classes), in place of ours. `settings` override those of the config."""
        super().__init__()
        config = as_config(config, **settings, **{"task": task} if isinstance(task, str) else {})
        self.save_hyperparameters(asdict(config))  # plain values, which load without running code
        self.task = task if isinstance(task, Task) else make_task(config)
        self.start, self._config, self._step = start, config, start.step if start else 0
        if model is None and start:
            model = start.model.train()
        self.own_model = model is not None and not (start and type(model) is Transformer)
        self.model: Any = build_model(config, self.task) if model is None else model
        self.scores = Scores(self.task)
        # Logging takes a fifth of a small model's step. Turn this off if no callback reads it.
        self.log_every_step = True
        self._schedule: LambdaLR | None = None
        self._planned = 0  # the steps that the Trainer will make

    @property
    def config(self) -> Config:
        """It follows `hparams`, which is where Lightning's tools make their changes."""
        stored = vars(self._config)
        if stored != self.hparams:
            changed = {k: v for k, v in self.hparams.items() if stored.get(k, v) != v}
            if fixed := [k for k in changed if SETTINGS[k].metadata["group"] in ("task", "model")]:
                raise UserError(f"{fixed[0]} cannot change once the module is made")
            self._config = replace(self._config, **changed)
        return self._config

    @config.setter
    def config(self, config: Config) -> None:
        self.hparams.update(asdict(config))

    @property
    def lr(self) -> float:
        return self.config.lr

    @lr.setter
    def lr(self, lr: float) -> None:
        self.hparams["lr"] = float(lr)

    @property
    def step(self) -> int:
        """Updates made since the run began."""
        return self.global_step if self._trainer and self._trainer.training else self._step

    def forward(self, tokens: Tensor) -> Tensor:
        return self.model(tokens)

    def training_step(self, batch: Batch, _index: int = 0) -> Tensor:
        logits, labels = self._logits_and_labels(batch)
        if isinstance(self.model, Transformer):
            loss = self.model.decoder.loss(logits, labels)
        else:
            loss = F.cross_entropy(logits.flatten(0, 1), labels.flatten())
        if self._trainer and (self.log_every_step or self._reports_now()):
            accuracy = (logits.argmax(-1) == labels).all(1).float().mean()
            shared = self.trainer.world_size > 1
            self.log("loss/train", loss, prog_bar=True, sync_dist=shared)
            self.log("accuracy/train", accuracy, sync_dist=shared)
            self.log("learning_rate", self.trainer.optimizers[0].param_groups[0]["lr"])
        return loss

    def validation_step(self, batch: Batch, _index: int = 0) -> None:
        self.scores.update(batch[0], *self._logits_and_labels(batch))

    def test_step(self, batch: Batch, _index: int = 0) -> None:
        self.scores.update(batch[0], *self._logits_and_labels(batch))

    def predict_step(self, batch: Batch | Tensor, _index: int = 0) -> Tensor:
        """The answers, (batch, outputs)."""
        tokens = batch if isinstance(batch, Tensor) else batch[0]
        return checked_logits(self(tokens), tokens).argmax(-1)

    def on_validation_epoch_end(self) -> None:
        self._log_scores("val")

    def on_test_epoch_end(self) -> None:
        self._log_scores("test")

    def _logits_and_labels(self, batch: Batch) -> tuple[Tensor, Tensor]:
        tokens, labels = batch
        random_ids = isinstance(self.model, Transformer) and self.model.encoder.random_ids
        if random_ids and self.training and self._trainer:  # by the batch, for an exact resume
            ids = random_ids.draw(tokens.size(1), self.trainer.fit_loop.total_batch_idx)
            logits = self.model(tokens, ids)
        else:
            logits = self(tokens)
        labels = labels.reshape(len(labels), -1).long()
        classes = self.task.classes if self.own_model else None
        return checked_logits(logits, tokens, labels.size(1), classes), labels

    def _reports_now(self) -> bool:
        trainer, step = self.trainer, self.global_step + 1
        last = trainer.is_last_batch or step in (1, trainer.max_steps)
        return last or step % trainer.log_every_n_steps == 0

    def _log_scores(self, split: str) -> None:
        self.log_dict(self.scores.tags(split), sync_dist=self.trainer.world_size > 1)
        self.scores.reset()

    def configure_optimizers(self) -> OptimizerLRScheduler:
        config, trainer = self.config, self._trainer
        optimizer = torch.optim.AdamW(
            self.parameters(), config.lr, (config.beta1, config.beta2), config.eps,
            config.weight_decay,
            fused=not (trainer and "mixed" in trainer.precision),  # or Lightning will not clip
        )  # fmt: skip
        self._schedule = LambdaLR(optimizer, lambda step: rate_share(config, step, self._steps()))
        if self.start and self._step == self.start.step:
            optimizer.load_state_dict(
                optimizer.state_dict() | {"state": self.start.optimizer_state}
            )
            self._schedule.last_epoch = self.start.step
        return {
            "optimizer": optimizer,
            "lr_scheduler": {"scheduler": self._schedule, "interval": "step"},
        }

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: Any = None, gradient_clip_algorithm: Any = None
    ) -> None:
        limit = self.config.clip if gradient_clip_val is None else gradient_clip_val
        self.clip_gradients(optimizer, limit, gradient_clip_algorithm)

    def configure_callbacks(self) -> list[Callback]:
        given = any(isinstance(x, Arithmetic) for x in self.trainer.callbacks)
        if given or (self.own_model and not self.config.threads):
            return []
        return [Arithmetic(useful_threads(self.config, self.task))]

    @LightningModule.trainer.setter  # type: ignore[attr-defined]
    def trainer(self, trainer: Trainer | None) -> None:
        """No hook is early enough: by then Lightning has put 1,000 epochs in place of no limit."""
        LightningModule.trainer.fset(self, trainer)  # type: ignore[attr-defined]
        fitting = trainer and trainer.state.fn == "fit"
        if trainer and fitting and trainer.max_steps == -1 and trainer.max_epochs in (None, -1):
            trainer.fit_loop.epoch_loop.max_steps = max(self.config.steps, trainer.min_steps or 0)

    def _steps(self) -> int:
        """The length of the schedule. It stretches for a Trainer that goes past `config.steps`."""
        return max(self._config.steps, self._planned)

    def on_fit_start(self) -> None:
        if self.start and self._step == self.start.step and self._step:
            loop, epoch_steps = self.trainer.fit_loop, self.config.val_every
            loop.load_state_dict(loop.state_dict() | fit_loop_at(self._step, epoch_steps))
            loop.epoch_loop.restarting = bool(self._step % epoch_steps)

    def on_train_start(self) -> None:
        """The rate follows the present settings, also where a checkpoint has others."""
        planned, schedule = self.trainer.estimated_stepping_batches, self._schedule
        self._planned = int(planned) if planned < float("inf") else 0
        if schedule and any(x.scheduler is schedule for x in self.trainer.lr_scheduler_configs):
            schedule.base_lrs[0] = self.lr
            share = rate_share(self.config, schedule.last_epoch, self._steps())
            schedule.optimizer.param_groups[0]["lr"] = self.lr * share

    def on_train_batch_end(self, *_: Any) -> None:
        self._step = self.global_step
        if self._step == self.trainer.max_steps:
            self.trainer.should_stop = True  # so that a last, short epoch is validated and logged

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self._require_finite()
        checkpoint |= description(self.config, self.own_model)
        # A subclass's own save_hyperparameters() adds our arguments, which are not plain values.
        hparams = checkpoint.get("hyper_parameters", {})
        kept = {k: v for k, v in hparams.items() if k not in ("config", "start", "model")}
        checkpoint["hyper_parameters"] = kept | asdict(self.config)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if checkpoint.get("format_version") == 1:
            checkpoint |= upgraded(checkpoint)
        if self._trainer and "loops" in checkpoint:
            blank = self.trainer.fit_loop.state_dict()
            checkpoint["loops"]["fit_loop"] = blank | checkpoint["loops"]["fit_loop"]
        self._step = checkpoint["global_step"]

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, *args: Any, **kwargs: Any) -> Self:
        """As Lightning's, with our checks of the file. It takes run folders and format 1 too."""
        if isinstance(checkpoint_path, str | Path):
            checkpoint_path = find_checkpoint(checkpoint_path).absolute()
            stored, content = read_content(checkpoint_path)
            if content.get("own_model") and cls is SignalModule and "model" not in kwargs:
                raise UserError(f"{checkpoint_path} holds a model of your own; give it as model=")
            given = {k: v for k, v in kwargs.items() if k in SETTINGS and not isinstance(v, Task)}
            config = as_config(kwargs.get("config", stored), **given)
            with checkpoint_path.open("rb") as file:  # a name could be taken for a URL
                options: dict[str, Any] = asdict(config) | kwargs | {"config": config}
                return super().load_from_checkpoint(file, *args, **options)
        return super().load_from_checkpoint(checkpoint_path, *args, **kwargs)

    @torch.no_grad()
    def _require_finite(self) -> None:
        values = list(self.parameters())
        if not self.own_model:  # weights can be finite and yet so large that the output is not
            probe = torch.arange(self.task.steps, device=self.device) % len(self.task.symbols)
            with answering(self.model):
                values.append(self.model.forward(probe[None]))
        if not all(value.isfinite().all() for value in values):
            raise self.diverged()

    def diverged(self) -> DivergedError:
        return DivergedError(
            f"the loss is not finite at step {self.step}; try a lower --lr than "
            f"{self.config.lr:g}. The last good checkpoint is kept"
        )
