"""Paths, and writing files so that a crash or a full disk never damages what was there."""

import json
import os
import re
import time
import uuid
from pathlib import Path

from signal_task.errors import RunError, UserError


def user_path(text: str | Path) -> Path:
    """With `~` expanded, which a shell does not do in `--flag=~/x` or in a config file.
    Everything else, `$` too, means what was typed."""
    if re.match(r"[a-zA-Z][a-zA-Z0-9+]+://", str(text)):
        raise UserError(f"{text} is a URL; only local paths are read and written")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path.expanduser raises on ~unknown)


def is_file(name: str) -> bool:
    """Any text may be asked about, even one that could be no file's name."""
    return os.path.isfile(os.path.expanduser(name))  # noqa: PTH111, PTH113


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = b"" if path.stat().st_size > limit else file.read(limit + 1)
            if max(len(content), path.stat().st_size) > limit:
                raise UserError(f"larger than the limit of {limit:,} bytes")
    except OSError as error:
        raise UserError(str(error.strerror)) from None
    return content


def decoded(raw: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32. A guess at any other encoding could change the text in silence."""
    try:
        return raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = 1 + raw.count(b"\n", 0, error.start)
        raise UserError(f"line {line} is not Unicode text; save the file as UTF-8") from None


def write_atomically(path: Path, content: bytes | str) -> None:
    """Afterwards `path` holds all of the old content or all of the new, whatever happens."""
    partial = path.with_name(f".{path.name}.partial")  # a sibling: a rename cannot cross disks
    try:
        with partial.open("wb") as file:
            file.write(content if isinstance(content, bytes) else content.encode(errors="replace"))
            file.flush()
            os.fsync(file.fileno())
        _replace(partial, path)
    except OSError as error:
        if partial.is_file():
            partial.unlink()
        raise RunError(f"cannot write {path}: {error.strerror}") from None


def _replace(partial: Path, path: Path) -> None:
    """Windows refuses for as long as a reader, such as test.py or a virus scanner, has it open."""
    for pause in (0.01, 0.05, 0.2, 0.5, 1, 3):
        try:
            partial.replace(path)
            return
        except PermissionError:
            time.sleep(pause)
    partial.replace(path)


def strict_json(value: object) -> str:
    """Writes null for each number that is not finite, as JSON has no other word for them."""
    return json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None))


def write_pictures(folder: Path, pictures: dict[str, bytes], form: str = "png") -> None:
    for name, picture in pictures.items():
        write_atomically(folder / f"{name}.{form}", picture)


def make_writable_folder(folder: Path) -> None:
    """Create the folder if need be, and find out now, not after the work, that it takes files."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        probe = folder / f".{uuid.uuid4().hex}"  # on Windows, tempfile tries name after name
        probe.touch(exist_ok=False)
        probe.unlink()
    except OSError as error:
        reason = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise UserError(f"cannot write in {folder}: {reason}") from None
