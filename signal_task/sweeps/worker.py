"""Trains and tests one run of a sweep, in a local worker or a Dask worker."""

import threading
from dataclasses import replace
from pathlib import Path

from signal_task.errors import DivergedError, UserError
from signal_task.runs import CHECKPOINT, locked
from signal_task.stopping import Stopped, StopRequest
from signal_task.sweeps.outcomes import PENDING, Outcome, write_outcome
from signal_task.sweeps.plan import Job

_ONE_AT_A_TIME = threading.Lock()  # a Dask worker has threads, and torch's generator is shared


class Ticket(StopRequest):
    """A file that exists while the sweep wants work done. It reaches other machines too."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path

    def requested(self) -> int:
        return int(not self.path.exists())


def run_job(job: Job, ticket: Path) -> Outcome:
    """Pending if it was asked to stop. A failure is an outcome too, and never raised."""
    with _ONE_AT_A_TIME:
        try:
            if not ticket.exists():
                return PENDING
            with locked(job.folder):
                outcome = _train_and_test(job, Ticket(ticket))
                write_outcome(job.folder, outcome)
                return outcome
        except Stopped:
            return PENDING
        except Exception as error:
            return failure(error)


def failure(error: BaseException) -> Outcome:
    return Outcome("failed", " ".join(str(error).split()) or type(error).__name__)


def _train_and_test(job: Job, stop: Ticket) -> Outcome:
    # Imported here, as the process that hands out the jobs needs none of it.
    import torch

    from signal_task.analysis.evaluate import evaluate
    from signal_task.checkpoints import read_checkpoint
    from signal_task.tasks import make_task
    from signal_task.training.board import validation_curve
    from signal_task.training.hardware import choose_hardware
    from signal_task.training.module import SignalModule
    from signal_task.training.run import fit

    task, path = make_task(job.config), job.folder / CHECKPOINT
    hardware = choose_hardware(job.config, task)
    torch.set_num_threads(hardware.threads)
    start = read_checkpoint(path) if path.exists() else None
    if start and replace(start.config, savepath=job.config.savepath) != job.config:
        raise UserError(f"{path} has other settings than this run; move it away")
    if start is None or start.step < job.config.steps:
        try:
            fit(SignalModule(job.config, task, start), job.folder, hardware, stop)
        except DivergedError as error:
            return Outcome("diverged", str(error), curve=validation_curve(job.folder))
    score = evaluate(read_checkpoint(path).model, task)
    figures = score.inputs, score.exhaustive, score.errors, score.accuracy, score.loss
    return Outcome("done", None, *figures, validation_curve(job.folder))
