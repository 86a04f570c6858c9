"""Parses the command line, then imports the one command that was asked for."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from signal_task.errors import RunError, UserError
from signal_task.flags import parse
from signal_task.views.terminal import remark


def main(argv: Sequence[str] | None = None, command: str | None = None) -> int:
    """Returns the exit code. `command` is given by scripts that are one command, like train.py."""
    tune_process()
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


def tune_process() -> None:
    """Takes effect only before torch is imported."""
    # Importing torch makes a million lasting objects, which the collector would scan again and
    # again, and once more at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Torch's idle threads spin for milliseconds. Two runs on the same cores then starve each other.
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
    # Once glibc has freed a block this large, it keeps smaller ones for reuse. Until then it hands
    # a batch's tensors back to the system, and the next batch pays for fresh pages.
    bytes(16_000_000)
