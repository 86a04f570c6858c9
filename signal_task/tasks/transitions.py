"""A state machine as a frozen table. Labels and windows both come from it, and never from the
author's `step` again, so they cannot disagree."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from signal_task.errors import UserError, quoted
from signal_task.tasks.draws import Ids

MAX_STATES, MAX_CASES = 1000, 2_000_000
MAX_DEPTH = 100  # columns that it takes to reach a state


@dataclass(frozen=True)
class Table:
    """States, columns and outputs go by their numbers. The start is state 0."""

    states: tuple[Hashable, ...]  # those that can be reached, the nearest first
    outputs: tuple[Hashable, ...]
    next_state: Ids  # (states, columns)
    output: Ids  # (states, columns)
    paths: tuple[tuple[int, ...], ...]  # for each state, the fewest columns that lead to it

    @cached_property
    def output_settles_state(self) -> bool:
        return _settles(self.output, self.next_state)

    @cached_property
    def column_and_output_settle_state(self) -> bool:
        columns = self.output.shape[1]
        return _settles(self.output * columns + np.arange(columns), self.next_state)


def _settles(known: Ids, states: Ids) -> bool:
    return len(np.unique(known)) == len(np.unique(known * len(states) + states))


def tabulate(
    name: str, start: Hashable, alphabets: Sequence[Sequence[Any]], step: Callable[..., Any]
) -> Table:
    """Tries `step` on every column, in every state that the start leads to."""
    if (width := math.prod(map(len, alphabets))) ** 2 > MAX_CASES:
        raise _too_many_cases(name, width, 1)
    columns = list(product(*alphabets))
    states, numbers, found = [_hashable(name, start)], {start: 0}, []
    paths: list[tuple[int, ...]] = [()]
    outputs: dict[Hashable, int] = {}
    for number, state in enumerate(states):  # The list grows as new states are found.
        for index, column in enumerate(columns):
            following, output = _transition(name, step, state, column)
            if following not in numbers:
                numbers[following] = len(states)
                states.append(following)
                paths.append((*paths[number], index))
                _check_size(name, len(states), len(paths[-1]), width)
            found.append((numbers[following], outputs.setdefault(output, len(outputs))))
    # A second round, in another order, shows a step that draws lots or remembers its calls.
    named = list(outputs)
    for (state, column), (following, output) in zip(
        product(states[::-1], columns[::-1]), found[::-1], strict=True
    ):
        if _transition(name, step, state, column) != (states[following], named[output]):
            raise UserError(f"{_call(name, state, column)} gives two different results")
    table = np.array(found, np.int64).reshape(len(states), width, 2)
    table.flags.writeable = False
    return Table(tuple(states), tuple(named), table[..., 0], table[..., 1], tuple(paths))


def _transition(
    name: str, step: Callable[..., Any], state: Hashable, column: tuple[Any, ...]
) -> tuple[Hashable, Hashable]:
    try:
        result = step(state, *column)
    except Exception as error:  # Whatever the author's code raises, this transition is missing.
        raise UserError(
            f"{_call(name, state, column)} raises {type(error).__name__}: {error}"
        ) from error
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise UserError(
            f"{_call(name, state, column)} must return the next state and an output, "
            f"not {quoted(result)}"
        )
    return _hashable(name, result[0]), _hashable(name, result[1])


def _call(name: str, state: Hashable, column: tuple[Any, ...]) -> str:
    return f"the {name} machine's step({', '.join(map(quoted, [state, *column]))})"


def _hashable(name: str, value: Any) -> Hashable:
    try:
        hash(value)
    except TypeError:
        raise UserError(
            f"the {name} machine's states and outputs must be numbers, strings or tuples, "
            f"not {quoted(value)}"
        ) from None
    return value


def _check_size(name: str, states: int, depth: int, columns: int) -> None:
    if states > MAX_STATES or depth > MAX_DEPTH:
        raise UserError(
            f"the {name} machine's states may have no end: the limit is {MAX_STATES:,} states, "
            f"each within {MAX_DEPTH} steps of the start"
        )
    if states * columns**2 > MAX_CASES:
        raise _too_many_cases(name, columns, states)


def _too_many_cases(name: str, columns: int, states: int) -> UserError:
    return UserError(
        f"the {name} machine has more than the limit of {MAX_CASES:,} cases: states × columns² "
        f"is at least {states:,} × {columns:,}²"
    )
