"""What every reader gives: a machine as plain values, by its own names, which a run stores."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from signal_task.errors import UserError, quoted
from signal_task.tasks.formats.determinising import determinised
from signal_task.tasks.rules.machine_table import MAX_SYMBOLS
from signal_task.tasks.text import all_different, unused_name

Content = dict[str, Any]
Move = tuple[str, str, str]  # a state, a symbol or "" for an empty move, and a state it may lead to


def automaton(
    start: str,
    accept: Collection[str],
    moves: Iterable[Move],
    states: Iterable[str],
    symbols: Iterable[str],
) -> Content:
    """A deterministic automaton keeps its states, with one more as a trap if it needs that."""
    targets: dict[str, dict[str, set[str]]] = {state: {} for state in states}
    for state, symbol, target in moves:
        targets[state].setdefault(symbol, set()).add(target)
    alphabet = sorted({*symbols, *(symbol for row in targets.values() for symbol in row)} - {""})
    if not alphabet:
        raise UserError("it reads no symbol; name some with --option alphabet=ab")
    if len(alphabet) > MAX_SYMBOLS:
        raise UserError(f"it reads more than the limit of {MAX_SYMBOLS:,} symbols")
    if all(symbol and len(to) == 1 for row in targets.values() for symbol, to in row.items()):
        rows = {state: {x: min(to) for x, to in row.items()} for state, row in targets.items()}
    else:
        start, accept, rows = determinised(start, accept, targets, alphabet)
    trap = unused_name("trap", rows)
    if any(len(row) < len(alphabet) for row in rows.values()):
        rows[trap] = {}
    return {
        "kind": "automaton",
        "alphabet": alphabet,
        "start": start,
        "accept": sorted(set(accept)),
        "transitions": {
            x: [rows[x].get(symbol, trap) for symbol in alphabet] for x in sorted(rows)
        },
    }


def spelled_out(
    edges: Iterable[tuple[str, Sequence[str], str]], named: Iterable[str]
) -> tuple[list[Move], list[str]]:
    """The moves and all states. A string of several symbols goes through states of its own."""
    moves: list[Move] = []
    states = dict.fromkeys(named)
    for state, string, target in edges:
        path = [state]
        for _ in string[1:]:
            path.append(unused_name(f"{state}.{len(states)}", states))
            states[path[-1]] = None
        moves += zip(path, string or [""], [*path[1:], target], strict=True)
    return moves, list(states)


def turing_machine(
    start: str,
    blank: str,
    rules: Iterable[tuple[str, str, str, str, str]],
    accept: Collection[str] = (),
    symbols: Iterable[str] = (),
) -> Content:
    """A rule is a state, the symbol that it reads, the one that it writes, a move and a state."""
    rows: dict[str, dict[str, list[str]]] = {}
    used = {blank, *symbols}
    for state, read, write, move, target in rules:
        action = [write, move, target]
        if rows.setdefault(state, {}).setdefault(read, action) != action:
            raise UserError(
                f"state {quoted(state)} has two transitions for {quoted(read)}, and we do not run "
                "a nondeterministic Turing machine"
            )
        used |= {read, write}
    fields = {"start": start, "blank": blank, "accept": sorted(accept), "symbols": sorted(used)}
    return {
        "kind": "turing",
        "rules": {x: dict(sorted(rows[x].items())) for x in sorted(rows)},
    } | fields


def distinct_names(names: Mapping[str, str]) -> dict[str, str]:
    """A name for each id, though a file may leave one empty or use it twice."""
    return dict(
        zip(names, all_different(x.strip() or f"q{k}" for k, x in names.items()), strict=True)
    )
