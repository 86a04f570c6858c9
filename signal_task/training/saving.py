"""When and how the Trainer saves: at the start, at intervals, on a signal and at the end."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.plugins.io import TorchCheckpointIO

from signal_task.checkpoints import write_checkpoint
from signal_task.runs import CHECKPOINT
from signal_task.stopping import Stopped, StopRequest
from signal_task.training.module import SignalModule


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own writer can lose the previous file, and hides a failure to write."""

    def __init__(self, module: SignalModule) -> None:
        self.module = module

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, **_: Any) -> None:  # type: ignore[override]
        write_checkpoint(Path(path), self.module.config, self.module.step, checkpoint)


class Saver(Callback):
    """Acts between bursts, when the last step is fully validated and logged."""

    def __init__(
        self, module: SignalModule, folder: Path, stop: StopRequest, flush_logs: Callable[[], None]
    ) -> None:
        self.module, self.path, self.stop = module, folder / CHECKPOINT, stop
        self.flush_logs, self.first_step = flush_logs, module.step

    def on_train_start(self, *_: Any) -> None:
        self.stop.listen()  # Lightning's SIGTERM handler would exit 0 without saving

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        signal_number = self.stop.requested()
        if trainer.world_size > 1:  # a signal may reach one rank only, and all must stop together
            mine = torch.tensor(signal_number, device=self.module.device)
            signal_number = int(trainer.strategy.reduce(mine, reduce_op="max"))
        step = self.module.step
        due = step == self.first_step or step % self.module.config.save_every == 0
        if due or signal_number:
            self._save(trainer)
        if signal_number:
            raise Stopped(signal_number)

    def on_train_end(self, trainer: Trainer, *_: Any) -> None:
        self._save(trainer)

    @torch.no_grad()
    def _save(self, trainer: Trainer) -> None:
        module = self.module
        # Weights can be finite and yet so large that the model's output is not.
        probe = torch.arange(module.task.steps, device=module.device) % len(module.task.symbols)
        if not all(x.isfinite().all() for x in [module(probe[None]), *module.parameters()]):
            raise module.diverged()
        self.flush_logs()  # or a kill could leave a gap in the curves before this step
        trainer.save_checkpoint(self.path, weights_only=False)
