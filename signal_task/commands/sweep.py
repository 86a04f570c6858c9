"""Train and test a grid of settings over several seeds."""

import uuid
from argparse import Namespace
from contextlib import nullcontext, suppress

from signal_task import memory
from signal_task.commands import flags
from signal_task.config.files import PRESETS, find_config
from signal_task.errors import RunError, UserError
from signal_task.runs.folders import locked
from signal_task.sweeps.outcomes import Outcome, group_by_point, read_outcome, write_outcome
from signal_task.sweeps.plan import Job, plan_jobs, read_sweep
from signal_task.sweeps.pools import run_locally, run_on_dask
from signal_task.system import machine
from signal_task.system.files import write_atomically
from signal_task.system.stopping import Stopped, StopRequest
from signal_task.tasks import make_task
from signal_task.views.terminal import progress_bar, say, table


def add_flags(parser: flags.Parser) -> None:
    parser.add_argument("file", metavar="FILE.yaml", help="a sweep file, or a shipped one's name")
    parser.add_argument("--out", type=flags.path, metavar="DIR", help="folder for the results")
    parser.add_argument("--dry_run", action="store_true", help="check and list the runs only")
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--jobs", type=flags.whole("jobs", 1, 1024), metavar="N",
        help="worker processes (default: one a core)",
    )  # fmt: skip
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")


def run(args: Namespace) -> int:
    args.file = find_config(args.file, presets=PRESETS / "sweeps")
    configs = read_sweep(args.file)
    if not args.out and not args.dry_run:
        raise UserError("--out DIR is required, unless with --dry_run")
    jobs = plan_jobs(configs, args.out or args.file)
    outcomes = {job: read_outcome(job.folder) for job in jobs}
    if args.dry_run:
        rows = [[job.label, job.config.seed, outcome.status] for job, outcome in outcomes.items()]
        say(f"{table(['settings', 'seed', 'status'], rows)}\n{len(jobs)} runs; all are valid.")
        return 0

    with locked(args.out), StopRequest() as stop:
        _run_unsettled(args, outcomes, stop)
        from signal_task.sweeps import report

        groups = group_by_point(outcomes)
        write_atomically(args.out / "results.csv", report.as_csv(outcomes))
        write_atomically(args.out / "report.html", report.as_html(args.file.name, groups))
    say(table(*report.summary(groups)))
    if configs.lengths:
        say(f"{report.BY_LENGTH}\n{table(*report.length_summary(groups))}")
    say(f"Wrote {args.out / 'results.csv'} and {args.out / 'report.html'}")
    if stop.requested():
        say("Stopped and saved. The same command continues the sweep.")
        return Stopped(stop.requested()).exit_code
    if failed := [(job, outcome) for job, outcome in outcomes.items() if outcome.status != "done"]:
        job, outcome = failed[0]
        raise RunError(
            f"{len(failed)} of {len(jobs)} runs failed or diverged; "
            f"the first is {job.label} seed={job.config.seed}: {outcome.error}"
        )
    return 0


def _run_unsettled(args: Namespace, outcomes: dict[Job, Outcome], stop: StopRequest) -> None:
    jobs = [job for job, outcome in outcomes.items() if not outcome.answers(job)]
    total, ended = len(outcomes), len(outcomes) - len(jobs)
    say(f"{total} runs: {ended} already ended, {len(jobs)} to run")
    if not jobs:
        return
    for stale in args.out.glob(".ticket-*"):  # left by a killed sweep, whose workers must stop
        stale.unlink()
    ticket = args.out.absolute() / f".ticket-{uuid.uuid4().hex}"
    results = (
        run_on_dask(jobs, ticket, stop, args.scheduler)
        if args.scheduler
        else run_locally(jobs, ticket, stop, _workers(args.jobs, jobs))
    )
    ticket.touch()
    bar = progress_bar()
    row = bar.add_task("run", total=total, completed=ended, note="")
    try:
        with bar if not bar.disable else nullcontext():
            for job, outcome in results:
                outcomes[job] = outcome
                if outcome.status == "pending":
                    continue
                if outcome.status == "failed":
                    with suppress(RunError):  # the fault may be that the folder takes no files
                        write_outcome(job.folder, outcome)
                ended += 1
                note = f"{job.label} seed={job.config.seed}: {outcome.status}"
                bar.update(row, completed=ended, note=note, refresh=True)
                if bar.disable:
                    say(f"run {ended}/{total}  {note}")
    finally:
        ticket.unlink(missing_ok=True)


def _workers(asked: int | None, jobs: list[Job]) -> int:
    each = memory.PROCESS + max(memory.training_bytes(j.config, make_task(j.config)) for j in jobs)
    workers = min(len(jobs), asked or max(1, min(machine.cores(), memory.free_bytes() // each)))
    memory.require(workers * each, f"running {workers} at once", "lower --jobs")
    return workers
