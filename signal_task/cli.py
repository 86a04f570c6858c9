"""Parses the command line, then imports the one command that was asked for."""

import io
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module

from signal_task import plugins
from signal_task.commands.flags import Parser, path
from signal_task.errors import RunError, UserError, did_you_mean, memory_errors, quoted
from signal_task.system.machine import tune_process, without
from signal_task.views.terminal import remark

COMMANDS = ("train", "test", "prove", "check", "explain", "explore", "sweep", "compare")
# We draw without a backend, and matplotlib fails on one that it cannot find.
NOT_FOR_US = ("MPLBACKEND", "MATPLOTLIBRC")


def main(argv: Sequence[str] | None = None, command: str | None = None) -> int:
    """Returns the exit code. `command` is given by scripts that are one command, like train.py."""
    tune_process()
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # a path may not fit the terminal's code
    try:
        with without(*NOT_FOR_US), memory_errors("ask for less"):
            os.environ["MATPLOTLIBRC"] = os.devnull
            args = parse(sys.argv[1:] if argv is None else argv, command)
            for plugin in args.plugin:
                plugins.load_plugin(plugin)
            return int(args.run(args))
    except (UserError, RunError) as error:
        remark(f"error: {error}")
        return error.exit_code
    except OSError as error:
        remark(f"error: {error.filename or 'input or output failed'}: {error.strerror or error}")
        return RunError.exit_code
    except KeyboardInterrupt:
        return 130


def parse(argv: Sequence[str], command: str | None = None) -> Namespace:
    if command:
        parser = Parser()
        _add_command(parser, command)
        return parser.parse_args(argv)
    if argv and not argv[0].startswith("-") and argv[0] not in COMMANDS:
        hint = did_you_mean(argv[0], COMMANDS) or f"; choose from {', '.join(COMMANDS)}"
        raise UserError(f"unknown command {quoted(argv[0])}{hint}")
    parser = Parser(prog="signal-task", description="See, and check, how attention works.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in argv[:1] if argv and argv[0] in COMMANDS else COMMANDS:
        about = import_module(f"signal_task.commands.{name}").__doc__
        _add_command(commands.add_parser(name, help=about), name)
    return parser.parse_args(argv or ["--help"])


def _add_command(parser: Parser, name: str) -> None:
    module = import_module(f"signal_task.commands.{name}")
    parser.description = module.__doc__
    parser.set_defaults(run=module.run)
    module.add_flags(parser)
    parser.add_argument(
        "--plugin", type=path, action="append", default=[], metavar="FILE.py",
        help="run this file first, for its tasks, schemes, mixers and models; may be repeated",
    )  # fmt: skip
