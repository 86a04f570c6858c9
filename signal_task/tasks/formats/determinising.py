"""The subset construction, with a limit on its work. A set of states is a number's bits."""

from collections.abc import Collection, Iterator, Mapping
from functools import reduce
from operator import or_

from signal_task.errors import UserError

Targets = Mapping[str, Mapping[str, set[str]]]  # by state, and by symbol or "" for an empty move
Rows = dict[str, dict[str, str]]
MAX_STATES, MAX_SUBSETS = 2000, 5000  # before determinising, and during it
MAX_WORK = 6_000_000  # moves that are followed, which takes about two seconds


def determinised(
    start: str, accept: Collection[str], targets: Targets, alphabet: list[str]
) -> tuple[str, list[str], Rows]:
    """The smallest deterministic automaton. Its states are q0, q1, …, the nearest first."""
    from automata.fa.dfa import DFA  # slow to import

    if len(targets) > MAX_STATES:
        raise UserError(f"it has more than the limit of {MAX_STATES:,} nondeterministic states")
    bit = {state: 1 << number for number, state in enumerate(targets)}
    closure = _closures(targets, bit)
    # Symbols that lead every state to the same ones, as those of \w do, are followed only once.
    columns: dict[tuple[int, ...], str] = {}
    stands_for = {}
    for symbol in alphabet:
        reached = (map(closure.get, row.get(symbol, ())) for row in targets.values())
        column = tuple(reduce(or_, each, 0) for each in reached)
        stands_for[symbol] = columns.setdefault(column, symbol)
    subsets = _subsets(closure[start], columns)
    accepting = sum(bit[state] for state in set(accept))
    dfa = DFA(
        states=set(subsets), input_symbols=set(columns.values()), transitions=subsets,
        initial_state=closure[start], final_states={x for x in subsets if x & accepting},
        allow_partial=True,
    ).minify()  # fmt: skip
    order, names, rows = [dfa.initial_state], {dfa.initial_state: "q0"}, {}
    for state in order:  # The list grows as new states are found.
        moves = dfa.transitions[state]
        row = {x: moves[stands_for[x]] for x in alphabet if stands_for[x] in moves}
        for target in row.values():
            if target not in names:
                names[target] = f"q{len(order)}"
                order.append(target)
        rows[names[state]] = {symbol: names[target] for symbol, target in row.items()}
    return "q0", [names[state] for state in order if state in dfa.final_states], rows


def _closures(targets: Targets, bit: dict[str, int]) -> dict[str, int]:
    """For each state, all that its empty moves can lead to, by Warshall's algorithm."""
    found = {x: sum(bit[y] for y in {x, *row.get("", ())}) for x, row in targets.items()}
    for via in (state for state, row in targets.items() if "" in row):
        for state, reached in found.items():
            if reached & bit[via]:
                found[state] = reached | found[via]
    return found


def _subsets(first: int, columns: dict[tuple[int, ...], str]) -> dict[int, dict[str, int]]:
    found: dict[int, dict[str, int]] = {}
    waiting, work = [first], 0
    while waiting:
        if (subset := waiting.pop()) in found:
            continue
        members = list(_members(subset))
        work += len(columns) * (len(members) + 20)  # Minimising a move costs about 20 of these.
        if len(found) == MAX_SUBSETS:
            raise UserError(
                f"made deterministic, it has more than the limit of {MAX_SUBSETS:,} states"
            )
        if work > MAX_WORK:
            raise UserError(f"making it deterministic passes the limit of {MAX_WORK:,} moves")
        reached = {x: reduce(or_, map(to.__getitem__, members)) for to, x in columns.items()}
        found[subset] = {symbol: target for symbol, target in reached.items() if target}
        waiting += found[subset].values()
    return found


def _members(subset: int) -> Iterator[int]:
    return (place for place, digit in enumerate(reversed(f"{subset:b}")) if digit == "1")
