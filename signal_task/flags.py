"""The flags of each command. Those of `train` are generated from `Config`."""

import argparse
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from signal_task.config import SETTINGS, coerce, kind_of, number
from signal_task.errors import UserError, did_you_mean, quoted
from signal_task.files import user_path

MAX_LENGTHS, LONGEST_SCORED = 50, 100_000  # time grows with the square of the length


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf)")  # -1e-3 is a value, not a flag

    def error(self, message: str) -> NoReturn:
        raise UserError(message)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Names a mistyped flag first: the flag that then seems missing is only the symptom."""
        flags = [flag for action in self._actions for flag in action.option_strings]
        for word in args if not self._subparsers else []:
            flag = word.split("=")[0]
            if re.fullmatch(r"(--?|[–—])[a-zA-Z][\w-]*", flag) and flag not in [*flags, "-inf"]:
                raise UserError(f"unknown flag {quoted(flag)}{did_you_mean(flag, flags)}")
        return super().parse_known_args(args, namespace)


def parse(argv: Sequence[str], command: str | None = None) -> argparse.Namespace:
    if command:
        parser = Parser(description=COMMANDS[command].__doc__)
        COMMANDS[command](parser)
        parser.set_defaults(command=command)
    else:
        parser = Parser(prog="signal-task", description="See how attention counts letters.")
        commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
        for name, add_flags in COMMANDS.items():
            about = add_flags.__doc__
            add_flags(commands.add_parser(name, help=about, description=about))
        if argv and not argv[0].startswith("-") and argv[0] not in COMMANDS:
            hint = did_you_mean(argv[0], COMMANDS) or f"; choose from {', '.join(COMMANDS)}"
            raise UserError(f"unknown command {quoted(argv[0])}{hint}")
    return parser.parse_args(argv if command else argv or ["--help"])


def given_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The settings that were typed as flags, each checked."""
    return {name: coerce(name, value) for name, value in vars(args).items() if name in SETTINGS}


def _train(parser: Parser) -> None:
    """Train a model. Defaults come first, then --config, then flags."""
    parser.usage = "%(prog)s [--config FILE] [--resume RUN] [settings]"
    parser.add_argument("--config", type=_path, metavar="FILE", help="YAML file of settings")
    parser.add_argument("--resume", metavar="RUN", help="run folder or checkpoint to continue")
    groups: dict[str, Any] = {}
    for name, setting in SETTINGS.items():
        title, default = setting.metadata["group"], setting.default
        if title not in groups:
            groups[title] = parser.add_argument_group(title)
        shown = "" if default is None or default is False else f" (default: {default})"
        _add_setting(groups[title], name, setting.metadata["help"] + shown)


def _test(parser: Parser) -> None:
    """Show one example, then score a checkpoint on every input."""
    _add_report_flags(parser, "heatmaps and a confusion matrix")
    parser.add_argument("--input", metavar="LETTERS", help="the example, such as BABBCAACBBA")
    parser.add_argument("--signal", metavar="LETTER", help="fix only the example's signal")
    parser.add_argument("--lengths", type=_lengths, metavar="N,N", help="score these lengths too")
    parser.add_argument(
        "--samples", type=_whole("samples", 1, 10_000_000), metavar="N",
        help="inputs to draw where not all can be tried",
    )  # fmt: skip
    for name in ("pos_enc", "num_enc_layers"):
        _add_setting(parser, name, "not needed; checked against the checkpoint")


def _explain(parser: Parser) -> None:
    """Find out how a model counts, by patching, probing and ablation."""
    _add_report_flags(parser, "a picture of each analysis")
    parser.add_argument(
        "--samples", type=_whole("samples", 100, 100_000), metavar="N",
        help="inputs to use (default: 4000, fewer if they are long)",
    )  # fmt: skip


def _explore(parser: Parser) -> None:
    """Open a page on which to change letters and watch the model."""
    parser.add_argument(
        "--ckpt", action="append", required=True, metavar="PATH",
        help="checkpoint or run folder; give two to compare them",
    )  # fmt: skip
    parser.add_argument(
        "--input", action="append", default=[], metavar="LETTERS",
        help="input to start with; with --out, give as many as the page should hold",
    )  # fmt: skip
    parser.add_argument(
        "--out", type=_path, metavar="FILE.html", help="write a page; serve nothing"
    )
    parser.add_argument(
        "--port", type=_whole("port", 0, 65535), default=8000, metavar="N",
        help="port on 127.0.0.1; 0 for any free one (default: 8000)",
    )  # fmt: skip


def _sweep(parser: Parser) -> None:
    """Train and test a grid of settings over several seeds."""
    parser.add_argument("file", type=_path, metavar="FILE.yaml", help="base, grid and seeds")
    parser.add_argument("--out", type=_path, metavar="DIR", help="folder for the runs and results")
    parser.add_argument("--dry_run", action="store_true", help="check and list the runs only")
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--jobs", type=_whole("jobs", 1, 1024), metavar="N",
        help="worker processes (default: one a core)",
    )  # fmt: skip
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")


COMMANDS: dict[str, Callable[[Parser], None]] = {
    "train": _train,
    "test": _test,
    "explain": _explain,
    "explore": _explore,
    "sweep": _sweep,
}


def _add_setting(parser: Any, name: str, help: str) -> None:
    """Values stay text here, so that flags and files share one check."""
    kind, about = kind_of(name), SETTINGS[name].metadata
    metavar = {int: "N", float: "X", bool: "yes|no"}.get(kind) or "|".join(about["allowed"]) or None
    bare = {"nargs": "?", "const": "true"} if kind is bool or about["bare"] else {}
    parser.add_argument(f"--{name}", default=argparse.SUPPRESS, metavar=metavar, help=help, **bare)


def _add_report_flags(parser: Parser, pictures: str) -> None:
    parser.add_argument("--ckpt", required=True, metavar="PATH", help="checkpoint or run folder")
    parser.add_argument(
        "--json", action="store_true", help="print one JSON object and nothing else"
    )
    parser.add_argument("--plot", type=_path, metavar="DIR", help=f"save {pictures} here")
    parser.add_argument(
        "--seed", default="0", metavar="N", help="seed of random inputs (default: 0)"
    )


def _path(text: str) -> Path:
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return user_path(text)


def _whole(name: str, lowest: int, highest: int) -> Callable[[str], int]:
    def check(text: str) -> int:
        try:
            return int(number(name, text.strip(), int, lowest, highest))
        except UserError as error:  # argparse would replace the message of a ValueError
            raise argparse.ArgumentTypeError(str(error).removeprefix(f"{name} ")) from None

    return check


def _lengths(text: str) -> list[int]:
    lengths = sorted(
        {_whole("length", 1, LONGEST_SCORED)(word) for word in text.replace(",", " ").split()}
    )
    if not 1 <= len(lengths) <= MAX_LENGTHS:
        raise argparse.ArgumentTypeError(f"give 1 to {MAX_LENGTHS} lengths, such as 10,20,100")
    return lengths
