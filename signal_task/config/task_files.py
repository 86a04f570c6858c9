"""What a run keeps of its task's file: a machine's table, or a data file's symbols. It is data
beside the config, so that a run works without the file."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from signal_task.config.settings import Settings
from signal_task.errors import naming
from signal_task.registry import TASKS


@dataclass(frozen=True)
class TaskFile:
    read_as: list[Any]  # its name, and then any setting that changes how it is read
    read: Callable[[], dict[str, Any]]  # It gives what a run keeps, with the key `content`.
    is_there: bool  # whether it can be read now


def file_for(config: Settings, kept: Mapping[str, Any], reread: bool) -> Mapping[str, Any]:
    """What was `kept` serves if it is of the file that these settings name."""
    if not (file := TASKS[config.task]._file(config)):
        return {}
    if kept.get("read_as") == file.read_as and not (reread and file.is_there):
        return kept
    with naming(file.read_as[0]):  # Through JSON, it is at once what it will be when stored.
        return dict(json.loads(json.dumps({"read_as": file.read_as, **file.read()})))


def same_content(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Whether they were kept of one file, wherever that stood. Every fact that both hold agrees."""
    ours, theirs = (file.get("content", {}).items() for file in (one, other))
    return bool(ours <= theirs or theirs <= ours)
