"""One run, from its folder to its last checkpoint, under an ordinary Trainer."""

import errno
import logging
import math
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import ProgressBar
from pytorch_lightning.utilities import rank_zero_only
from torch import nn

from signal_task.analysis.bounds import order_blind_limit
from signal_task.checkpoints import Checkpoint, read_content
from signal_task.config import Config
from signal_task.errors import DivergedError, RunError, UserError, memory_errors
from signal_task.nn.wrappers import is_ours
from signal_task.runs.config_files import write_config
from signal_task.runs.folders import CHECKPOINT, CONFIG, claim_run_folder, locked
from signal_task.system.files import user_path
from signal_task.system.machine import without
from signal_task.system.stopping import Interrupted, Stopped, StopRequest
from signal_task.tasks import Task
from signal_task.training.board import Board, RunLogger, still_improving
from signal_task.training.data import SignalData
from signal_task.training.hardware import Hardware, choose_hardware, strategy_for
from signal_task.training.heatmaps import Heatmaps
from signal_task.training.module import SignalModule
from signal_task.training.progress import StepProgress
from signal_task.training.replay import Lane, lane_for
from signal_task.training.replaying import ReplayingModule, would_bypass_hooks
from signal_task.training.reproducibility import DeviceSettings
from signal_task.training.saving import RunCheckpointIO, Saver
from signal_task.training.schedule import ValidateLastStep
from signal_task.views.terminal import remark, say

_ONE_AT_A_TIME = threading.RLock()  # a run borrows the process's threads, generator and variables
# Warnings that our users can do nothing about, or that our flags have already answered.
NOISE = (
    r".*LeafSpec",
    r"GPU available but not used",
    r"The `srun` command is available",
    r"The number of training batches",
    r"This instance was constructed with capturable=True",
)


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
        lane = _lane(config, hardware, model, callbacks)
        make = partial(ReplayingModule, lane) if lane.can_capture else SignalModule
        module = make(config, task, model=model)
        module.step_reached = start.step if start else 0
        if not module.model.training:  # as the model of an earlier run is
            module.train()
        module.log_every_step = bool(callbacks)
        if not hardware.is_main:
            # If this rank left with an error code, its launcher would kill the main rank before
            # that had spoken.
            with suppress(Stopped, DivergedError):
                return _trained(module, fit(module, Path(), start, hardware, stop, callbacks)), None
            raise SystemExit(0)
        if stop.requested() and hardware.processes == 1 and not start:  # nothing to save yet
            raise Interrupted(Stopped(stop.requested()), None, 0, config.steps)

        folder = folder or claim_run_folder(user_path(config.savepath))
        with locked(folder):
            if start and read_content(start.path)[1]["global_step"] != start.step:
                raise UserError(
                    f"{folder} was in use: another process has just advanced it; try again"
                )
            if not (
                start
                and start.config == config
                and start.config.file == config.file
                and (folder / CONFIG).exists()
            ):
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
                with lane.entered():
                    fit(module, folder, start, hardware, stop, callbacks)
            except Stopped as stopped:
                raise Interrupted(stopped, folder, module.step, config.steps) from None
            if verbose and (note := still_improving(folder, order_blind_limit(config, task))):
                say(note)
    return _trained(module, folder), {
        tag: float(value) for tag, value in module.trainer.callback_metrics.items()
    }


def _lane(
    config: Config, hardware: Hardware, model: nn.Module | None, callbacks: Sequence[Callback]
) -> Lane:
    """A step is replayed only where that would bypass nothing."""
    is_plain = hardware.processes == 1 and config.precision.startswith("32") and not callbacks
    device = torch.device(hardware.accelerator)
    return (lane_for if is_plain and not would_bypass_hooks(model) else Lane)(device, remark)


def _trained(module: SignalModule, folder: Path) -> Checkpoint:
    module.zero_grad()
    model = module.model.cpu().eval()
    path, own = folder / CHECKPOINT, module.own_model
    return Checkpoint(path, module.config, module.task, model, module.step, {}, own)


def fit(
    module: SignalModule,
    folder: Path,
    start: Checkpoint | None,
    hardware: Hardware,
    stop: StopRequest,
    extra_callbacks: Sequence[Callback] = (),
) -> Path:
    """Train to the configured step. The caller holds the lock. Only the main rank needs to know
    the folder, and all get it back."""
    config = module.config
    with borrowed_process(hardware.is_main), strategy_for(hardware, config) as strategy:
        logger = RunLogger(folder, module.step)
        saver = Saver(module, folder, stop, logger.flush)
        callbacks = [DeviceSettings(hardware.threads), ValidateLastStep(), saver, *extra_callbacks]
        if hardware.is_main:
            callbacks.append(Board(module, logger))
            drawn = not is_ours(module.model) or any(isinstance(x, Heatmaps) for x in callbacks)
            callbacks += [] if drawn else [Heatmaps()]
        trainer = Trainer(
            max_steps=config.steps,
            max_epochs=math.ceil(config.steps / config.val_every),
            accelerator=hardware.accelerator,
            devices=hardware.devices,
            num_nodes=hardware.nodes,
            strategy=strategy,
            precision=cast(Any, config.precision),
            plugins=[RunCheckpointIO(config.val_every), hardware.cluster],
            logger=logger,
            callbacks=callbacks,
            default_root_dir=folder.absolute(),
            log_every_n_steps=config.log_every,
            num_sanity_val_steps=0,
            enable_progress_bar=any(isinstance(x, ProgressBar) for x in callbacks),
            enable_model_summary=False,
            enable_autolog_hparams=False,
        )
        with _named_failures(folder):
            resumed = start.path.absolute() if start else None
            trainer.fit(module, SignalData(config, module.task), ckpt_path=resumed)
    return saver.folder


@contextmanager
def _named_failures(folder: Path) -> Iterator[None]:
    try:
        with memory_errors("lower batchsize, max_len or hidden"):
            yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT):
            raise
        raise RunError(f"cannot write in {folder}: {error.strerror}") from None
    except RuntimeError as error:
        if "deterministic implementation" in str(error):
            operation = str(error).partition(" does not have")[0]
            raise UserError(f"{operation} cannot repeat exactly; give --deterministic no") from None
        if "gloo" in str(error).lower() or isinstance(error, torch.distributed.DistError):
            cause = str(error).strip().partition("\n")[0]
            raise RunError(f"the processes of this run cannot communicate: {cause}") from error
        raise
    except SystemExit as leaving:  # Lightning's answer to a KeyboardInterrupt
        if isinstance(leaving.__context__, KeyboardInterrupt):
            raise leaving.__context__ from None
        raise


@contextmanager
def borrowed_process(is_main: bool) -> Iterator[None]:
    """Sets up what is global to the process, and puts it all back."""
    with ExitStack() as undo:
        for package in ("pytorch_lightning", "lightning_fabric"):  # banners and adverts are INFO
            logger = logging.getLogger(package)
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.WARNING)
        undo.enter_context(warnings.catch_warnings())
        for message in NOISE:
            warnings.filterwarnings("ignore", message)
        # TensorBoard's writer thread prints a traceback on a full disk, then hands us the error.
        report = threading.excepthook
        undo.callback(setattr, threading, "excepthook", report)
        threading.excepthook = lambda x: None if isinstance(x.exc_value, OSError) else report(x)
        # Lightning guesses the rank from variables that SLURM also sets for independent runs.
        undo.callback(setattr, rank_zero_only, "rank", getattr(rank_zero_only, "rank", 0))
        rank_zero_only.rank = int(not is_main)  # type: ignore[attr-defined]
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        undo.enter_context(torch.random.fork_rng(devices=[]))
        yield


@contextmanager
def torch_defaults() -> Iterator[None]:
    """A run is the same whatever dtype and modes the caller has set."""
    dtype = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with torch.inference_mode(False), torch.enable_grad(), torch.autocast("cpu", enabled=False):
            yield
    finally:
        torch.set_default_dtype(dtype)
