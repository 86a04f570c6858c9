"""The same model under other settings of its task, such as for a test on shifted inputs."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from signal_task.checkpoints import Checkpoint
from signal_task.config.from_task import with_file
from signal_task.config.options import names_a_file
from signal_task.errors import UserError
from signal_task.registry import TASKS, declared_options
from signal_task.runs.resuming import with_moved_file
from signal_task.tasks import Task, make_task


def with_options(checkpoint: Checkpoint, given: dict[str, Any]) -> Checkpoint:
    for name, value in given.items():
        before = checkpoint.config
        stored = "" if names_a_file({"options": {name: value}}) else before.stored
        config = with_file(replace(before, options=before.options | {name: value}, stored=stored))
        if config == before:
            continue
        task = make_task(config)
        if name not in declared_options(TASKS[config.task]):
            raise UserError(f"option {name} is the positional scheme's, and would change the model")
        if part := _difference(checkpoint.task, task):
            raise UserError(f"option {name}={value} would change the model: it changes the {part}")
        checkpoint = replace(checkpoint, config=config, task=task)
    return checkpoint


def with_data(checkpoint: Checkpoint, path: str | Path) -> Checkpoint:
    if not checkpoint.config.data:
        raise UserError(f"the {checkpoint.config.task} task has no data file that could have moved")
    config = with_moved_file(checkpoint.config, {"data": str(path)})
    return replace(checkpoint, config=config, task=make_task(config))


def with_max_tokens(checkpoint: Checkpoint, max_tokens: int) -> Checkpoint:
    config = replace(checkpoint.config, max_tokens=max_tokens)
    return replace(checkpoint, config=config, task=make_task(config))


def _difference(old: Task, new: Task) -> str | None:
    """Names the first thing that a model is built from in which the two tasks differ."""
    before, after = _interface(old), _interface(new)
    for part in before:
        if before[part] != after[part]:
            return part
    rows = new.source.some_rows(2)
    same_ids = np.array_equal(old.position_ids(rows), new.position_ids(rows))  # type: ignore[arg-type]
    return None if same_ids else "position ids"


def _interface(task: Task) -> dict[str, object]:
    kind = task.answer_kind
    return {
        "vocabulary": list(kind.vocabulary),
        "classes": (task.classes, list(task.class_names or [])),
        "outputs": (type(kind), len(kind.queries)),
        "signals": task.signals,
    }
