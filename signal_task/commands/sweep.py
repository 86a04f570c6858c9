"""Train and test a grid of settings over several seeds."""

from argparse import Namespace
from pathlib import Path

from signal_task.commands import flags
from signal_task.errors import RunError
from signal_task.runs.config_files import PRESETS, find_config
from signal_task.sweeps.cards import gpus_of, on_gpus
from signal_task.sweeps.jobs import plan_trials
from signal_task.sweeps.outcomes import read_outcome
from signal_task.sweeps.plan import Sweep, read_sweep
from signal_task.sweeps.result import SweepResult
from signal_task.sweeps.running import FORMATS, carry_out, pool_of_workers, write_files
from signal_task.sweeps.tuning import Choice
from signal_task.system.stopping import Stopped
from signal_task.views.terminal import say, table


def add_flags(parser: flags.Parser) -> None:
    parser.add_argument("file", metavar="FILE.yaml", help="a sweep file, or a shipped one's name")
    parser.add_argument(
        "--out",
        type=flags.path,
        metavar="DIR",
        help="folder for the results (default: sweeps/NAME)",
    )
    parser.add_argument("--dry_run", action="store_true", help="check and list the runs only")
    add_shared_flags(parser)


def add_shared_flags(parser: flags.Parser) -> None:
    parser.add_argument("--charts", type=str.lower, choices=FORMATS, help="also write the charts")
    parser.add_argument(
        "--gpus", type=flags.whole("gpus", 0, 1024), metavar="N",
        help="train many runs at once on each of so many GPUs; with none, on the CPU",
    )  # fmt: skip
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--jobs", type=flags.whole("jobs", 1, 1024), metavar="N",
        help="worker processes (default: one a core)",
    )  # fmt: skip
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")


def run(args: Namespace) -> int:
    args.file = find_config(args.file, presets=PRESETS / "sweeps")
    args.out = args.out or Path("sweeps", args.file.stem)
    gpus = gpus_of(plan := read_sweep(args.file), args.gpus, args.scheduler)
    plan = on_gpus(plan, gpus, args.scheduler)
    if args.dry_run:
        return list_runs(plan, args.out)
    result = carry_out(plan, args.out, pool_of_workers(args.jobs, args.scheduler, gpus))
    write_files(result, args.file.name, args.charts)

    from signal_task.sweeps import hierarchy, report

    groups = result.groups
    if hierarchy.has_table(groups):
        header, cells, caption = hierarchy.table(groups)
        say(f"{table(header, cells)}\n{caption}")
        say(f"Wrote table.md, table.tex and lengths.png in {args.out}")
    else:
        say(table(*report.summary(groups)))
        for title, header, cells in report.differences(groups):
            say(f"In {title}, the rows also differ in these (- is not read)")
            say(table(header, cells))
        if (chosen := report.chosen(result.choices))[1]:
            say(f"Chosen on validation\n{table(*chosen)}")
        if plan.lengths:
            say(f"{report.BY_LENGTH}\n{table(*report.length_summary(groups))}")
    say(f"Wrote {args.out / 'results.csv'} and {args.out / 'report.html'}")
    return exit_code(result)


def list_runs(plan: Sweep, out: Path) -> int:
    trials = plan_trials(plan, out)
    choices = [Choice(x, [read_outcome(job.folder) for job in x.judges]) for x in trials]
    jobs = {job.folder: job for x in choices for job in (*x.trial.judges, x.job)}.values()
    rows = [[job.run_label, job.config.seed, read_outcome(job.folder).status] for job in jobs]
    say(f"{table(['settings', 'seed', 'status'], rows)}\n{len(jobs)} runs; all are valid.")
    return 0


def exit_code(result: SweepResult) -> int:
    if result.stopped:
        say("Stopped and saved. The same command continues the sweep.")
        return Stopped(result.stopped).exit_code
    if failed := [(job, x) for job, x in result.outcomes.items() if x.status != "done"]:
        job, outcome = failed[0]
        raise RunError(
            f"{len(failed)} of {len(result.outcomes)} runs failed or diverged; "
            f"the first is {job.title}: {outcome.error}"
        )
    return 0
