"""Run folders: claiming a new one, locking one, finding its checkpoint."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from signal_task.errors import UserError
from signal_task.system.files import make_writable_folder, user_path

CHECKPOINT = Path("checkpoints", "last.ckpt")
CONFIG = "config.yaml"
SNAPSHOTS = "snapshots"


def check_run_root(root: Path) -> None:
    try:
        str(root.absolute()).encode()
    except UnicodeEncodeError:
        raise UserError(
            f"TensorBoard cannot use {str(root.absolute())!a}: the name is not UTF-8"
        ) from None


def claim_run_folder(root: Path) -> Path:
    """The next free `version_N`. Only one of several racing processes can create a folder."""
    check_run_root(root)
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
    from filelock import FileLock, SoftFileLock, Timeout  # slow to import; only writers need it

    check_run_root(folder)
    make_writable_folder(folder)
    try:
        held = FileLock(folder / ".lock", fallback_to_soft=False).acquire(blocking=False)
    except Timeout:
        raise _in_use(folder) from None
    except OSError:  # no locks here. The library's own fallback would take an old .lock as held.
        try:
            held = SoftFileLock(folder / ".holder").acquire(timeout=0.3)
        except Timeout:
            raise _in_use(folder) from None
    with held:
        yield


def _in_use(folder: Path) -> UserError:
    return UserError(f"{folder} is in use: another process is still running there")


def find_checkpoint(path: str | Path) -> Path:
    """The checkpoint file that a file, a run folder or its `checkpoints` folder stands for."""
    path = user_path(path)
    for candidate in (path, path / CHECKPOINT, path / CHECKPOINT.name):
        if candidate.is_file():
            return candidate
    if not path.exists():
        raise UserError(f"checkpoint not found: {path} does not exist")
    # A Trainer of the user's own names its checkpoints after the step.
    others = sorted(path.glob("checkpoints/*.ckpt")) or sorted(path.glob("*.ckpt"))
    if len(others) == 1:
        return others[0]
    if others:
        raise UserError(f"{path} holds {len(others)} checkpoints; name one, such as {others[-1]}")
    runs = sorted(path.glob(f"*/{CHECKPOINT.as_posix()}"), key=lambda file: file.stat().st_mtime)
    hint = f"; the newest run in it is {runs[-1].parents[1]}" if runs else ""
    raise UserError(f"checkpoint not found: {path} holds no {CHECKPOINT}{hint}")


def run_folder_of(checkpoint: Path) -> Path | None:
    """The run whose latest checkpoint this is, or None for a file that was copied elsewhere."""
    if len(checkpoint.parts) < len(CHECKPOINT.parts):
        checkpoint = checkpoint.absolute()
    return checkpoint.parents[1] if checkpoint.parts[-2:] == CHECKPOINT.parts else None


def snapshot_path(folder: Path, step: int) -> Path:
    return folder / SNAPSHOTS / f"step_{step:06}.ckpt"


def snapshots_of(folder: Path) -> dict[int, Path]:
    """Gives the path of each snapshot by its step, in order."""
    named = (re.fullmatch(r"step_([0-9]+)\.ckpt", f.name) for f in (folder / SNAPSHOTS).glob("*"))
    return dict(sorted((int(name[1]), folder / SNAPSHOTS / name[0]) for name in named if name))
