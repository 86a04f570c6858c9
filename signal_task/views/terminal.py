"""Talking to the terminal, or to whatever stands in for it."""

import errno
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from signal_task import plugins

if TYPE_CHECKING:
    from rich.progress import Progress

QUIET_SECONDS = 3  # shorter work shows no progress
LINE_SECONDS = 5


def say(text: str = "") -> None:
    """Print. A reader who has gone away, as `| head` does, must not end the work."""
    try:
        print(text, flush=True)
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EIO, errno.EINVAL):  # the last on Windows
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def remark(text: str) -> None:
    """One line on stderr, which keeps it out of --json."""
    print(" ".join(text.splitlines()), file=sys.stderr, flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Plain columns: the first aligned left, the others right."""
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    first, *others = (max(map(len, column)) for column in zip(*cells, strict=True))
    lines = ([row[0].ljust(first), *map(str.rjust, row[1:], others)] for row in cells)
    return "\n".join(("  " + "  ".join(line)).rstrip() for line in lines)


def progress_bar() -> "Progress":
    """Makes a bar that is shown only if stdout is a terminal. Each of its tasks needs a `note`
    field."""
    from rich import progress  # slow to import, and test.py draws no bar

    return progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.MofNCompleteColumn(),
        progress.BarColumn(bar_width=24),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        progress.TextColumn("{task.fields[note]}", markup=False),
        auto_refresh=False,
        disable=not sys.stdout.isatty(),
    )


@contextmanager
def working() -> Iterator[Callable[[str, float], None]]:
    """Shows the progress of long work on stderr: in place in a terminal, else line by line."""
    live, shown = sys.stderr.isatty(), 0
    due = time.monotonic() + (QUIET_SECONDS if live else LINE_SECONDS)

    def show(what: str, share: float) -> None:
        nonlocal due, shown
        if time.monotonic() >= due:
            bar = f" [{'#' * round(20 * share):.<20}]" if live else ""
            line = f"{what}:{bar} {share:.0%}"
            print(line.ljust(shown), end="\r" if live else "\n", file=sys.stderr, flush=True)
            due = time.monotonic() + (0.2 if live else LINE_SECONDS)
            shown = len(line) if live else 0

    try:
        yield show
    finally:
        if shown:
            print(" " * shown, end="\r", file=sys.stderr, flush=True)


def command_line(command: str, *arguments: object) -> str:
    """Another of our commands, spelled the way this one was started."""
    script = Path(sys.argv[0])
    arguments += tuple(word for file in plugins.LOADED for word in ("--plugin", file))
    if script.name in ("train.py", "test.py"):
        return shell_line("python", script.with_name(f"{command}.py"), *arguments)
    if script.name == "__main__.py":
        return shell_line("python", "-m", "signal_task", command, *arguments)
    if script.suffix == ".py":
        return shell_line("python", script, command, *arguments)
    return shell_line("signal-task", command, *arguments)


def shell_line(program: str, *arguments: object) -> str:
    """Gives a command that is ready to paste, even if our virtual environment is not the active
    one."""
    ours, found = shutil.which(program, path=Path(sys.executable).parent), shutil.which(program)
    if ours and sys.prefix != sys.base_prefix and ours != found:
        program = (
            str(Path(ours).relative_to(Path.cwd())) if Path.cwd() in Path(ours).parents else ours
        )
    # A path must not be taken for a flag, nor for somebody's home.
    words = [program]
    for argument in arguments:
        odd = isinstance(argument, Path) and str(argument).startswith(("-", "~"))
        words.append(f".{os.sep}{argument}" if odd else str(argument))
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
