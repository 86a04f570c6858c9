"""A Turing machine of one tape as a frozen table of plain values, and a plain simulator."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from signal_task.errors import UserError, quoted
from signal_task.tasks.rules.machine_table import MAX_CASES, called

MOVES = {"L": -1, "S": 0, "R": 1}
MAX_PAIRS = 600  # of a state and a symbol, as each is a token
Transition = tuple[int, int, int]  # the symbol to write, the move, and the next state
Configuration = tuple[list[int], int, int]  # the tape, the head's place on it, and the state


@dataclass(frozen=True)
class TuringTable:
    """States and symbols go by their numbers. The start is state 0, and the blank is symbol 0."""

    kind: ClassVar[str] = "turing"
    symbols: tuple[str, ...]
    states: tuple[str, ...]  # those that the transitions can lead to
    transitions: tuple[tuple[Transition | None, ...], ...]  # [state][symbol]; None halts
    accept: tuple[int, ...] | None  # the final states, if the machine marks any

    def run(self, tape: Sequence[int], head: int, state: int = 0) -> Iterator[Configuration]:
        """Every configuration, from the first to the one in which the machine halts."""
        tape = list(tape)
        while True:
            yield tape.copy(), head, state
            if (transition := self.transitions[state][tape[head]]) is None:
                return
            tape[head], move, state = transition
            head += move
            if head < 0:
                tape, head = [0, *tape], 0
            elif head == len(tape):
                tape.append(0)


def tabulate_turing(
    name: str,
    symbols: Iterable[Hashable],
    blank: Hashable,
    start: Hashable,
    step: Callable[[Any, Any], Any],
    accept: Sequence[Hashable] | None = None,
) -> TuringTable:
    """Tries `step` on every symbol, in every state that the start leads to."""
    alphabet, states, rows = list(dict.fromkeys([blank, *symbols])), [start], []
    if len({str(symbol) for symbol in alphabet} - {""}) < len(alphabet):
        raise UserError(f"the {name} machine needs symbols that differ and are not empty")

    def transition(state: Hashable, symbol: Hashable) -> Transition | None:
        if state in (accept or ()) or (found := called(name, "step", step, state, symbol)) is None:
            return None
        is_triple = isinstance(found, tuple | list) and len(found) == 3
        if not (is_triple and found[0] in alphabet and found[1] in list(MOVES)):
            raise UserError(
                f"in state {quoted(state)} on {quoted(symbol)}, the {name} machine must give one "
                f"of its symbols, L, R or S, and the next state; not {quoted(found)}"
            )
        if found[2] not in states:
            states.append(found[2])
        return alphabet.index(found[0]), MOVES[found[1]], states.index(found[2])

    for state in states:  # The list grows as new states are found.
        if (
            len(states) * len(alphabet) > MAX_PAIRS
            or 4 * len(states) * len(alphabet) ** 4 > MAX_CASES
        ):
            raise UserError(
                f"the {name} machine has {len(alphabet)} symbols and {len(states)} states or more, "
                f"which is past a limit: states × symbols may be {MAX_PAIRS}, and states × "
                f"symbols⁴ may be {MAX_CASES // 4:,}"
            )
        rows.append(tuple(transition(state, symbol) for symbol in alphabet))
    final = None if accept is None else tuple(i for i, x in enumerate(states) if x in accept)
    return TuringTable(tuple(map(str, alphabet)), tuple(map(str, states)), tuple(rows), final)
