"""Train and test a grid of settings over several seeds."""

from argparse import Namespace
from functools import partial

from signal_task.commands import flags
from signal_task.errors import RunError, UserError
from signal_task.runs.config_files import PRESETS, find_config
from signal_task.sweeps.jobs import plan_jobs
from signal_task.sweeps.outcomes import group_by_point, read_outcome
from signal_task.sweeps.plan import read_sweep
from signal_task.sweeps.pools import run_on_dask
from signal_task.sweeps.running import FORMATS, Pool, carry_out, local_pool
from signal_task.system.stopping import Stopped
from signal_task.views.terminal import say, table


def add_flags(parser: flags.Parser) -> None:
    parser.add_argument("file", metavar="FILE.yaml", help="a sweep file, or a shipped one's name")
    parser.add_argument("--out", type=flags.path, metavar="DIR", help="folder for the results")
    parser.add_argument("--dry_run", action="store_true", help="check and list the runs only")
    parser.add_argument("--charts", type=str.lower, choices=FORMATS, help="also write the charts")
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

    pool: Pool = partial(local_pool, args.jobs)
    if args.scheduler:
        pool = partial(run_on_dask, address=args.scheduler)
    stopped = carry_out(outcomes, args.file.name, args.out, pool, args.charts)
    from signal_task.sweeps import hierarchy, report

    groups = group_by_point(outcomes)
    if hierarchy.has_table(groups):
        header, cells, caption = hierarchy.table(groups)
        say(f"{table(header, cells)}\n{caption}")
        say(f"Wrote table.md, table.tex and lengths.png in {args.out}")
    else:
        say(table(*report.summary(groups)))
        for title, header, cells in report.differences(groups):
            say(
                f"In {title}, the rows also differ in these (- is not read)\n{table(header, cells)}"
            )
        if configs.lengths:
            say(f"{report.BY_LENGTH}\n{table(*report.length_summary(groups))}")
    say(f"Wrote {args.out / 'results.csv'} and {args.out / 'report.html'}")
    if stopped:
        say("Stopped and saved. The same command continues the sweep.")
        return Stopped(stopped).exit_code
    if failed := [(job, outcome) for job, outcome in outcomes.items() if outcome.status != "done"]:
        job, outcome = failed[0]
        raise RunError(
            f"{len(failed)} of {len(jobs)} runs failed or diverged; "
            f"the first is {job.label} seed={job.config.seed}: {outcome.error}"
        )
    return 0
