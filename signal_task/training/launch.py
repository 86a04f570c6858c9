"""Starting or continuing a run: choosing its hardware, and claiming and locking its folder."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pytorch_lightning import Callback
from torch import nn

from signal_task.analysis.bounds import order_blind_limit
from signal_task.checkpoints import Checkpoint, read_content
from signal_task.config import Config
from signal_task.config.files import write_config
from signal_task.errors import DivergedError, UserError
from signal_task.runs.folders import CHECKPOINT, CONFIG, claim_run_folder, locked
from signal_task.system.environment import without
from signal_task.system.files import user_path
from signal_task.system.stopping import Interrupted, Stopped, StopRequest
from signal_task.tasks import Task
from signal_task.training.board import still_improving
from signal_task.training.hardware import choose_hardware
from signal_task.training.module import SignalModule
from signal_task.training.progress import StepProgress
from signal_task.training.run import fit, torch_defaults
from signal_task.views.terminal import say

_ONE_AT_A_TIME = threading.RLock()  # a run borrows the process's threads, generator and variables


def launch(
    config: Config,
    task: Task,
    folder: Path | None,
    start: Checkpoint | None,
    model: nn.Module | None,
    callbacks: Sequence[Callback],
    stop: StopRequest,
    verbose: bool,
) -> tuple[Checkpoint, dict[str, float] | None]:
    """The trained run, and its last metrics. Those are None on all ranks but the main one."""
    with _ONE_AT_A_TIME, without("PL_TRAINER_", "PL_GLOBAL_SEED"), torch_defaults():
        hardware = choose_hardware(config, task)
        module = SignalModule(config, task, start, model=model)
        if not module.model.training:  # as the model of an earlier run is
            module.train()
        module.log_every_step = bool(callbacks)
        if not hardware.is_main:
            # If this rank left with an error code, its launcher would kill the main rank before
            # that had spoken.
            with suppress(Stopped, DivergedError):
                return _trained(module, fit(module, Path(), hardware, stop, callbacks)), None
            raise SystemExit(0)
        if stop.requested() and hardware.processes == 1 and not start:  # nothing to save yet
            raise Interrupted(Stopped(stop.requested()), None, 0, config.steps)

        folder = folder or claim_run_folder(user_path(config.savepath))
        with locked(folder):
            if start and read_content(start.path)[1]["global_step"] != start.step:
                raise UserError(
                    f"{folder} was in use: another process has just advanced it; try again"
                )
            if not (start and start.config == config and (folder / CONFIG).exists()):
                write_config(folder / CONFIG, config)
            if verbose:
                callbacks = [*callbacks, StepProgress(module)]
                for notice in filter(None, [hardware.notice, task.answer_kind.notice]):
                    say(notice)
                say(
                    f"Resuming {folder} from step {start.step}"
                    if start
                    else f"Training in {folder}"
                )
            try:
                fit(module, folder, hardware, stop, callbacks)
            except Stopped as stopped:
                raise Interrupted(stopped, folder, module.step, config.steps) from None
            if verbose and (note := still_improving(folder, order_blind_limit(config, task))):
                say(note)
    return _trained(module, folder), {
        tag: float(value) for tag, value in module.trainer.callback_metrics.items()
    }


def _trained(module: SignalModule, folder: Path) -> Checkpoint:
    module.zero_grad()
    model = module.model.cpu().eval()
    path, own = folder / CHECKPOINT, module.own_model
    return Checkpoint(path, module.config, module.task, model, module.step, {}, own)
