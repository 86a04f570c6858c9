"""When and how a run saves: at the start, at intervals, on a signal and at the end."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.plugins.io import TorchCheckpointIO

from signal_task.checkpoints import read_content, upgraded, write_checkpoint
from signal_task.runs.folders import CHECKPOINT, snapshot_path
from signal_task.runs.migrations import fit_loop_at
from signal_task.system.files import make_writable_folder
from signal_task.system.stopping import Stopped, StopRequest
from signal_task.training.module import SignalModule
from signal_task.training.recorded import diverged
from signal_task.training.schedule import snapshot_steps


class RunCheckpointIO(TorchCheckpointIO):
    """Lightning's own writer can lose the previous file, and hides a failure to write."""

    def __init__(self, epoch_steps: int) -> None:
        self.epoch_steps = epoch_steps

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, **_: Any) -> None:  # type: ignore[override]
        make_writable_folder(Path(path).parent)
        write_checkpoint(Path(path), checkpoint)

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        """Loads a checkpoint, and counts its epochs anew, since `val_every` may change on a
        resume."""
        content = upgraded(read_content(Path(path))[1])
        step = content["global_step"]
        counters = content["loops"]["fit_loop"] = fit_loop_at(step, self.epoch_steps)
        if step % self.epoch_steps == 0:  # Lightning will count the validation that it skips
            counters["epoch_loop.state_dict"]["_batches_that_stepped"] -= 1
        return {"optimizer_states": []} | content | {"lr_schedulers": []}  # the step gives the rate


class Saver(Checkpoint):
    """Saves between steps, once the last is validated and logged. `ModelCheckpoint` saves before
    that, so a run resumed from its file would have gaps in its curves."""

    def __init__(
        self, module: SignalModule, folder: Path, stop: StopRequest, flush_logs: Callable[[], None]
    ) -> None:
        self.module, self.folder, self.stop = module, folder, stop
        self.flush_logs, self.first_step = flush_logs, module.step
        self.snapshots = snapshot_steps(module.config.snapshots, module.config.steps)
        self.saving = False

    def on_train_start(self, trainer: Trainer, *_: Any) -> None:
        self.stop.listen()  # Lightning's SIGTERM handler would exit 0 without saving
        self.folder = trainer.strategy.broadcast(self.folder)

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        signal_number = self.stop.requested()
        if trainer.world_size > 1:  # a signal may reach one rank only, and all must stop together
            mine = torch.tensor(signal_number, device=self.module.device)
            signal_number = int(trainer.strategy.reduce(mine, reduce_op="max"))
        step = trainer.global_step
        due = step == self.first_step or step % self.module.config.save_every == 0
        self._save(trainer, due or bool(signal_number))
        if signal_number:
            raise Stopped(signal_number)

    def on_validation_end(self, trainer: Trainer, *_: Any) -> None:
        if not math.isfinite(trainer.callback_metrics.get("loss/val", 0)):
            raise diverged(self.module)

    def on_train_end(self, trainer: Trainer, *_: Any) -> None:
        self._save(trainer, True)

    def on_save_checkpoint(self, trainer: Trainer, _: Any, checkpoint: dict[str, Any]) -> None:
        if self.saving:  # Lightning's counters already include the batch that has yet to run
            counters = fit_loop_at(trainer.global_step, self.module.config.val_every)
            checkpoint["loops"]["fit_loop"] |= counters

    def _save(self, trainer: Trainer, latest: bool) -> None:
        step = trainer.global_step
        paths = [snapshot_path(self.folder, step)] if step in self.snapshots else []
        self.saving = True
        for path in [*paths, self.folder / CHECKPOINT] if latest else paths:
            self.flush_logs()  # or a kill could leave a gap in the curves before this step
            trainer.save_checkpoint(path, weights_only=False)
        self.saving = False
