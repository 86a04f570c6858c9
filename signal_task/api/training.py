"""`train`: from settings, or from a stopped run, to a finished `Run`."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from signal_task import memory
from signal_task.api.opening import open_run
from signal_task.config import Config
from signal_task.config.files import read_settings
from signal_task.config.from_task import with_file
from signal_task.config.settings import coerce_all
from signal_task.errors import UserError
from signal_task.runs.folders import CHECKPOINT, find_checkpoint, run_folder_of
from signal_task.runs.resuming import resumed_config
from signal_task.system.files import user_path
from signal_task.system.stopping import StopRequest
from signal_task.tasks import make_task
from signal_task.tasks.checks import check_ids_are_read, check_task
from signal_task.views.terminal import say

if TYPE_CHECKING:
    from pytorch_lightning import Callback
    from torch import nn

    from signal_task.api.run import Run


def train(
    config: Config | Mapping[str, Any] | str | Path | None = None,
    *,
    resume: "str | Path | Run | None" = None,
    callbacks: "Iterable[Callback]" = (),
    model: "nn.Module | str | None" = None,
    verbose: bool = True,
    folder: str | Path | None = None,
    stop: StopRequest | None = None,
    **settings: Any,
) -> "Run":
    """Train a model. `config` is a preset's name, a file or a `Config`; keywords override it.

    `resume` continues a run. `model` is a name, or any module from ids to logits.
    `folder` is where to train, or go on training, in place of a new one under `savepath`.
    Ctrl-C saves the run and raises `KeyboardInterrupt`; `stop` replaces the signals as the cue.
    """
    if isinstance(model, str):
        model, settings = None, settings | {"model": model}
    given = read_settings(config) | coerce_all(settings)
    place = None if folder is None else user_path(folder)
    if place and resume is None and (place / CHECKPOINT).exists():
        resume = place
        given.pop("savepath", None)
    with nullcontext(stop) if stop else StopRequest() as stop:
        start = None
        if resume is None:
            chosen = with_file(Config(**given), again=True)
        else:
            place, stopped = _stopped_run(resume, model)
            start = stopped.checkpoint
            chosen = resumed_config(start.config, given)
            if start.step >= chosen.steps:
                if verbose:
                    say(f"{place} is finished, at step {start.step}. A larger --steps extends it.")
                return stopped
        task = make_task(chosen)
        if not chosen.gpus and chosen.accelerator in (None, "cpu"):  # only torch knows a GPU's
            memory.require_for_training(chosen, task)
        check_task(chosen, task)
        if resume is None:
            check_ids_are_read(chosen, task)
        from signal_task.api.run import Run
        from signal_task.training.launch import launch

        extra = list(callbacks) if isinstance(callbacks, Iterable) else [callbacks]
        return Run(*launch(chosen, task, place, start, model, extra, stop, verbose))


def _stopped_run(run: "str | Path | Run", model: "nn.Module | None") -> "tuple[Path, Run]":
    path = find_checkpoint(run if isinstance(run, str | Path) else run.path)
    if (folder := run_folder_of(path)) is None:
        raise UserError(f"{path} is not a run's latest checkpoint; copy it to RUN/{CHECKPOINT}")

    from signal_task.nn.model import answering

    with nullcontext() if model is None else answering(model):  # its parts keep their modes
        stopped = open_run(path, model)
    moments = list(stopped.checkpoint.optimizer_state.values())
    if stopped.step and not (moments and all("exp_avg_sq" in state for state in moments)):
        raise UserError(f"{path} holds no AdamW state; resume it with the Trainer that saved it")
    return folder, stopped
