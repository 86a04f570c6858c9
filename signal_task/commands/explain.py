"""Find out how a model gets its answer, by patching, probing and ablation."""

from argparse import Namespace
from dataclasses import asdict

from signal_task.api import open_run
from signal_task.commands import flags
from signal_task.system.files import make_writable_folder, strict_json, write_pictures
from signal_task.views import explanation
from signal_task.views.terminal import remark, say, working


def add_flags(parser: flags.Parser) -> None:
    flags.add_report_flags(parser, "a picture of each analysis")
    parser.add_argument(
        "--samples", type=flags.whole("samples", 100, 100_000), metavar="N",
        help="inputs to use (default: 4000, fewer if they are long)",
    )  # fmt: skip
    flags.add_moved_data_flag(parser)
    for name, about in [
        ("clean", "an input to patch from"),
        ("corrupted", "the one to patch into"),
    ]:
        parser.add_argument(
            f"--{name}",
            action="append",
            default=[],
            metavar="TEXT",
            help=f"{about}; may be repeated",
        )


def run(args: Namespace) -> int:
    given, form = flags.given_settings(args), flags.plot_format(args)
    run = open_run(args.ckpt, data=args.file)
    if args.plot:
        make_writable_folder(args.plot)
    with working() as progress:
        found = run.explain(
            args.samples,
            given["seed"],
            progress,
            gpus=given.get("gpus"),
            clean=args.clean,
            corrupted=args.corrupted,
        )
    if args.json:
        say(strict_json(asdict(found) | {"summary": explanation.sentences(found)}))
    else:
        say(f"{run}\n{found}")
    if args.plot:
        from signal_task.views.explanation_charts import pictures

        write_pictures(args.plot, pictures(found, form), form)
        remark(f"Pictures saved in {args.plot}")
    return 0
