"""A run's TensorBoard log, and what it shows beside the module's metrics."""

import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback
from pytorch_lightning.loggers import TensorBoardLogger
from pytorch_lightning.utilities import rank_zero_only
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from torch.utils.tensorboard.summary import hparams

from signal_task.analysis.bounds import order_blind_limit
from signal_task.results.scores import Limit
from signal_task.shares import still_falling
from signal_task.training.module import SignalModule

LIMIT_ROOM = 0.05  # three standard errors of an accuracy on 1,000 inputs


class RunLogger(TensorBoardLogger):
    def __init__(self, folder: Path, step: int) -> None:
        # TensorBoard reads logs in the order of their names, which hold the time to the second.
        if any(folder.glob(f"events.out.tfevents.{int(time.time())}.*")):
            time.sleep(1)
        # purge_step hides whatever a killed run logged after the checkpoint that it resumes from.
        super().__init__(
            ".", name="", version="", default_hp_metric=False,
            purge_step=step + 1, max_queue=1000, flush_secs=2,
        )  # fmt: skip
        self.folder = str(folder.absolute())

    @property
    def log_dir(self) -> str:
        """Gives the folder as it was typed. Lightning would expand `$NAME` in it, and take `a::b`
        for a URL."""
        return self.folder

    @property
    def save_dir(self) -> str:
        return self.folder

    @property
    def root_dir(self) -> str:
        return ""  # nothing for Lightning to create

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        """Logs at step N after N updates. Lightning itself numbers that update N − 1."""
        shown = {tag: value for tag, value in metrics.items() if tag != "epoch"}
        super().log_metrics(shown, None if step is None else step + 1)

    def save(self) -> None:
        """Does not write Lightning's hparams.yaml, as config.yaml has the settings."""

    @rank_zero_only
    def flush(self) -> None:
        self.experiment.flush()


class Board(Callback):
    def __init__(self, module: SignalModule, logger: RunLogger) -> None:
        self.module, self.logger = module, logger

    def on_train_start(self, *_: Any) -> None:
        self._log_settings()
        self._log_limit()

    def on_train_batch_end(self, trainer: Any, *_: Any) -> None:
        if trainer.global_step == 1 < min(trainer.log_every_n_steps, trainer.max_steps):
            self.logger.log_metrics(trainer.logged_metrics, 0)

    def _log_settings(self) -> None:
        config, task, writer = self.module.config, self.module.task, self.logger.experiment
        shown = config.flat("task", "model", "recipe") | {"min_len": task.lengths[0]}
        shown = {k: 0 if v is None else v for k, v in shown.items()}  # A column has one type.
        # Not log_hyperparams: it would put a made-up first point on each curve.
        _columns, values, _status = hparams(shown, {})
        # Without declared columns, TensorBoard first shows the settings in which runs differ,
        # and then the last value of the first five tags. The limit's tags sort after those.
        writer.file_writer.add_summary(values, self.module.step)
        charts = {
            name: ["Multiline", [f"^{name}/", f"^order_blind.*/{name}"]]
            for name in ("loss", "accuracy")
        }
        writer.add_custom_scalars({"training, validation and the order-blind limit": charts})

    def _log_limit(self) -> None:
        module = self.module
        limit = order_blind_limit(module.config, module.task)
        if limit.loss is None or not module.task.order_matters:
            return
        name = (
            "order_blind_limit"
            if limit.binding and not module.own_model
            else "order_blind_reference"
        )
        for step in (module.step, module.config.steps):
            self.logger.experiment.add_scalar(f"{name}/loss", limit.loss, step)
            self.logger.experiment.add_scalar(f"{name}/accuracy", limit.accuracy, step)


def _logged(folder: Path) -> dict[str, dict[int, float]]:
    """Each tag's values by step, from a run's logs. A step logged again replaces the first."""
    found: dict[str, dict[int, float]] = defaultdict(dict)
    for file in sorted(folder.glob("events.out.*")):
        for event in LegacyEventFileLoader(str(file)).Load():
            for value in event.summary.value:
                found[value.tag][event.step] = value.simple_value
    return found


def validation_curve(folder: Path) -> list[list[float]]:
    """Rows of (step, loss, accuracy)."""
    logged = _logged(folder)
    return [
        [step, logged["loss/val"][step], x] for step, x in sorted(logged["accuracy/val"].items())
    ]


def training_seconds(folder: Path) -> float | None:
    """From the first entry of each log to its last. A resumed run has several logs."""
    logs = (LegacyEventFileLoader(str(file)).Load() for file in folder.glob("events.out.*"))
    times = [[event.wall_time for event in log if event.summary.value] for log in logs]
    return round(sum(max(each) - min(each) for each in times if each), 2) or None


def still_improving(folder: Path, limit: Limit) -> str | None:
    """A sentence if the run ended with mistakes, and its loss fell by a twentieth in the last
    quarter. A run that is too short for two validations is judged by its training batches."""
    logged = _logged(folder)
    last = max(logged["accuracy/val"], default=0)
    # Steps cannot take a blind model past its limit. A validation is a sample, so it needs room.
    reachable = (limit.accuracy or 0) - LIMIT_ROOM if limit.binding else 1
    if not last or logged["accuracy/val"][last] >= reachable:
        return None
    has_curve = min(logged["loss/val"]) <= 0.75 * last
    name, losses = (
        ("validation", logged["loss/val"]) if has_curve else ("training", logged["loss/train"])
    )
    if (start := still_falling(losses)) is None:
        return None
    return (
        f"The run was still improving: its {name} loss fell from {losses[start]:.4f} at step "
        f"{start} to {losses[max(losses)]:.4f}. More --steps may help."
    )
