"""Trains and tests one run of a sweep, in a local worker or a Dask worker."""

import threading
import traceback
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from signal_task import api, plugins
from signal_task.config.task_files import file_for, same_content
from signal_task.errors import DivergedError, RunError, UserError
from signal_task.results.scores import LengthResult
from signal_task.sweeps.jobs import PLUGINS, Job
from signal_task.sweeps.outcomes import FIGURES, PENDING, Outcome, write_outcome
from signal_task.system.files import make_writable_folder, write_atomically
from signal_task.system.machine import keep_freed_memory
from signal_task.system.stopping import Interrupted, StopRequest, Ticket

_ONE_AT_A_TIME = threading.Lock()  # a Dask worker has threads, and torch's are set for all


def run_job(job: Job, ticket: Path, stop: StopRequest | None = None) -> Outcome:
    """Trains and tests one run. It is pending if it was asked to stop. A failure is returned, and
    never raised."""
    with _ONE_AT_A_TIME:
        try:
            if not ticket.exists():
                return PENDING
            outcome = _train_and_test(job, stop or Ticket(ticket))
            write_outcome(job.folder, outcome)
            return outcome
        except Interrupted:
            return PENDING
        except (UserError, RunError) as error:
            return failure(error)
        except Exception as error:  # most likely in a plugin, whose author needs the place
            file = job.folder / "traceback.txt"
            with suppress(RunError):
                write_atomically(file, traceback.format_exc())
            return failure(RuntimeError(f"{type(error).__name__}: {error} (see {file})"))


def failure(error: BaseException) -> Outcome:
    return Outcome("failed", " ".join(str(error).split()) or type(error).__name__)


def _train_and_test(job: Job, stop: StopRequest) -> Outcome:
    # Imported here, as the process that hands out the jobs needs none of it.
    import torch

    from signal_task.training.board import training_seconds, validation_curve

    keep_freed_memory()
    make_writable_folder(job.folder)
    for plugin in job.plugins:
        plugins.load_plugin(plugin)
    if job.version and plugins.version(vars(job.config)) != job.version:
        raise UserError("a plugin has changed since the sweep began; start the sweep again")
    if not same_content(file_for(job.config, job.config.file, reread=True), job.config.file):
        raise UserError("a file has changed since the sweep began; start the sweep again")
    if job.version:
        write_atomically(job.folder / PLUGINS, job.version)
    if job.config.threads:
        torch.set_num_threads(job.config.threads)
    try:
        run = api.train(job.config, folder=job.folder, stop=stop, verbose=False)
    except DivergedError as error:
        return Outcome("diverged", str(error), curve=validation_curve(job.folder))
    trained = Outcome(
        status="done",
        curve=validation_curve(job.folder),
        parameters=sum(weight.numel() for weight in run.model.parameters()),
        seconds=training_seconds(job.folder),
    )
    if not job.tested:
        return trained
    score = run.evaluate(job.samples)
    rows = run.evaluate_lengths(job.lengths, job.samples, every_input=False)
    return replace(
        trained,
        samples=job.samples,
        inputs=score.inputs,
        exhaustive=score.exhaustive,
        errors=score.errors,
        accuracy=score.accuracy,
        loss=score.loss,
        token_accuracy=score.token_accuracy,
        held_out_accuracy=score.held_out.accuracy if score.held_out else None,
        lengths={str(row.length): _figures(row) for row in rows},
        guessing=score.guessing,
        accuracy_with_working=score.accuracy_with_working,
    )


def _figures(row: LengthResult) -> dict[str, float | None] | None:
    if not (score := row.scores.get("uniform")):
        return None
    return {name: getattr(score, name) for name in FIGURES}
