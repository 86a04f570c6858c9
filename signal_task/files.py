"""Paths, and writing files so that a crash or a full disk never damages what was there."""

import os
import tempfile
from pathlib import Path

from signal_task.errors import RunError, UserError


def user_path(text: str | Path) -> Path:
    """With `~` expanded, which a shell does not do in `--flag=~/x` or in a config file."""
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path.expanduser raises on ~unknown)


def write_atomically(path: Path, content: bytes | str) -> None:
    """Afterwards `path` holds all of the old content or all of the new, whatever happens."""
    partial = path.with_name(f".{path.name}.partial")  # a sibling: a rename cannot cross disks
    try:
        with partial.open("wb") as file:
            file.write(content if isinstance(content, bytes) else content.encode(errors="replace"))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if partial.is_file():
            partial.unlink()
        raise RunError(f"cannot write {path}: {error.strerror}") from None


def write_pictures(folder: Path, pictures: dict[str, bytes]) -> None:
    for name, png in pictures.items():
        write_atomically(folder / f"{name}.png", png)


def make_writable_folder(folder: Path) -> None:
    """Create the folder if need be, and find out now, not after the work, that it takes files."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder):
            pass
    except OSError as error:
        reason = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise UserError(f"cannot write in {folder}: {reason}") from None
