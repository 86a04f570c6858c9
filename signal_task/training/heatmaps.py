"""A callback that draws the model's attention as it trains."""

from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers import TensorBoardLogger
from tensorboard.compat.proto.summary_pb2 import Summary
from torch import nn

from signal_task.analysis.example import example_tokens, run_example
from signal_task.errors import NoAnswer, UserError
from signal_task.labels import IGNORED
from signal_task.nn.wrappers import is_ours
from signal_task.system.files import make_writable_folder, write_pictures
from signal_task.tasks import NextTokenTask, Task
from signal_task.training.schedule import heatmap_steps
from signal_task.views.charts.heatmap_images import answer_card, example_heatmaps, to_card

FIXED_INPUTS = 2


class Heatmaps(Callback):
    """Draws `times` times, by default `config.heatmaps`. The pictures go to each TensorBoard
    logger or, if there is none, to `heatmaps/` in the Trainer's `log_dir`."""

    def __init__(self, times: int | None = None) -> None:
        self.times = times
        self.due: set[int] = set()

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        if not is_ours(getattr(module, "model", module)):
            raise UserError("Heatmaps needs a SignalModule with our model, whose taps it reads")
        planned = trainer.estimated_stepping_batches
        steps = int(planned) if 0 < planned < float("inf") else module.config.steps
        self.due = heatmap_steps(
            module.config.heatmaps if self.times is None else self.times, steps
        )

    def on_train_batch_end(self, trainer: Trainer, module: Any, *_: Any) -> None:
        step = trainer.global_step
        if step not in self.due:
            return
        self.due.remove(step)  # with accumulation, several batches end at one step
        boards = [x for x in trainer.loggers if isinstance(x, TensorBoardLogger)]
        folder = None if boards else Path(trainer.log_dir or "", "heatmaps")  # all ranks must ask
        if not trainer.is_global_zero:
            return
        pictures = pictures_of(module.model, module.task)
        for board in boards:
            add_pictures(board, pictures, step)
        if folder:
            make_writable_folder(folder)
            named = {f"{k.replace('/', '_')}_step_{step}": png for k, png in pictures.items()}
            write_pictures(folder, named)


def pictures_of(model: nn.Module, task: Task) -> dict[str, bytes]:
    """By tag. The inputs are the same in every run, so that pictures compare across seeds too."""
    pictures: dict[str, bytes] = {}
    for seed in range(FIXED_INPUTS):
        tokens = example_tokens(task, None, seed=seed, public=True)
        try:
            example = run_example(model, task, tokens, write=False)
        except NoAnswer:  # The run has diverged, which its next save or validation will say.
            break
        answer = [i for i, label in enumerate(example.truth) if label != IGNORED]
        for name, heatmap in example_heatmaps(example).items():
            writes = isinstance(task, NextTokenTask) and heatmap.rows is None
            tag = name if name == "position_norms" else f"{name}/input_{seed + 1}"
            pictures[tag] = pictures.get(tag) or (
                answer_card(heatmap, answer) if writes and answer else to_card(heatmap)
            )
    return pictures


def add_pictures(board: TensorBoardLogger, pictures: dict[str, bytes], step: int) -> None:
    for tag, png in pictures.items():  # An earlier `validate` may have closed the board's file.
        value = Summary.Value(tag=tag, image=Summary.Image(encoded_image_string=png))
        board.experiment._get_file_writer().add_summary(Summary(value=[value]), step)
