"""What a Trainer of the user's own leaves unset comes from the module: where to stop, and where to
start. `train` gives its Trainer both, and needs none of this."""

import math
import sys
import warnings
from typing import Any

from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Timer

from signal_task.errors import UserError
from signal_task.training.schedule import ValidateLastStep


class TrainerDefaults(LightningModule):
    """It acts when a Trainer is attached. By the first hook, Lightning has chosen its checkpoint,
    and has put 1,000 epochs in place of no limit."""

    def __init__(self, *args: Any, **named: Any) -> None:
        super().__init__(*args, **named)
        if "lightning.pytorch" in sys.modules:  # its own refusal does not give the cause
            message = "lightning.pytorch refuses a SignalModule: use pytorch_lightning.Trainer"
            warnings.warn(message, stacklevel=3)

    @LightningModule.trainer.setter  # type: ignore[attr-defined]
    def trainer(self, trainer: Any) -> None:
        LightningModule.trainer.fset(self, trainer)  # type: ignore[attr-defined]
        if isinstance(trainer, Trainer):
            resume_from_start(trainer, self)
            StopAtConfigSteps.offer(trainer)

    def on_load_checkpoint(self: Any, checkpoint: dict[str, Any]) -> None:
        if self._trainer and isinstance(self.trainer.ckpt_path, _Start):
            self.trainer.ckpt_path = None
            if checkpoint["global_step"] != self.start.step:
                raise UserError(f"{self.start.path} has changed since it was read; read it again")
            checkpoint["state_dict"] |= self.model.state_dict(prefix="model.")  # perhaps edited
        super().on_load_checkpoint(checkpoint)


class _Start(str):
    """A `ckpt_path` that we set, and so must take back before a `test` or another `fit`."""


def resume_from_start(trainer: Trainer, module: Any) -> None:
    """Turns `start=` into a `ckpt_path`, until the module has gone past that step."""
    start = module.start
    if trainer.state.fn == "fit" and start and module.step_reached <= start.step:
        trainer.ckpt_path = _Start(start.path.absolute())
    elif isinstance(trainer.ckpt_path, _Start):
        trainer.ckpt_path = None


class StopAtConfigSteps(ValidateLastStep):
    """Gives a Trainer with no limit one in steps, and the same in epochs, which SWA plans by."""

    @classmethod
    def offer(cls, trainer: Any) -> None:
        timed = any(isinstance(x, Timer) and x.time_remaining() for x in trainer.callbacks)
        unlimited = trainer.max_steps == -1 and trainer.max_epochs in (None, -1) and not timed
        if trainer.state.fn == "fit" and unlimited:
            trainer.fit_loop.max_epochs = -1
            trainer.callbacks = [cls(), *trainer.callbacks]

    def on_fit_start(self, trainer: Trainer, module: Any) -> None:
        loop = trainer.fit_loop
        if (trainer.max_steps, trainer.max_epochs) != (-1, -1):
            return
        loop.epoch_loop.max_steps = max(module.config.steps, trainer.min_steps or 0)
        loop.setup_data()
        if 0 < (batches := trainer.num_training_batches) < math.inf:
            each = math.ceil(batches / trainer.accumulate_grad_batches)
            loop.epoch_loop.max_steps = max(trainer.max_steps, each * (trainer.min_epochs or 0))
            loop.max_epochs = math.ceil(trainer.max_steps / each)
        if trainer.ckpt_path:  # a loader gets its state back only if it is set up after the loop
            loop._combined_loader = None
