"""Talking to the terminal, or to whatever stands in for it."""

import errno
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from signal_task import plugins

if TYPE_CHECKING:
    from rich.progress import Progress

QUIET_SECONDS = 3  # shorter work shows no progress
LINE_SECONDS = 5


def printable(text: str, stream: Any) -> str:
    """A path or a symbol that the stream's encoding lacks is written by its code."""
    encoding = getattr(stream, "encoding", None) or "utf-8"
    lenient = getattr(stream, "errors", None) not in (None, "strict")
    return text if lenient else text.encode(encoding, "backslashreplace").decode(encoding)


def say(text: str = "") -> None:
    """Print. A reader who has gone away, as `| head` does, must not end the work."""
    try:
        print(printable(text, sys.stdout), flush=True)
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EIO, errno.EINVAL):  # the last on Windows
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def remark(text: str) -> None:
    """One line on stderr, which keeps it out of --json."""
    print(printable(" ".join(text.splitlines()), sys.stderr), file=sys.stderr, flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Plain columns: the first aligned left, the others right."""
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    first, *others = (max(map(len, column)) for column in zip(*cells, strict=True))
    lines = ([row[0].ljust(first), *map(str.rjust, row[1:], others)] for row in cells)
    return "\n".join(("  " + "  ".join(line)).rstrip() for line in lines)


def progress_bar(stderr: bool = False) -> "Progress":
    """Makes a bar that is shown only in a terminal. Each of its tasks needs a `note` field."""
    from rich import console, progress  # slow to import, and short work draws no bar

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.TaskProgressColumn() if stderr else progress.MofNCompleteColumn(),
        progress.BarColumn(bar_width=24),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        progress.TextColumn("{task.fields[note]}", markup=False),
        console=console.Console(stderr=stderr),
        auto_refresh=False,
        transient=stderr,
        disable=not (sys.stderr if stderr else sys.stdout).isatty(),
    )


@contextmanager
def working() -> Iterator[Callable[[str, float], None]]:
    """Shows the progress of long work on stderr: as a bar in a terminal, else line by line."""
    live, bar = sys.stderr.isatty(), None
    due = time.monotonic() + (QUIET_SECONDS if live else LINE_SECONDS)

    def show(what: str, share: float) -> None:
        nonlocal due, bar
        if time.monotonic() < due:
            return
        due = time.monotonic() + (0.2 if live else LINE_SECONDS)
        if not live:
            return remark(f"{what}: {share:.0%}")
        if not bar:
            bar = shown.enter_context(progress_bar(stderr=True))
            bar.add_task(what, total=1, note="")
        bar.update(bar.task_ids[0], description=what, completed=share, refresh=True)

    with ExitStack() as shown:
        yield show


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
