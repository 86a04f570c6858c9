"""The same model under other settings of its task, such as for a test on shifted inputs."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from signal_task.checkpoints import Checkpoint
from signal_task.config.settings import OPTION
from signal_task.config.task_files import file_for
from signal_task.config.values import coerce, typed_option
from signal_task.errors import UserError, quoted
from signal_task.registry import TASKS
from signal_task.runs.resuming import with_moved_file
from signal_task.tasks import Task, make_task


def with_options(checkpoint: Checkpoint, given: dict[str, Any]) -> Checkpoint:
    for name, value in given.items():
        before = checkpoint.config
        if name not in (own := TASKS[before.task]._declared_options()):
            hint = f"; the {before.task} task has {', '.join(own) or 'none'}"
            problem = "would change the model" if name in before.options else "is unknown"
            raise UserError(f"option {quoted(name)} {problem}{hint}")
        options = before.options | {name: typed_option(OPTION + name, value, own[name])}
        if (config := before.changed("the test", options=options)) == before:
            continue
        config = config.changed("the test", file=file_for(config, before.file, name == "table"))
        task = make_task(config)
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
    if not checkpoint.task.answer_kind.open_ended:
        raise UserError("max_tokens does not apply: this task's answers have a set length")
    config = checkpoint.config.changed("the test", max_tokens=coerce("max_tokens", max_tokens))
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
