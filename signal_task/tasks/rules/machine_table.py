"""A state machine as a frozen table of plain values."""

import inspect
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar

import numpy as np

from signal_task.errors import UserError, quoted

MAX_STATES, MAX_CASES = 1000, 2_000_000
MAX_SYMBOLS = 2000  # in one alphabet
MAX_DEPTH = 100  # columns that it takes to reach a state


@dataclass(frozen=True)
class MachineTable:
    """States, columns and outputs go by their numbers. The start is state 0. A column is one
    symbol of each alphabet, and they are numbered with the last alphabet counting fastest."""

    kind: ClassVar[str] = "machine"
    alphabets: tuple[tuple[str, ...], ...]
    states: tuple[str, ...]  # those that can be reached, the nearest first
    outputs: tuple[str, ...]
    next_state: tuple[tuple[int, ...], ...]  # [state][column]
    output: tuple[tuple[int, ...], ...]  # [state][column]
    finish: tuple[str, ...] | None  # each state's output after the last column
    state_word: str = "state"  # what its author calls a state, such as borrow
    answers_empty: bool = False  # whether the empty input is one; that needs `finish`

    def paths(self) -> list[tuple[int, ...]]:
        """For each state, the fewest columns that lead to it."""
        paths: dict[int, tuple[int, ...]] = {0: ()}
        for state, targets in enumerate(self.next_state):
            for column, target in enumerate(targets):
                paths.setdefault(target, (*paths[state], column))
        return list(paths.values())


def tabulate_machine(
    name: str,
    inputs: Sequence[Any],
    start: Hashable,
    step: Callable[..., Any],
    finish: Callable[[Any], Any] | None = None,
) -> MachineTable:
    """Tries `step` on every column, in every state that the start leads to."""
    alphabets = _alphabets(name, inputs)
    if (width := math.prod(map(len, alphabets))) ** 2 > MAX_CASES:
        raise _too_many_cases(name, width, 1)
    columns = list(product(*alphabets))
    states, numbers, found = [_hashable(name, start)], {start: 0}, []
    depths = [0]
    outputs: dict[Hashable, int] = {}
    for number, state in enumerate(states):  # The list grows as new states are found.
        for column in columns:
            following, output = _transition(name, step, state, column)
            if following not in numbers:
                numbers[following] = len(states)
                states.append(following)
                depths.append(depths[number] + 1)
                _check_size(name, len(states), depths[-1], width)
            found.append((numbers[following], outputs.setdefault(output, len(outputs))))
    # A second round, in another order, shows a step that draws lots or remembers its calls.
    named = list(outputs)
    for (state, column), (following, output) in zip(
        product(states[::-1], columns[::-1]), found[::-1], strict=True
    ):
        if _transition(name, step, state, column) != (states[following], named[output]):
            raise UserError(f"{_call(name, state, column)} gives two different results")
    if len({str(output) for output in named}) < len(named):
        raise UserError(f"the {name} machine has two different outputs that print alike")
    targets, results = np.reshape(found, (len(states), width, 2)).transpose(2, 0, 1).tolist()
    word = next(iter(inspect.signature(step).parameters), "").replace("_", " ")
    return MachineTable(
        alphabets=tuple(tuple(map(str, alphabet)) for alphabet in alphabets),
        states=tuple(map(str, states)),
        outputs=tuple(map(str, named)),
        next_state=tuple(map(tuple, targets)),
        output=tuple(map(tuple, results)),
        finish=tuple(str(called(name, "finish", finish, x)) for x in states) if finish else None,
        state_word=word if len(word) > 2 and word != "args" else "state",
    )


def _alphabets(name: str, inputs: Sequence[Any]) -> list[Sequence[Any]]:
    """One alphabet may be given bare, as a string or a range."""
    alphabets = [inputs] if isinstance(inputs, str | range) else list(inputs)
    for alphabet in alphabets or [None]:
        if not isinstance(alphabet, Sequence) or not len(alphabet):
            raise UserError(f"the {name} machine's inputs are alphabets, such as (DIGITS, 'ab')")
        if len(alphabet) > MAX_SYMBOLS:
            raise UserError(f"the {name} machine has an alphabet of over {MAX_SYMBOLS:,} symbols")
        names = {str(symbol) for symbol in alphabet}
        if len(names) < len(alphabet) or "" in names:
            raise UserError(f"the {name} machine needs different symbols in each alphabet")
    return alphabets


def called(name: str, method_name: str, method: Callable[..., Any], *arguments: object) -> Any:
    try:
        return method(*arguments)
    except Exception as error:  # Whatever the author's code raises, this entry is missing.
        call = f"{method_name}({', '.join(map(quoted, arguments))})"
        raise UserError(
            f"the {name} rule's {call} raises {type(error).__name__}: {error}"
        ) from error


def _transition(
    name: str, step: Callable[..., Any], state: Hashable, column: tuple[Any, ...]
) -> tuple[Hashable, Hashable]:
    result = called(name, "step", step, state, *column)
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
    if states > MAX_STATES:
        raise UserError(f"the {name} machine has more than the limit of {MAX_STATES:,} states")
    if depth > MAX_DEPTH:
        raise UserError(
            f"the {name} machine has a state that takes more than the limit of {MAX_DEPTH} symbols "
            "to reach, and training would have to reach it"
        )
    if states * columns**2 > MAX_CASES:
        raise _too_many_cases(name, columns, states)


def _too_many_cases(name: str, columns: int, states: int) -> UserError:
    return UserError(
        f"the {name} machine has more than the limit of {MAX_CASES:,} cases: states × columns² "
        f"is at least {states:,} × {columns:,}²"
    )
