"""`train`: from settings, or from a stopped run, to a finished `Run`."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from signal_task import memory
from signal_task.api.opening import open_run
from signal_task.config import Config
from signal_task.config.parts import mixers_of, reads_position_ids, scheme_of
from signal_task.config.resolve import Layer, left_out, resolve
from signal_task.config.settings import SOFTMAX, TRANSFORMER
from signal_task.config.values import coerce_all
from signal_task.errors import UserError
from signal_task.registry import sources
from signal_task.runs.config_files import read_layer
from signal_task.runs.folders import CHECKPOINT, find_checkpoint, run_folder_of
from signal_task.runs.resuming import resumed_config
from signal_task.system.files import user_path
from signal_task.system.stopping import StopRequest
from signal_task.tasks import Task, make_task
from signal_task.tasks.checks import check_ids_are_read, check_task, own_ids
from signal_task.views.terminal import say

if TYPE_CHECKING:
    from pytorch_lightning import Callback
    from torch import nn

    from signal_task.api.run import Run


def train(
    config: Config | Mapping[str, Any] | str | Path | list[Layer] | None = None,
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
    layers = config if isinstance(config, list) else [read_layer(config)]
    place = None if folder is None else user_path(folder)
    if place and resume is None and (place / CHECKPOINT).exists():
        resume = place
    if resume and isinstance(config, Config):  # All of it must agree, and not only what was given.
        layers = [Layer("the config", config.in_use(), config.file)]
    layers = [*layers, Layer("Python", coerce_all(settings))]
    with nullcontext(stop) if stop else StopRequest() as stop:
        chosen, stopped = planned(layers, resume, model)
        if stopped and stopped.step >= chosen.steps:
            if verbose:
                finished = f"{stopped.path} is finished, at step {stopped.step}"
                say(f"{finished}. A larger --steps extends it.")
            return stopped
        task = checked_task(chosen, is_new=not stopped)
        for notice in notices(chosen, task, layers) if verbose and not stopped else ():
            say(notice)

        from signal_task.api.run import Run
        from signal_task.training.launch import launch

        place, start = (stopped.path, stopped.checkpoint) if stopped else (place, None)
        extra = list(callbacks) if isinstance(callbacks, Iterable) else [callbacks]
        return Run(*launch(chosen, task, place, start, model, extra, stop, verbose))


def planned(
    layers: list[Layer], resume: "str | Path | Run | None", model: "nn.Module | None" = None
) -> "tuple[Config, Run | None]":
    """The config to train with, and the run that it continues."""
    if resume is None:
        return resolve(*layers, reread=True), None
    stopped = _stopped_run(resume, model)
    return resumed_config(stopped.config, *layers), stopped


def checked_task(config: Config, is_new: bool, causal: bool = False) -> Task:
    """`causal` forbids any model to look ahead."""
    task = make_task(config)
    if not config.wants_gpu:  # Only torch knows a GPU's memory.
        memory.require_for_training(config, task)
    check_task(config, task)
    if is_new:
        check_ids_are_read(config, task)
    if is_new and (config.mixer != SOFTMAX or sources(vars(config)).keys() - {"task"}):
        from signal_task.analysis.parts import check_own_parts  # These have loaded torch already.
        from signal_task.system.devices import device_for

        check_own_parts(config, task, device_for(config), causal)
    return task


def notices(config: Config, task: Task, layers: list[Layer]) -> Iterator[str]:
    if names := left_out(config, *layers):
        yield f"Left out, as nothing in this run reads it: {', '.join(names)}."
    if unable := sorted({x.name for x in mixers_of(config) if not x.takes(scheme_of(config))}):
        yield f"pos_enc {config.pos_enc} does not act in the layers of {', '.join(unable)}."
    if config.model != TRANSFORMER and own_ids(task) is not None and not reads_position_ids(config):
        yield f"The {task.name} task has position ids, and the {config.model} model takes none."


def _stopped_run(run: "str | Path | Run", model: "nn.Module | None") -> "Run":
    path = find_checkpoint(run if isinstance(run, str | Path) else run.path)
    if run_folder_of(path) is None:
        raise UserError(f"{path} is not a run's latest checkpoint; copy it to RUN/{CHECKPOINT}")

    from signal_task.nn.model import eval_mode

    with nullcontext() if model is None else eval_mode(model):  # its parts keep their modes
        stopped = open_run(path, model)
    moments = list(stopped.checkpoint.optimizer_state.values())
    if stopped.step and not (moments and all("exp_avg_sq" in state for state in moments)):
        raise UserError(f"{path} holds no AdamW state; resume it with the Trainer that saved it")
    return stopped
