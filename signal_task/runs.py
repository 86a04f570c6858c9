"""Run folders: claiming a new one, locking one, finding its checkpoint."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from signal_task.errors import UserError
from signal_task.files import make_writable_folder, user_path

CHECKPOINT = Path("checkpoints", "last.ckpt")
CONFIG = "config.yaml"


def claim_run_folder(root: Path) -> Path:
    """The next free `version_N`. Only one of several racing processes can create a folder."""
    make_writable_folder(root)
    taken = (re.fullmatch(r"version_([0-9]+)", entry.name) for entry in root.iterdir())
    versions = count(max((int(match[1]) for match in taken if match), default=-1) + 1)
    while True:
        folder = root / f"version_{next(versions)}"
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        return folder


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other processes out. The system frees the lock when its holder dies, however."""
    from filelock import FileLock, Timeout  # slow to import, and only writers need it

    make_writable_folder(folder)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UserError(f"{folder} is in use: another process is still running there") from None
    try:
        yield
    finally:
        lock.release()


def find_checkpoint(path: str | Path) -> Path:
    """The checkpoint file that a file, a run folder or its `checkpoints` folder stands for."""
    if re.match(r"[a-zA-Z][a-zA-Z0-9+]+://", str(path)):
        raise UserError(f"{path} is a URL; download the checkpoint and give its path")
    path = user_path(path)
    for candidate in (path, path / CHECKPOINT, path / CHECKPOINT.name):
        if candidate.is_file():
            return candidate
    if not path.exists():
        raise UserError(f"checkpoint not found: {path} does not exist")
    runs = sorted(path.glob(f"*/{CHECKPOINT.as_posix()}"), key=lambda file: file.stat().st_mtime)
    hint = f"; the newest run in it is {runs[-1].parents[1]}" if runs else ""
    raise UserError(f"checkpoint not found: {path} holds no {CHECKPOINT}{hint}")


def run_folder_of(checkpoint: Path) -> Path | None:
    """The run whose latest checkpoint this is, or None for a file that was copied elsewhere."""
    if len(checkpoint.parts) < len(CHECKPOINT.parts):
        checkpoint = checkpoint.absolute()
    return checkpoint.parents[1] if checkpoint.parts[-2:] == CHECKPOINT.parts else None
