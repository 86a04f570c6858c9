"""Score mixers, schemes or models on six skills, beside softmax with rotary positions."""

import textwrap
from argparse import Namespace
from pathlib import Path

from signal_task.commands import flags
from signal_task.commands.sweep import add_pool_flags, exit_code, list_runs, pool_of
from signal_task.sweeps.comparing import RATES, SEEDS, SKILLS, plan_comparison, scored
from signal_task.tasks.skills.base import SIZES
from signal_task.views.terminal import say, table


def add_flags(parser: flags.Parser) -> None:
    parser.add_argument(
        "names", nargs="+", metavar="NAME", help="a mixer, a scheme, a model or a config file"
    )
    parser.add_argument(
        "--out", type=flags.path, default=Path("sweeps", "compare"), metavar="DIR",
        help="folder for the results (default: sweeps/compare)",
    )  # fmt: skip
    parser.add_argument("--tasks", nargs="+", default=SKILLS, help=f"(default: {' '.join(SKILLS)})")
    parser.add_argument(
        "--rates", nargs="+", default=RATES, metavar="X",
        help=f"to choose among (default: {' '.join(map(str, RATES))})",
    )  # fmt: skip
    parser.add_argument("--seeds", metavar="N", help=f"seeds to score (default: {SEEDS})")
    parser.add_argument("--steps", metavar="N", help=f"of each run (default: {SIZES['steps']})")
    parser.add_argument("--quick", action="store_true", help="a first look: one seed, 300 steps")
    parser.add_argument("--dry_run", action="store_true", help="check and list the runs only")
    add_pool_flags(parser)


def run(args: Namespace) -> int:
    plan = plan_comparison(args.names, args.tasks, args.seeds, args.steps, args.rates, args.quick)
    if args.dry_run:
        return list_runs(plan, args.out)
    card = scored(plan, args.out, pool_of(args))
    say(table(*card.table))
    for text in (card.caption, *card.notes):
        say(textwrap.fill(text, 100, subsequent_indent="  "))
    say(f"Wrote report.html, scorecard.csv, scorecard.png, table.md and table.tex in {args.out}")
    return exit_code(card)
