"""One run, from its folder to its last checkpoint. `train.py` and sweeps both come here."""

import logging
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.utilities import rank_zero_only

from signal_task.config_files import write_config
from signal_task.errors import RunError
from signal_task.files import make_writable_folder
from signal_task.runs import CHECKPOINT, CONFIG
from signal_task.stopping import StopRequest
from signal_task.training.board import Board, RunLogger
from signal_task.training.data import SignalData
from signal_task.training.hardware import Hardware, strategy_for
from signal_task.training.module import SignalModule
from signal_task.training.saving import AtomicCheckpointIO, Saver

# Warnings that our users can do nothing about, or that our flags have already answered.
NOISE = (
    r".*LeafSpec",
    r"GPU available but not used",
    r"The `srun` command is available",
    r".*does not have many workers",
)


def fit(
    module: SignalModule,
    folder: Path,
    hardware: Hardware,
    stop: StopRequest,
    extra_callbacks: Iterable[Callback] = (),
) -> None:
    """Train to the configured step. The caller holds the lock; only the main rank uses `folder`."""
    config = module.config
    torch.set_num_threads(hardware.threads)
    torch.set_flush_denormal(True)  # sharp attention yields tiny floats, on which CPUs crawl
    # Lightning guesses the rank from variables that SLURM also sets for independent runs.
    rank_zero_only.rank = int(not hardware.is_main)  # type: ignore[attr-defined]
    logger = RunLogger(folder, module.step)
    callbacks: list[Callback] = [Saver(module, folder, stop, logger.save)]
    if hardware.is_main:
        make_writable_folder(folder / CHECKPOINT.parent)
        write_config(folder / CONFIG, config)
        callbacks += [Board(module, logger), *extra_callbacks]

    with _quiet(), strategy_for(hardware) as strategy:
        trainer = Trainer(
            accelerator=hardware.accelerator,
            devices=hardware.devices,
            num_nodes=hardware.nodes,
            strategy=strategy,
            precision=cast(Any, config.precision),
            plugins=[AtomicCheckpointIO(module), hardware.cluster],
            logger=logger,
            callbacks=callbacks,
            max_epochs=-1,  # the module stops at its last step
            num_sanity_val_steps=0,
            use_distributed_sampler=False,
            enable_checkpointing=False,  # Saver and StepProgress stand in for these two
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        try:
            trainer.fit(module, SignalData(config, module.task))
        except OSError as error:
            raise RunError(f"cannot write the logs in {folder}: {error.strerror}") from None
        except torch.OutOfMemoryError:
            raise RunError(
                "the GPU ran out of memory; lower batchsize, max_len or hidden"
            ) from None
        except RuntimeError as error:
            if "gloo" in str(error) or isinstance(error, torch.distributed.DistError):
                raise RunError("lost contact with another process of this run") from None
            raise


@contextmanager
def _quiet() -> Iterator[None]:
    for package in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(package).setLevel(logging.WARNING)  # banners and advertising are INFO
    report = threading.excepthook
    # TensorBoard's writer thread prints a traceback on a full disk, then hands us the error too.
    threading.excepthook = lambda args: (
        None if isinstance(args.exc_value, OSError) else report(args)
    )
    try:
        with warnings.catch_warnings():
            for message in NOISE:
                warnings.filterwarnings("ignore", message)
            yield
    finally:
        threading.excepthook = report
