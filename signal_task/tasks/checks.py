"""Tries a task before training, so that a slip in it gets one line and not an error from torch."""

from typing import Any

import numpy as np
from numpy.random import Generator

from signal_task.config import Config
from signal_task.config.seeds import stream
from signal_task.config.traits import traits_of
from signal_task.errors import UserError
from signal_task.tasks.contract import Ids, Task
from signal_task.tasks.contract import Sampler as Sampler

TRIED_TOKENS = 20_000  # for each sampler and length
TRIED_LENGTHS = 1000  # each with two inputs; and some of the longer ones
MOST_REDRAWS = 200


def check_task(config: Config, task: Task) -> None:
    task.answer_kind.check(config)
    grid_scheme(config, task)
    rng, lengths = stream(0, "example"), task.lengths
    for length in sorted({*lengths[:3], lengths[len(lengths) // 2], lengths[-1]}):
        for sampler in dict.fromkeys([task.sample, task.sample_balanced, *task.training_samplers]):
            tokens = draw(task, sampler, rng, max(3, TRIED_TOKENS // (length + 10)), length)
            training_labels(config, task, tokens)
            _check_ids(config, task, tokens)
            if task.holdout and sampler in task.training_samplers:
                draw_for_training(task, sampler, rng, 1, length)
    for length in [*lengths[:TRIED_LENGTHS], *lengths[:: -(-len(lengths) // 20)]]:
        training_labels(config, task, draw(task, task.sample, rng, 2, length))


def grid_scheme(config: Config, task: Task) -> Any:
    """The scheme's class for two axes, if the task gives each token a row and a column."""
    if config.pos_enc == "none" or not task.overrides("position_ids"):
        return None
    if np.ndim(task.position_ids(some_rows(task, 1, task.lengths[0]))) < 2:  # type: ignore[arg-type]
        return None
    if scheme := traits_of(config.pos_enc).with_two_axes():
        return scheme
    raise UserError(
        f"pos_enc {config.pos_enc} takes one axis, and the {task.name} task gives each token a "
        "row and a column; use clipped"
    )


def _check_ids(config: Config, task: Task, tokens: Ids) -> None:
    if (ids := task.position_ids(tokens)) is None:
        return
    if config.random_positions:
        raise UserError(f"random_positions does not apply: {task.name} numbers its own positions")
    if np.max(ids) >= task.num_positions:
        raise UserError(f"the {task.name} task's position_ids must stay below {task.num_positions}")


def outputs_problem(task: Task, tokens: Ids, labels: Ids) -> str | None:
    found, wanted = labels.shape[1], task.answer_kind.outputs(tokens.shape[1])
    return None if found == wanted else (
        f"the {task.name} task's label has {found} answers for one input and {wanted} for "
        "another; for one a position, set per_position = True"
    )  # fmt: skip


def draw(task: Task, sampler: Sampler, rng: Generator, size: int, length: int) -> Ids:
    """A sampler's inputs, as the model reads them."""
    shape = size, task.answer_kind.input_size(length)
    tokens = np.asarray(sampler(rng, size, length)) if size else np.zeros(shape, np.int64)
    if tokens.shape != shape or tokens.dtype.kind not in "biu":
        problem = f"{tokens.dtype} of shape {tokens.shape}, and must give ids of shape {shape}"
    elif size and not 0 <= tokens.min() <= tokens.max() < len(task.symbols):
        problem = f"ids outside 0 to {len(task.symbols) - 1}"
    else:
        return task.answer_kind.rows(np.array(tokens, dtype=np.int64, order="C"))
    raise UserError(f"the {task.name} task's sampler gives {problem}")


def some_rows(task: Task, size: int = 1, length: int | None = None) -> Ids:
    """Real inputs, for a check that needs any. They are always the same."""
    return draw(task, task.sample, stream(0, "example"), size, length or task.typical_length)


def draw_for_training(task: Task, sampler: Sampler, rng: Generator, size: int, length: int) -> Ids:
    """Draws inputs until it has enough that are not held out."""
    if not (task.holdout and size):
        return draw(task, sampler, rng, size, length)
    kept: list[Ids] = []
    for _ in range(MOST_REDRAWS):
        tokens = draw(
            task, sampler, rng, min(20 * size, int(size / (1 - task.holdout))) + 100, length
        )
        kept.append(tokens[~task.held_out(tokens)])
        if sum(map(len, kept)) >= size:
            break
    if not len(found := np.concatenate(kept)):
        raise UserError(f"holdout {task.holdout:g} leaves no input of length {length} to train on")
    return np.resize(found, (size, found.shape[1]))


def training_labels(config: Config, task: Task, tokens: Ids) -> Ids:
    labels = task.labels(tokens)
    highest = tokens.shape[1] - task.signals if config.readout == "sum" else task.classes - 1
    if problem := outputs_problem(task, tokens, labels):
        raise UserError(problem)
    if labels.max() > highest:
        limit = "readout sum can reach" if config.readout == "sum" else "its classes end at"
        raise UserError(f"the {task.name} task's label holds {labels.max()}; {limit} {highest}")
    return labels
