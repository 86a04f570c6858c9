"""What TensorBoard shows beside the module's metrics: settings, the limit, heatmaps."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback
from pytorch_lightning.loggers import TensorBoardLogger
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.compat.proto.summary_pb2 import Summary
from torch.utils.tensorboard import SummaryWriter
from torch.utils.tensorboard.summary import hparams

from signal_task.analysis.bounds import order_blind_limit
from signal_task.analysis.example import run_example
from signal_task.config import SETTINGS
from signal_task.seeds import stream
from signal_task.training.module import SignalModule
from signal_task.training.schedule import heatmap_steps
from signal_task.views.heatmaps import Heatmap, example_heatmaps, to_png

FIXED_INPUTS = 2


class RunLogger(TensorBoardLogger):
    def __init__(self, folder: Path, step: int) -> None:
        # TensorBoard reads logs in the order of their names, which hold the time to the second.
        if any(folder.glob(f"events.out.tfevents.{int(time.time())}.*")):
            time.sleep(1)
        # purge_step hides whatever a killed run logged after the checkpoint that it resumes from.
        super().__init__(
            folder.absolute(), name="", version="", default_hp_metric=False,
            purge_step=step + 1, max_queue=1000,
        )  # fmt: skip

    def save(self) -> None:
        """Without Lightning's hparams.yaml: config.yaml has the settings."""
        self.experiment.flush()


class Board(Callback):
    def __init__(self, module: SignalModule, logger: RunLogger) -> None:
        self.module, self.logger = module, logger
        config, task = module.config, module.task
        # The same inputs in every run, so that pictures compare across seeds too.
        self.inputs = task.sample(stream(0, "example"), FIXED_INPUTS, task.max_len)
        self.heatmap_steps = heatmap_steps(config)

    def on_train_start(self, *_: Any) -> None:
        self._log_settings()
        self._log_limit()

    def on_train_batch_end(self, *_: Any) -> None:
        if self.module.step in self.heatmap_steps:
            self._log_heatmaps()

    def _log_settings(self) -> None:
        config = self.module.config
        groups = ("task", "model", "recipe")
        shown = {k: v for k, v in asdict(config).items() if SETTINGS[k].metadata["group"] in groups}
        shown |= {"heads": config.heads or 0, "min_len": config.shortest}  # a column has one type
        writer = self.logger.experiment
        # Not log_hyperparams: it would put a made-up first point on each curve.
        _columns, values, _status = hparams(shown, {})
        # Without declared columns, TensorBoard first shows the settings in which runs differ.
        writer.file_writer.add_summary(values, self.module.step)
        charts = {name: ["Multiline", [f"^{name}/"]] for name in ("loss", "accuracy")}
        writer.add_custom_scalars({"training, validation and the order-blind limit": charts})

    def _log_limit(self) -> None:
        """As a run of its own with the validation tags, which puts it on the same charts."""
        module = self.module
        limit = order_blind_limit(module.config, module.task)
        if limit.loss is None or not module.task.order_matters:
            return
        name = "order_blind_limit" if limit.binding else "order_blind_reference"
        with SummaryWriter(str(Path(self.logger.log_dir, name)), purge_step=0) as writer:
            for step in (0, module.config.steps):
                writer.add_scalar("loss/val", limit.loss, step)
                writer.add_scalar("accuracy/val", limit.accuracy, step)

    def _log_heatmaps(self) -> None:
        module = self.module
        pictures: dict[str, Heatmap] = {}
        for number, tokens in enumerate(self.inputs, 1):
            example = run_example(module.model, module.task, tokens)
            for name, heatmap in example_heatmaps(example).items():
                same_for_all = name == "position_norms"
                pictures.setdefault(name if same_for_all else f"{name}/input_{number}", heatmap)
        for tag, heatmap in pictures.items():
            image = Summary.Image(encoded_image_string=to_png(heatmap))
            summary = Summary(value=[Summary.Value(tag=tag, image=image)])
            self.logger.experiment.file_writer.add_summary(summary, module.step)


def validation_curve(folder: Path) -> list[list[float]]:
    """Rows of (step, loss, accuracy) from a run's logs. A step logged again replaces the first."""
    logged = {
        (event.step, value.tag): value.simple_value
        for file in sorted(folder.glob("events.out.*"))
        for event in LegacyEventFileLoader(str(file)).Load()
        for value in event.summary.value
    }
    steps = sorted(step for step, tag in logged if tag == "accuracy/val")
    return [[step, logged[step, "loss/val"], logged[step, "accuracy/val"]] for step in steps]
