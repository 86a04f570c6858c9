"""The parts of a row, which the scheme `ends` numbers: the input, or its pieces, and the slots."""

import numpy as np

from signal_task.tasks.contract import Task
from signal_task.tasks.text import Ids

TRIED_INPUTS = 200


def signs_of(task: Task) -> list[int]:
    """The symbols that occur exactly once in every input, such as the + of a sum. Only the longer
    half of the trained lengths is asked, as the shortest inputs may have no room for a sign."""
    lengths = task.lengths[len(task.lengths) // 2 :]
    drawn = (task.source.some_rows(TRIED_INPUTS, n) for n in {lengths[0], lengths[-1]})
    inputs = [task.answer_kind.inputs(rows) for rows in drawn]
    in_the_first = np.unique(inputs[0][0]).tolist()
    return [x for x in in_the_first if all(((rows == x).sum(1) == 1).all() for rows in inputs)]


def places_in_parts(task: Task, signs: list[int], rows: Ids) -> Ids:
    """With no signs, (n,): each position's number within its part. With signs, each of which starts
    a part, (batch, n, 3): the part, and the numbers from its start and from its end."""
    size, n = task.answer_kind.inputs(rows).shape[-1], rows.shape[-1]
    if not signs:
        return np.concatenate([np.arange(size), np.arange(n - size)])
    places = np.arange(n)
    part = np.isin(rows, signs).cumsum(1).clip(max=len(signs))
    part[:, size:] = len(signs) + 1
    starts, ends = np.diff(part, prepend=-1) != 0, np.diff(part, append=-1) != 0
    first = np.maximum.accumulate(starts * places, axis=1)
    last = np.minimum.accumulate(np.where(ends, places, n)[:, ::-1], axis=1)[:, ::-1]
    return np.dstack([part, places - first, last - places])
