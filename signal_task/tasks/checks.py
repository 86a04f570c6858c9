"""Tries a task before training, so that a slip in it gets one line and not an error from torch."""

from typing import Any

import numpy as np

from signal_task.config import Config
from signal_task.config.parts import reads_position_ids, scheme_of
from signal_task.config.seeds import stream
from signal_task.errors import UserError
from signal_task.registry import overrides
from signal_task.tasks.contract import Task
from signal_task.tasks.text import Ids

TRIED_TOKENS = 20_000  # for each sampler and length
TRIED_LENGTHS = 1000  # each with two inputs; and some of the longer ones


def check_task(config: Config, task: Task) -> None:
    task.answer_kind.check(config)
    grid_scheme(config, task)
    rng, lengths, source = stream(0, "example"), task.lengths, task.source
    if source.has_list:  # Each line was checked as it was read, so it only has to be there.
        next(source.batches(rng, np.array([task.max_len]), [1]))
        return
    for length in sorted({*lengths[:3], lengths[len(lengths) // 2], lengths[-1]}):
        for sampler in dict.fromkeys(
            [task.sample, task.sample_balanced, *source.training_samplers]
        ):
            rows = source.draw(rng, max(3, TRIED_TOKENS // (length + 10)), length, sampler)
            training_labels(config, task, rows)
            _check_ids(config, task, rows)
            if source.holdout and sampler in source.training_samplers:
                source.draw_for_training(rng, 1, length, sampler)
    for length in [*lengths[:TRIED_LENGTHS], *lengths[:: -(-len(lengths) // 20)]]:
        training_labels(config, task, source.draw(rng, 2, length))


def check_ids_are_read(config: Config, task: Task) -> None:
    """This is asked of new runs only, so that a stored one always opens."""
    if config.pos_enc != "none" and own_ids(task) is not None and not reads_position_ids(config):
        raise UserError(
            f"pos_enc {config.pos_enc} takes no ids, so the {task.name} task's own would be ignored"
        )


def own_ids(task: Task, length: int | None = None) -> Ids | None:
    """The position ids of some input, if the task gives its own."""
    if not overrides(type(task), "position_ids"):
        return None
    return task.position_ids(task.source.some_rows(1, length or max(1, task.lengths[0])))


def grid_scheme(config: Config, task: Task) -> Any:
    """The scheme's class for two axes, if the task gives each token a row and a column."""
    if config.pos_enc == "none" or (ids := own_ids(task)) is None or np.ndim(ids) < 2:
        return None
    traits = scheme_of(config)
    if scheme := traits.with_two_axes() if np.ndim(ids) == 2 else traits.with_lines():
        return scheme
    raise UserError(
        f"pos_enc {config.pos_enc} takes one axis, and the {task.name} task gives each token a "
        "row and a column; use clipped"
    )


def _check_ids(config: Config, task: Task, rows: Ids) -> None:
    if (ids := task.position_ids(rows)) is None:
        return
    if config.random_positions:
        raise UserError(f"random_positions does not apply: {task.name} numbers its own positions")
    if np.max(ids) >= (most := task.answer_kind.most_positions):
        raise UserError(f"the {task.name} task's position_ids must stay below {most}")


def outputs_problem(task: Task, rows: Ids, labels: Ids) -> str | None:
    found, wanted = labels.shape[1], task.answer_kind.outputs(rows.shape[1])
    return None if found == wanted else (
        f"the {task.name} task's label has {found} answers for one input and {wanted} for "
        "another; for one a position, set per_position = True"
    )  # fmt: skip


def training_labels(config: Config, task: Task, rows: Ids) -> Ids:
    labels = task.answer_kind.labels(rows)
    highest = rows.shape[1] - task.signals if config.readout == "sum" else task.classes - 1
    if problem := outputs_problem(task, rows, labels):
        raise UserError(problem)
    if labels.max() > highest:
        limit = "readout sum can reach" if config.readout == "sum" else "its classes end at"
        raise UserError(f"the {task.name} task's label holds {labels.max()}; {limit} {highest}")
    return labels
