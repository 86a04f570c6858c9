"""Show one example, then score a checkpoint on every input."""

from argparse import Namespace

from signal_task.analysis.bounds import order_blind_limit
from signal_task.api import open_run
from signal_task.commands import flags
from signal_task.errors import UserError
from signal_task.system.files import make_writable_folder, strict_json, write_pictures
from signal_task.views.scores import Report
from signal_task.views.terminal import remark, say, working


def add_flags(parser: flags.Parser) -> None:
    flags.add_report_flags(parser, "heatmaps and a confusion matrix")
    parser.add_argument("--input", metavar="LETTERS", help="the example, such as BABBCAACBBA")
    parser.add_argument("--signal", metavar="LETTER", help="fix only the example's signal")
    parser.add_argument("--lengths", type=flags.lengths, metavar="N,N", help="score these too")
    parser.add_argument(
        "--samples", type=flags.whole("samples", 1, 10_000_000), metavar="N",
        help="inputs to draw where not all can be tried",
    )  # fmt: skip
    for name in ("pos_enc", "num_enc_layers"):
        flags.add_setting(parser, name, "not needed; checked against the checkpoint")


def run(args: Namespace) -> int:
    retyped, form = flags.given_settings(args), flags.plot_format(args)
    seed, gpus, run = retyped.pop("seed"), retyped.pop("gpus", None), open_run(args.ckpt)
    for name, value in retyped.items():
        if value != (stored := getattr(run.config, name)):
            raise UserError(f"--{name} {value} contradicts the checkpoint's {stored}; leave it out")
    example = run.example(args.input, args.signal, seed, maps=bool(args.plot))
    if args.plot:
        make_writable_folder(args.plot)
    with working() as progress:
        lengths = run.evaluate_lengths(args.lengths or [], args.samples, seed, progress, gpus=gpus)
        evaluation = run.evaluate(args.samples, seed, progress, gpus=gpus)
    limit = order_blind_limit(run.config, run.task)
    report = Report(run.checkpoint, example, evaluation, limit, lengths)
    say(strict_json(report.as_json()) if args.json else report.as_text())
    if args.plot:
        from signal_task.views.score_charts import pictures

        write_pictures(args.plot, pictures(report, form), form)
        remark(f"Pictures saved in {args.plot}")
    return 0
