"""Parses the command line, then imports the one command that was asked for."""

import io
import sys
from collections.abc import Sequence
from importlib import import_module

from signal_task.errors import RunError, UserError
from signal_task.flags import parse
from signal_task.views.terminal import remark


def main(argv: Sequence[str] | None = None, command: str | None = None) -> int:
    """Returns the exit code. `command` is given by scripts that are one command, like train.py."""
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # a path may not fit the terminal's code
    try:
        args = parse(sys.argv[1:] if argv is None else argv, command)
        return int(import_module(f"signal_task.commands.{args.command}").run(args))
    except (UserError, RunError) as error:
        remark(f"error: {error}")
        return error.exit_code
    except OSError as error:
        remark(f"error: {error.filename or 'input or output failed'}: {error.strerror or error}")
        return RunError.exit_code
    except KeyboardInterrupt:
        return 130
