"""`train.py`: start a run, or resume one."""

from argparse import Namespace
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from signal_task import memory
from signal_task.analysis.bounds import order_blind_limit
from signal_task.config import SETTINGS, Config
from signal_task.config_files import read_config
from signal_task.errors import DivergedError, UserError
from signal_task.files import user_path
from signal_task.flags import given_settings
from signal_task.runs import CHECKPOINT, claim_run_folder, find_checkpoint, locked, run_folder_of
from signal_task.stopping import Stopped, StopRequest
from signal_task.tasks import make_task
from signal_task.views.captions import limit_text
from signal_task.views.terminal import command_line, say, shell_line

if TYPE_CHECKING:
    from signal_task.checkpoints import Checkpoint

DEVICE_CHOICE = ("gpus", "accelerator", "devices")
FREE_ON_RESUME = (
    *DEVICE_CHOICE,
    "num_nodes",
    "threads",
    "save_every",
    "log_every",
    "val_every",
    "heatmaps",
)


def requested_settings(args: Namespace) -> dict[str, Any]:
    return (read_config(args.config) if args.config else {}) | given_settings(args)


def run(args: Namespace) -> int:
    given = requested_settings(args)
    with StopRequest() as stop:
        if args.resume is not None:
            return _resume(find_checkpoint(args.resume), given, stop)
        config = Config(**given)
        task = make_task(config)
        if not config.gpus and config.accelerator != "cuda":  # only torch knows a GPU's memory
            memory.require_for_training(config, task)
        return _train(config, None, None, stop)


def _resume(path: Path, given: dict[str, Any], stop: StopRequest) -> int:
    folder = run_folder_of(path)
    if folder is None:
        raise UserError(f"{path} is not a run's latest checkpoint; copy it to RUN/{CHECKPOINT}")
    from signal_task.checkpoints import read_checkpoint

    start = read_checkpoint(path)
    config = resumed_config(start.config, given)
    if start.step < config.steps:
        return _train(config, folder, start, stop)
    say(f"{folder} is finished, at step {start.step}. A larger --steps would extend it.")
    return 0


def resumed_config(stored: Config, given: dict[str, Any]) -> Config:
    """Where a run works and how often it reports may change. What it learns from may not."""
    for name, value in given.items():
        extends = name == "steps" and value > stored.steps
        if value != getattr(stored, name) and name not in FREE_ON_RESUME and not extends:
            raise UserError(
                f"--{name} {value} conflicts with this run's {getattr(stored, name)}; "
                "leave it out, or start a new run"
            )
    if given.keys() & DEVICE_CHOICE:  # a new choice of device replaces the whole of the old one
        given = {name: SETTINGS[name].default for name in DEVICE_CHOICE} | given
    return replace(stored, **given)


def _train(
    config: Config, folder: Path | None, start: "Checkpoint | None", stop: StopRequest
) -> int:
    from signal_task.checkpoints import read_checkpoint
    from signal_task.training.batches import validation_size
    from signal_task.training.hardware import choose_hardware
    from signal_task.training.module import SignalModule
    from signal_task.training.progress import StepProgress
    from signal_task.training.run import fit

    task = make_task(config)
    hardware = choose_hardware(config, task)
    module = SignalModule(config, task, start)
    if not hardware.is_main:
        # The main rank reports what all ranks share. If this one left with an error code,
        # its launcher would kill the main rank before that had spoken.
        with suppress(Stopped, DivergedError):
            fit(module, Path(), hardware, stop)
        return 0
    if stop.requested() and hardware.processes == 1 and not start:  # nothing to save yet
        return Stopped(stop.requested()).exit_code

    folder = folder or claim_run_folder(user_path(config.savepath))
    with locked(folder):
        if start and read_checkpoint(start.path).step != start.step:
            raise UserError(f"{folder} was in use: another process has just advanced it; try again")
        if hardware.notice:
            say(hardware.notice)
        say(f"Resuming {folder} from step {start.step}" if start else f"Training in {folder}")
        try:
            fit(module, folder, hardware, stop, [StepProgress(module)])
        except Stopped as stopped:
            say(f"Stopped at step {module.step} of {config.steps} and saved. To continue:")
            say(f"  {command_line('train', '--resume', folder)}")
            return stopped.exit_code

    loss, accuracy = module.latest["loss/val"], module.latest["accuracy/val"]
    sample = f"{validation_size(task):,} random inputs"
    say(f"Finished {config.steps} steps. On {sample}: loss {loss:.4f}, accuracy {accuracy:.1%}")
    say(limit_text(order_blind_limit(config, task), task))
    say("Next:")
    say(f"  {shell_line('tensorboard', '--logdir', folder.parent)}")
    say(f"  {command_line('test', '--ckpt', folder / CHECKPOINT)}")
    return 0
