"""Running a sweep and writing its files, for the command and for `signal_task.sweep`."""

import sys
import uuid
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from signal_task import memory, plugins
from signal_task.config.values import number
from signal_task.errors import RunError, UserError, quoted
from signal_task.registry import sources
from signal_task.runs.config_files import PRESETS, find_config
from signal_task.runs.folders import locked
from signal_task.sweeps.cards import gpus_of, on_gpus
from signal_task.sweeps.jobs import Job, as_recorded, plan_trials, recorded_config
from signal_task.sweeps.outcomes import (
    PENDING,
    Outcome,
    read_outcome,
    write_outcome,
)
from signal_task.sweeps.plan import Sweep, read_sweep
from signal_task.sweeps.pools import Results, run_here, run_locally, run_on_dask
from signal_task.sweeps.result import SweepResult
from signal_task.sweeps.tuning import Choice, tuning_rows
from signal_task.sweeps.two_axes import two_axis_files
from signal_task.system import machine
from signal_task.system.files import (
    make_writable_folder,
    user_path,
    write_atomically,
    write_pictures,
)
from signal_task.system.machine import without
from signal_task.system.stopping import StopRequest, Ticket
from signal_task.tasks import make_task
from signal_task.views.tables import as_csv
from signal_task.views.terminal import printable, progress_bar, say

Pool = Callable[[list[Job], Path, StopRequest], Results]
Result = TypeVar("Result", bound=SweepResult)
FORMATS = ("png", "svg", "pdf")


def sweep(
    plan: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    jobs: int | None = None,
    *,
    charts: str | None = None,
    gpus: int | None = None,
    verbose: bool = True,
) -> SweepResult:
    """Train and test a grid of settings. `plan` is a shipped sweep's name, a file, or a dict with
    a file's keys. `out` is by default `sweeps/NAME`, and `charts` is png, svg or pdf. With
    `gpus`, the runs train in groups on so many cards."""
    if not isinstance(plan, str | Path | Mapping):
        raise UserError(f"a plan is a name, a file or a dict, not {quoted(plan)}")
    check_charts(charts)
    source = plan if isinstance(plan, Mapping) else find_config(plan, presets=PRESETS / "sweeps")
    name = source.stem if isinstance(source, Path) else "sweep"
    folder = user_path(out or Path("sweeps", name))
    runs = read_sweep(source)
    gpus = gpus_of(runs, gpus, None)
    result = carry_out(on_gpus(runs, gpus, None), folder, pool_for(runs, jobs, None, gpus), verbose)
    write_files(result, name, charts)
    return finished(result)


def check_charts(charts: str | None) -> None:
    if charts not in (None, *FORMATS):
        raise UserError(f"charts must be one of {', '.join(FORMATS)}, not {quoted(charts)}")


def pool_for(plan: Sweep, jobs: int | None, scheduler: str | None, gpus: int) -> Pool:
    pool = pool_of_workers(jobs, scheduler, gpus)
    files = {Path(x) for point in plan.points for x in sources(vars(point.config)).values()}
    if scheduler:
        return pool
    # A class from a notebook or a script exists in this process alone.
    is_portable = files <= plugins.LOADED.keys()
    return partial(_apart_from_main, pool) if is_portable else partial(run_here, gpus=gpus)


def pool_of_workers(jobs: int | None, scheduler: str | None, gpus: int) -> Pool:
    asked = None if jobs is None else number("jobs", str(jobs), int, 1, 1024)
    if scheduler:
        return partial(run_on_dask, address=scheduler, gpus=gpus)
    if gpus and asked not in (None, gpus):
        raise UserError(
            f"each GPU gets one process, so jobs ({asked}) does not apply; leave it out"
        )
    return partial(run_locally, workers=gpus, gpus=gpus) if gpus else partial(local_pool, asked)


def finished(result: Result) -> Result:
    if result.stopped:
        raise KeyboardInterrupt("Stopped and saved. The same call continues it.")
    return result


def carry_out(plan: Sweep, out: Path, pool: Pool, verbose: bool = True) -> SweepResult:
    """First the runs that validation chooses among are trained. Then the chosen are tested."""
    trials = plan_trials(plan, out)  # Whatever is refused, is refused before any work.
    rivals = [replace(x, tested=False) for trial in trials for x in trial.judges if x.tuned]
    with locked(out), StopRequest() as stop:
        known = {x.folder: read_outcome(x.folder) for t in trials for x in (*t.jobs, *t.judges)}
        if rivals:
            _run_unsettled(rivals, known, "runs to choose among", out, pool, stop, verbose)
        choices = [Choice(trial, [known[x.folder] for x in trial.judges]) for trial in trials]
        if not stop.requested():
            chosen = [choice.job for choice in choices if choice.is_made]
            noun = "chosen runs to score" if rivals else "runs"
            _run_unsettled(chosen, known, noun, out, pool, stop, verbose)
    outcomes = {choice.job: _current(choice.job, known[choice.job.folder]) for choice in choices}
    if plan.is_remote:  # A worker may have had no GPU.
        outcomes = {
            as_recorded(job, recorded_config(job.folder)) if x.settled else job: x
            for job, x in outcomes.items()
        }
    return SweepResult(out, outcomes, choices, stop.requested())


def _current(job: Job, outcome: Outcome) -> Outcome:
    """A result of another test than this job's is not shown."""
    return outcome if outcome.status == "failed" or job.is_answered_by(outcome) else PENDING


def write_files(result: SweepResult, name: str, charts: str | None) -> None:
    from signal_task.sweeps import hierarchy, report
    from signal_task.views.charts.base import render

    out, groups = result.path, result.groups
    table_files = hierarchy.table_files if hierarchy.has_table(groups) else two_axis_files
    write_tables(result, table_files(groups))
    write_atomically(out / "report.html", report.as_html(name, groups, result.choices))
    if hierarchy.has_table(groups):
        write_pictures(out, {"lengths": render(report.length_chart(groups))})
    if charts:
        make_writable_folder(out / "charts")
        write_pictures(out / "charts", report.pictures(groups, charts), charts)


def write_tables(result: SweepResult, others: dict[str, str]) -> None:
    """A file with nothing to hold is removed, as it would be of an earlier plan."""
    found = {
        "results": result.rows,
        "curves": result.curves,
        "lengths": result.lengths,
        "tuning": tuning_rows(result.choices),
    }
    files = {f"{name}.csv": as_csv(rows) if rows else "" for name, rows in found.items()}
    for file, content in (files | others).items():
        if content:
            write_atomically(result.path / file, content)
        else:
            (result.path / file).unlink(missing_ok=True)


def _apart_from_main(pool: Pool, *work: Any) -> Results:
    """A new process would run the caller's script again, and inherit a notebook's backend."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        with without("MPLBACKEND"):
            yield from pool(*work)
    finally:
        sys.modules["__main__"] = main


def _run_unsettled(
    wanted: list[Job], known: dict[Path, Outcome], noun: str,
    out: Path, pool: Pool, stop: StopRequest, verbose: bool,
) -> None:  # fmt: skip
    """Brings `known` up to date. Two rows may share a run, which is then made once."""
    every = list({job.folder: job for job in wanted}.values())
    jobs = [job for job in every if not job.is_answered_by(known[job.folder])]
    total, ended = len(every), len(every) - len(jobs)
    tell = say if verbose else lambda _: None
    tell(f"{total} {noun}: {ended} already ended, {len(jobs)} to run")
    answered = (job for job in every if job.tested and job.is_answered_by(known[job.folder]))
    if again := [job for job in answered if known[job.folder].is_outdated(job.config)]:
        jobs, ended = jobs + again, ended - len(again)
        tell(f"{len(again)} of those that have ended are scored again, by today's measure")
    if not jobs:
        return
    for stale in out.glob(".ticket-*"):  # left by a killed sweep, whose workers must stop
        stale.unlink()
    ticket = Ticket(out.absolute() / f".ticket-{uuid.uuid4().hex}")
    results, bar = pool(jobs, ticket.path, stop), progress_bar()
    bar.disable |= not verbose
    row = bar.add_task("run", total=total, completed=ended, note="")
    with bar if not bar.disable else nullcontext(), ticket.issued(tell):
        for job, outcome in results:
            if outcome.status == "pending":
                continue
            known[job.folder], ended = outcome, ended + 1
            if outcome.status == "failed":
                with suppress(RunError):  # the fault may be that the folder takes no files
                    write_outcome(job.folder, outcome)
            note = f"{job.title}: {outcome.status}"
            bar.update(row, completed=ended, note=printable(note, sys.stdout), refresh=True)
            if bar.disable:
                tell(f"run {ended}/{total}  {note}")


def local_pool(asked: int | None, jobs: list[Job], ticket: Path, stop: StopRequest) -> Results:
    each = memory.PROCESS + max(memory.training_bytes(j.config, make_task(j.config)) for j in jobs)
    fitting = memory.free_bytes() // (3 * each)  # A run may take a few times its least.
    workers = min(len(jobs), asked or max(1, min(machine.cores(), fitting)))
    memory.require(workers * each, f"running {workers} at once", "lower --jobs")
    return run_locally(jobs, ticket, stop, workers)
