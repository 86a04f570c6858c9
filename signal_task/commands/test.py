"""Show one example, then score a checkpoint on every input, or on the lines of a file."""

from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from signal_task.analysis.bounds import order_blind_limit
from signal_task.api import open_run
from signal_task.commands import flags
from signal_task.errors import UserError
from signal_task.results.scores import Evaluation
from signal_task.system.files import (
    make_writable_folder,
    strict_json,
    write_atomically,
    write_pictures,
)
from signal_task.tasks.sources import NoSuchInputs
from signal_task.views import file_scores
from signal_task.views.scores import Report
from signal_task.views.tables import as_csv
from signal_task.views.terminal import remark, say, working

if TYPE_CHECKING:
    from signal_task.api.run import Run


def add_flags(parser: flags.Parser) -> None:
    flags.add_report_flags(parser, "heatmaps and a confusion matrix")
    parser.add_argument("--input", metavar="LETTERS", help="the example, such as BABBCAACBBA")
    parser.add_argument("--signal", metavar="LETTER", help="fix only the example's signal")
    parser.add_argument(
        "--lengths",
        type=flags.lengths,
        metavar="N,N-N:N",
        help="score these too: 10,20 or 41-100 or 41-500:10",
    )
    parser.add_argument(
        "--data",
        type=flags.path,
        dest="file",
        metavar="FILE",
        help="score the prompts and answers of this file",
    )
    parser.add_argument(
        "--predictions",
        type=flags.path,
        metavar="FILE.csv",
        help="with --data, write each answer here",
    )
    flags.add_option_flag(parser, "test with another value of one of the task's options")
    parser.add_argument(
        "--samples", type=flags.whole("samples", 1, 10_000_000), metavar="N",
        help="inputs to draw where not all can be tried",
    )  # fmt: skip
    flags.add_setting(parser, "max_tokens", "most tokens of an answer that has no set length")
    for name in ("pos_enc", "num_enc_layers"):
        flags.add_setting(parser, name, "not needed; checked against the checkpoint")


def run(args: Namespace) -> int:
    retyped, form = flags.given_settings(args), flags.plot_format(args)
    seed, gpus, run = retyped.pop("seed"), retyped.pop("gpus", None), open_run(args.ckpt)
    max_tokens = retyped.pop("max_tokens", None)
    for name, value in retyped.items():
        if value != (stored := getattr(run.config, name)):
            raise UserError(f"--{name} {value} contradicts the checkpoint's {stored}; leave it out")
    if args.option:
        run = run.with_options(**dict(args.option))
    if max_tokens:
        run = run.with_max_tokens(max_tokens)
    if args.file:
        return _score_file(run, args, gpus)
    if args.predictions:
        raise UserError("--predictions needs --data FILE")
    example = run.example(args.input, args.signal, seed, maps=bool(args.plot))
    if args.plot:
        make_writable_folder(args.plot)
    with working() as progress:
        lengths = run.evaluate_lengths(args.lengths or [], args.samples, seed, progress, gpus=gpus)
        evaluation: Evaluation | str
        try:
            evaluation = run.evaluate(args.samples, seed, progress, gpus=gpus)
        except NoSuchInputs as lacking:
            if args.input is None:
                raise
            evaluation = str(lacking)  # The answer to that input is still worth having.
    limit = order_blind_limit(run.config, run.task)
    report = Report(run.checkpoint, example, evaluation, limit, lengths)
    say(strict_json(report.as_json()) if args.json else report.as_text())
    if args.plot:
        from signal_task.views.charts.scores import pictures

        write_pictures(args.plot, pictures(report, form), form)
        remark(f"Pictures saved in {args.plot}")
    return 0


def _score_file(run: "Run", args: Namespace, gpus: int | None) -> int:
    for flag in ("input", "signal", "lengths", "samples", "plot"):
        if getattr(args, flag) is not None:
            raise UserError(f"--data scores every line of its file, and does not go with --{flag}")
    if out := args.predictions:
        inputs = [args.file, *filter(None, [run.config.data])]
        if out.suffix.lower() != ".csv" or out.resolve() in [Path(x).resolve() for x in inputs]:
            raise UserError("--predictions needs a name that ends in .csv, and not a data file's")
        make_writable_folder(out.parent)
    with working() as progress:
        score = run.evaluate(progress=progress, gpus=gpus, data=args.file)
    if args.json:
        tested = {"checkpoint": str(run.checkpoint.path), "step": run.step, "data": str(args.file)}
        say(strict_json(tested | {"config": run.config.in_use()} | file_scores.as_json(score)))
    else:
        say(f"{run}\n\nOn {args.file}:\n{file_scores.as_text(score)}")
    if out:
        # Without a byte-order mark, Excel would not read it as UTF-8.
        write_atomically(
            out, as_csv([*map(asdict, score.predictions)]).encode("utf-8-sig", "replace")
        )
        remark(f"Predictions saved in {out}")
    return 0
