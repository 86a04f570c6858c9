"""Score mixers, schemes or models on six skills, beside plain softmax."""

import textwrap
from argparse import Namespace
from pathlib import Path

from signal_task.commands import flags
from signal_task.commands.sweep import add_shared_flags, exit_code, list_runs
from signal_task.config.settings import SOFTMAX
from signal_task.errors import UserError
from signal_task.sweeps.cards import usable_gpus
from signal_task.sweeps.comparing import scored
from signal_task.sweeps.comparison import GPU_SEEDS, LENGTHS, RATES, SEEDS, SKILLS, plan_comparison
from signal_task.sweeps.running import pool_of_workers
from signal_task.tasks.skills.base import SIZES
from signal_task.views.terminal import say, table

OF_THE_PLAN = (
    "baseline", "tasks", "seeds", "steps", "rates", "lengths", "samples", "match_parameters",
    "quick",
)  # fmt: skip


def add_flags(parser: flags.Parser) -> None:
    add = parser.add_argument
    add(
        "names", nargs="+", metavar="NAME",
        help="a mixer, a scheme, a model or a config file; with a label and settings, as in "
        "'no conv=gated_delta:conv=0'",
    )  # fmt: skip
    add("--baseline", default=SOFTMAX, metavar="NAME", help=f"the row to beat (default: {SOFTMAX})")
    add(
        "--out", type=flags.path, default=Path("sweeps", "compare"), metavar="DIR",
        help="folder for the results (default: sweeps/compare)",
    )  # fmt: skip
    add("--tasks", nargs="+", default=SKILLS, help=f"(default: {' '.join(SKILLS)})")
    add(
        "--vary", type=flags.pair, action="append", default=[], metavar="NAME=VALUES",
        help="repeat every row over a setting or an option, as in hidden=16,32; may be repeated",
    )  # fmt: skip
    add(
        "--rates", nargs="+", default=RATES, metavar="X",
        help=f"to choose among (default: {' '.join(map(str, RATES))})",
    )  # fmt: skip
    add("--seeds", metavar="N", help=f"seeds to score (default: {SEEDS}, or {GPU_SEEDS} on a GPU)")
    add("--steps", metavar="N", help=f"of each run (default: {SIZES['steps']}, or a skill's own)")
    add(
        "--lengths", nargs="+", default=LENGTHS, metavar="N",
        help=f"to score beside the trained one, such as 100 (default: {' '.join(LENGTHS)})",
    )  # fmt: skip
    add("--samples", metavar="N", help="inputs to score at each length (default: 200)")
    add(
        "--match_parameters", action="store_true",
        help="give all rows as many parameters as the baseline, by their feed-forward width",
    )  # fmt: skip
    add("--quick", action="store_true", help="a first look: one seed, 300 steps")
    add("--dry_run", action="store_true", help="check and list the runs only")
    add_shared_flags(parser)


def run(args: Namespace) -> int:
    if len(vary := dict(args.vary)) < len(args.vary):
        raise UserError("--vary names a setting twice; list its values once, as in hidden=16,32")
    gpus, given = usable_gpus(args.gpus, args.scheduler), {x: getattr(args, x) for x in OF_THE_PLAN}
    plan = plan_comparison(args.names, vary=vary, gpus=gpus, scheduler=args.scheduler, **given)
    for remark in plan.remarks:
        say(remark)
    if args.dry_run:
        return list_runs(plan.sweep, args.out)
    card = scored(plan, args.out, pool_of_workers(args.jobs, args.scheduler, gpus), args.charts)
    say(table(*card.table))
    for text in (*card.legend, *card.notes):
        say(textwrap.fill(text, 100, subsequent_indent="  "))
    say(f"Wrote report.html, scorecard.csv, scorecard.png, table.md and table.tex in {args.out}")
    return exit_code(card)
