"""The parser, and the kinds of flag that several commands have."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from signal_task.config.settings import SETTINGS
from signal_task.config.values import coerce, kind_of, number, scored_lengths
from signal_task.errors import UserError, did_you_mean, quoted
from signal_task.system.files import user_path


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


def given_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The settings that were typed as flags, each checked."""
    return {name: coerce(name, value) for name, value in vars(args).items() if name in SETTINGS}


def add_setting(parser: Any, name: str, help: str) -> None:
    """Values stay text here, so that flags and files share one check."""
    kind, about = kind_of(name), SETTINGS[name].metadata
    metavar = {int: "N", float: "X", bool: "yes|no"}.get(kind) or "|".join(about["allowed"]) or None
    bare = {"nargs": "?", "const": "true"} if kind is bool or about["bare"] else {}
    parser.add_argument(f"--{name}", default=argparse.SUPPRESS, metavar=metavar, help=help, **bare)


def add_option_flag(parser: Parser, about: str) -> None:
    parser.add_argument(
        "--option", type=pair, action="append", default=[], metavar="NAME=VALUE",
        help=f"{about}; may be repeated",
    )  # fmt: skip


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {quoted(text)}")
    return name.strip(), value


def add_checkpoint_flags(parser: Parser) -> None:
    parser.add_argument("--ckpt", required=True, metavar="PATH", help="checkpoint or run folder")
    parser.add_argument(
        "--json", action="store_true", help="print one JSON object and nothing else"
    )


def add_moved_data_flag(parser: Parser) -> None:
    parser.add_argument(
        "--data",
        type=path,
        dest="file",
        metavar="FILE",
        help="the run's data file, if it has moved",
    )


def add_report_flags(parser: Parser, pictures: str) -> None:
    add_checkpoint_flags(parser)
    parser.add_argument("--plot", type=path, metavar="DIR", help=f"save {pictures} here")
    parser.add_argument(
        "--format", type=str.lower, choices=["png", "svg", "pdf"], help="of --plot (default: png)"
    )
    parser.add_argument(
        "--seed", default="0", metavar="N", help="seed of random inputs (default: 0)"
    )
    add_setting(parser, "gpus", "1 or more runs the model on one GPU; with none, on the CPU")


def path(text: str) -> Path:
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    try:
        return user_path(text)
    except UserError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def whole(name: str, lowest: int, highest: int) -> Callable[[str], int]:
    def check(text: str) -> int:
        try:
            return int(number(name, text.strip(), int, lowest, highest))
        except UserError as error:  # argparse would replace the message of a ValueError
            raise argparse.ArgumentTypeError(str(error).removeprefix(f"{name} ")) from None

    return check


def lengths(text: str) -> list[int]:
    try:
        return scored_lengths([text])
    except UserError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def plot_format(args: argparse.Namespace) -> str:
    if args.format and not args.plot:
        raise UserError("--format needs --plot DIR")
    return str(args.format or "png")
