"""What the Trainer and our callbacks would write of a run, for one that trains in a group."""

import math
import time
from pathlib import Path
from typing import Any

import pytorch_lightning
import torch
from lightning_utilities.core.apply_func import apply_to_collection
from torch import Tensor
from torch.optim import Optimizer

from signal_task.checkpoints import description, write_checkpoint
from signal_task.config import Config
from signal_task.nn.model import eval_mode
from signal_task.nn.wrappers import is_ours
from signal_task.runs.config_files import write_config
from signal_task.runs.folders import CHECKPOINT, CONFIG, locked, snapshot_path
from signal_task.runs.migrations import counters_at
from signal_task.system.files import make_writable_folder
from signal_task.training.board import Board, RunLogger
from signal_task.training.data import Pair
from signal_task.training.heatmaps import add_pictures, pictures_of
from signal_task.training.metrics import about_the_step
from signal_task.training.module import SignalModule
from signal_task.training.recorded import diverged, require_finite
from signal_task.training.replay import Outputs
from signal_task.training.reproducibility import SeededBatches
from signal_task.training.schedule import heatmap_steps, snapshot_steps


class Logbook:
    """It keeps everything until the run has ended, so a run that is cut short leaves nothing."""

    def __init__(
        self, config: Config, module: SignalModule, optimizer: Optimizer, validation: list[Pair]
    ) -> None:
        self.config, self.module, self.optimizer = config, module, optimizer
        self.validation = [tuple(x.to(module.device) for x in pair) for pair in validation]
        self.drawn_at = heatmap_steps(config.heatmaps if is_ours(module.model) else 0, config.steps)
        self.saved_at = {config.steps, *snapshot_steps(config.snapshots, config.steps)}
        self.figures: list[tuple[int, float, dict[str, Any]]] = []  # with the step and the time
        self.pictures: dict[int, dict[str, bytes]] = {}
        self.checkpoints = {0: self._checkpoint(0)} if 0 in self.saved_at else {}

    def note(self, step: int, outputs: Outputs, tokens: Tensor, rate: float) -> None:
        """Reading a figure would make the host wait, so it is copied now and read later."""
        config, module = self.config, self.module
        if step % config.log_every == 0 or step in (1, config.steps):
            loss, accuracy = (x.clone() for x in outputs if x is not None)
            figures = {"loss/train": loss, "accuracy/train": accuracy}
            self.figures.append(
                (step, time.time(), figures | about_the_step(module.task, tokens, rate))
            )
        if step in self.drawn_at:
            self.pictures[step] = pictures_of(module.model, module.task)
        if step % config.val_every == 0 or step == config.steps:
            self.figures.append((step, time.time(), self._validated()))
        if step in self.saved_at:
            self.checkpoints[step] = self._checkpoint(step)

    def write(self, folder: Path) -> None:
        """The last checkpoint comes last, as it is what says that the run is finished."""
        config = self.config
        with locked(folder):
            write_config(folder / CONFIG, config)
            logger = RunLogger(folder, 0)
            Board(self.module, logger).on_train_start()
            for step, when, figures in self.figures:
                for tag, value in figures.items():
                    logger.experiment.add_scalar(tag, float(value), step, walltime=when)
            for step, pictures in self.pictures.items():
                add_pictures(logger, pictures, step)
            logger.experiment.close()
            paths = {
                snapshot_path(folder, x): x for x in snapshot_steps(config.snapshots, config.steps)
            }
            for path, step in (paths | {folder / CHECKPOINT: config.steps}).items():
                make_writable_folder(path.parent)
                write_checkpoint(path, self.checkpoints[step])

    @torch.no_grad()
    def _validated(self) -> dict[str, Tensor]:
        module, draws = self.module, SeededBatches()
        with eval_mode(module.model):
            for index, pair in enumerate(self.validation):
                draws.on_validation_batch_start(None, module, pair, index)
                module.validation_step(pair)
            draws.on_validation_end(None, module)
        tags = module.scores.tags("val")
        module.scores.reset()
        if not math.isfinite(tags.get("loss/val", 0)):
            raise diverged(module)
        return tags

    def _checkpoint(self, step: int) -> dict[str, Any]:
        config, module = self.config, self.module
        require_finite(module)
        state = self.optimizer.state_dict()
        state["param_groups"][0] |= {"lr": config.lr, "initial_lr": config.lr, "capturable": False}
        learned = {"state_dict": module.state_dict(), "optimizer_states": [state]}
        return (
            apply_to_collection(learned, Tensor, lambda x: x.to("cpu", copy=True))
            | {"global_step": step, **counters_at(step, config.val_every), "lr_schedulers": []}
            | {"pytorch-lightning_version": pytorch_lightning.__version__, "callbacks": {}}
            | {"hyper_parameters": config.in_use(), **description(config, module.task, False)}
        )
