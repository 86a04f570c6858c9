"""What every reader gives: a machine as plain values, by its own names, which a run stores."""

from collections.abc import Collection, Iterable, Mapping
from itertools import count
from typing import Any

from signal_task.errors import UserError, quoted
from signal_task.tasks.text import all_different, unused_name

Content = dict[str, Any]
Move = tuple[str, str, str]  # a state, a symbol or "" for an empty move, and a state it may lead to
MAX_STATES, MAX_SUBSETS = 2000, 5000  # of a nondeterministic automaton, and of its determinising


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
    if all(symbol and len(to) == 1 for row in targets.values() for symbol, to in row.items()):
        rows = {state: {x: min(to) for x, to in row.items()} for state, row in targets.items()}
    else:
        start, accept, rows = _determinised(start, accept, targets, alphabet)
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


def _determinised(
    start: str, accept: Collection[str], targets: Mapping[str, Any], alphabet: list[str]
) -> tuple[str, list[str], dict[str, dict[str, str]]]:
    """The smallest deterministic automaton. Its states are q0, q1, …, the nearest first."""
    from automata.fa.dfa import DFA  # slow to import
    from automata.fa.nfa import NFA

    subsets = count(1)

    class Limited(NFA):
        """The library has no limit of its own. It calls this once for each set of states."""

        def _iterate_through_symbol_path_pairs(self, states: Any) -> Any:
            if next(subsets) > MAX_SUBSETS:
                raise UserError(
                    f"made deterministic, it has more than the limit of {MAX_SUBSETS:,} states"
                )
            return super()._iterate_through_symbol_path_pairs(states)

    if len(targets) > MAX_STATES:
        raise UserError(f"it has more than the limit of {MAX_STATES:,} nondeterministic states")
    parts: Any = {"transitions": targets, "initial_state": start, "final_states": set(accept)}
    dfa = DFA.from_nfa(Limited(states=set(targets), input_symbols=set(alphabet), **parts))
    order = [dfa.initial_state]
    for state in order:  # The list grows as new states are found.
        reached = (dfa.transitions[state].get(symbol) for symbol in alphabet)
        order += [x for x in dict.fromkeys(reached) if x is not None and x not in order]
    names = {state: f"q{number}" for number, state in enumerate(order)}
    rows = {names[x]: {k: names[to] for k, to in dfa.transitions[x].items()} for x in order}
    return "q0", [names[state] for state in order if state in dfa.final_states], rows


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
