"""Trains and tests runs of a sweep, in a local worker or a Dask worker."""

import threading
import time
import traceback
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from signal_task import api, plugins
from signal_task.config.task_files import file_for, same_content
from signal_task.errors import DivergedError, RunError, UserError
from signal_task.results.scores import LengthResult
from signal_task.runs.folders import CHECKPOINT
from signal_task.shares import Progress
from signal_task.sweeps.cards import families
from signal_task.sweeps.jobs import CODE, Job
from signal_task.sweeps.outcomes import FIGURES, PENDING, ByLength, Outcome, write_outcome
from signal_task.system.files import make_writable_folder, write_atomically
from signal_task.system.machine import keep_freed_memory
from signal_task.system.stopping import Interrupted, Stopped, StopRequest, Ticket

if TYPE_CHECKING:
    from signal_task.api.run import Run

LINE_SECONDS = 10  # between two lines about a long test
_ONE_AT_A_TIME = threading.Lock()  # a Dask worker has threads, and torch's are set for all


def run_jobs(
    jobs: list[Job], ticket: Path, on_gpu: bool, stop: StopRequest | None = None
) -> list[Outcome]:
    """On a GPU they first train together. Whatever that leaves undone, each then does by itself."""
    owner = Ticket(ticket)
    stop, gpus = stop or owner, 0
    with _ONE_AT_A_TIME:
        if on_gpu and ticket.exists():
            from signal_task.system import devices  # It needs torch.

            kind, problem = devices.find_gpu(None)
            if problem:
                owner.tell(f"A worker has no GPU to use, as {problem}. It trains on the CPU.")
                jobs = [replace(job, config=job.config.changed("", gpus=None)) for job in jobs]
            else:
                gpus = 1
                _train_together(jobs, kind, owner, stop)
        return [_run_job(job, gpus, owner, stop) for job in jobs]


def _train_together(jobs: list[Job], kind: str, ticket: Ticket, stop: StopRequest) -> None:
    import torch

    from signal_task.training.together import can_join, train_together

    ready = []
    for job in jobs:
        with suppress(Exception):  # The run meets the same error by itself, and reports it then.
            prepare(job)
            if kind != "mps" and not (job.folder / CHECKPOINT).exists() and can_join(job.config):
                ready.append(job)
    if group := [[(job.config, job.folder) for job in family] for family in families(ready)]:
        with suppress(Stopped):
            train_together(group, torch.device(kind), _watcher("", ticket, stop), ticket.tell)


def _run_job(job: Job, gpus: int, ticket: Ticket, stop: StopRequest) -> Outcome:
    """Trains and tests one run. It is pending if it was asked to stop. A failure is returned, and
    never raised."""
    try:
        if ticket.requested():
            return PENDING
        outcome = _train_and_test(job, gpus, ticket, stop)
        write_outcome(job.folder, outcome)
        return outcome
    except (Interrupted, Stopped):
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


def _train_and_test(job: Job, gpus: int, ticket: Ticket, stop: StopRequest) -> Outcome:
    from signal_task.training.board import training_seconds, validation_curve  # It needs torch.

    prepare(job)
    try:
        run = api.train(job.config, folder=job.folder, stop=stop, verbose=False)
        trained = Outcome(
            status="done",
            curve=validation_curve(job.folder),
            parameters=sum(weight.numel() for weight in run.model.parameters()),
            seconds=training_seconds(job.folder),
        )
        if not job.tested:
            return trained
        score = _examined if job.exam else _tested
        watch = _watcher(f"{job.title}: ", ticket, stop)
        return score(job, run, gpus, replace(trained, samples=job.samples), watch)
    except DivergedError as error:
        return Outcome("diverged", str(error), curve=validation_curve(job.folder))


def prepare(job: Job) -> None:
    """Readies this process and the run's folder."""
    import torch  # The process that hands out the jobs may need none of it.

    keep_freed_memory()
    make_writable_folder(job.folder)
    for plugin in job.plugins:
        plugins.load_plugin(plugin)
    if plugins.digests(vars(job.config)) != job.digests:
        raise UserError("a plugin has changed since the sweep began; start the sweep again")
    if not same_content(file_for(job.config, job.config.file, reread=True), job.config.file):
        raise UserError("a file has changed since the sweep began; start the sweep again")
    if job.code:
        write_atomically(job.folder / CODE, job.code)
    if job.config.threads:
        torch.set_num_threads(job.config.threads)


def _watcher(prefix: str, ticket: Ticket, stop: StopRequest) -> Progress:
    """It ends the work when asked to, and tells how long work is getting on."""
    due = time.monotonic() + LINE_SECONDS

    def watch(what: str, share: float) -> None:
        nonlocal due
        if number := stop.requested():
            raise Stopped(number)
        if time.monotonic() >= due:
            ticket.tell(f"{prefix}{what}: {share:.0%}")
            due = time.monotonic() + LINE_SECONDS

    return watch


def _examined(job: Job, run: "Run", gpus: int, trained: Outcome, progress: Progress) -> Outcome:
    from signal_task.analysis.exam import sit_exam
    from signal_task.nn.wrappers import state_size

    assert job.exam
    model, seed, causal = run.model_on(gpus), job.config.seed, job.exam.causal
    exams: ByLength = {}
    for length in job.exam.lengths:
        found = sit_exam(model, run.task, length, job.samples, seed, causal, progress)
        size = found and state_size(model, run.config, run.task.answer_kind.positions(length))
        exams[str(length)] = found | {"state_size": size or None} if found else None
    return replace(trained, exams=exams)


def _tested(job: Job, run: "Run", gpus: int, trained: Outcome, progress: Progress) -> Outcome:
    score = run.evaluate(job.samples, progress=progress, gpus=gpus)
    rows = run.evaluate_lengths(
        job.lengths, job.samples, progress=progress, every_input=False, gpus=gpus
    )
    return replace(
        trained,
        inputs=score.inputs,
        exhaustive=score.exhaustive,
        errors=score.errors,
        accuracy=score.accuracy,
        loss=score.loss,
        token_accuracy=score.token_accuracy,
        held_out_accuracy=score.held_out.accuracy if score.held_out else None,
        lengths={str(row.length): _figures(row, run) for row in rows},
        guessing=score.guessing,
        accuracy_with_working=score.accuracy_with_working,
    )


def _figures(row: LengthResult, run: "Run") -> dict[str, float | None] | None:
    if row.broke:
        return {name: 0.0 if name in run.task.answer_kind.figures else None for name in FIGURES}
    if not (score := row.scores.get("uniform")):
        return None
    return {name: getattr(score, name) for name in FIGURES}
