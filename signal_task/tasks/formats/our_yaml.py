"""Our own YAML: an automaton as in a first course, or a Turing machine if it names a `blank`."""

from typing import Any

from signal_task.config.values import normal_key
from signal_task.errors import UserError, did_you_mean, quoted
from signal_task.tasks.formats.content import Content, automaton, turing_machine

KEYS = ("start", "accept", "transitions")
OTHER_NAMES = {"initial": "start", "accepting": "accept", "final": "accept"}
EMPTY_MOVES = ("ε", "λ")  # Each is a letter only if the alphabet lists it.


def read_ours(file: dict[Any, Any], symbols: str) -> Content:
    given: dict[str, Any] = {}
    for key, value in file.items():
        name = OTHER_NAMES.get(normal_key(key), normal_key(key))
        if name not in (*KEYS, "alphabet", "states", "blank"):
            hint = did_you_mean(name, KEYS) or f"; a table has {', '.join(KEYS)}"
            raise UserError(f"unknown key {quoted(key)}{hint}")
        if name in given:
            raise UserError(f"duplicate key {name}")
        given[name] = value
    if missing := [x for x in KEYS if x not in given and not (x == "accept" and "blank" in given)]:
        raise UserError(f"it has no {missing[0]}; a table has {', '.join(KEYS)}")
    for key in ("start", "blank"):
        if not isinstance(given.get(key, ""), str):
            raise UserError(f"{key} is one name, not {quoted(given[key])}")
    rows = _rows(given["transitions"])
    if "" in rows or given["start"] == "":
        raise UserError("a state needs a name, and one is ''")
    accept, alphabet, declared = (
        _names(given.get(x, []), x) for x in ("accept", "alphabet", "states")
    )
    if declared and (extra := [state for state in rows if state not in declared]):
        raise UserError(f"state {quoted(extra[0])} is not among the states")
    entries = [(state, x, value) for state, row in rows.items() for x, value in row.items()]
    if "blank" in given:
        rules = [
            (state, symbol, *_triple(state, symbol, value)) for state, symbol, value in entries
        ]
        used, targets = [x for rule in rules for x in rule[1:3]], [rule[4] for rule in rules]
    else:
        empty = [x for x in EMPTY_MOVES if x not in [*alphabet, *symbols]]
        moves = [
            (state, "" if symbol in empty else symbol, target)
            for state, symbol, value in entries
            for target in _names(value, f"what state {quoted(state)} does on {quoted(symbol)}")
        ]
        used, targets = [move[1] for move in moves], [move[2] for move in moves]
    if alphabet and (extra := [x for x in used if x not in (*alphabet, "", given.get("blank"))]):
        raise UserError(f"the symbol {quoted(extra[0])} is not in the alphabet")
    # A state with no line of its own is most likely a slip, unless it is also named elsewhere.
    states = [*(declared or rows), *(x for x in accept if x in targets and not declared)]
    for state in [given["start"], *accept, *targets]:
        if state not in states:
            problem = "is not among the states" if declared else "has no transitions"
            raise UserError(f"state {quoted(state)} {problem}{did_you_mean(state, states)}")
    if "blank" in given:
        return turing_machine(given["start"], given["blank"], rules, accept, [*alphabet, *symbols])
    return automaton(given["start"], accept, moves, states, [*alphabet, *symbols])


def _rows(rows: Any) -> dict[str, dict[str, Any]]:
    """A list as a key stands for each of its symbols."""
    fits = isinstance(rows, dict) and all(isinstance(x or {}, dict) for x in rows.values())
    if not (rows and fits and all(isinstance(state, str) for state in rows)):
        raise UserError("transitions has a line for each state, such as 'even: {0: even, 1: odd}'")
    found: dict[str, dict[str, Any]] = {state: {} for state in rows}
    for state, row in rows.items():
        for key, value in (row or {}).items():
            for symbol in key if isinstance(key, tuple) else [key]:
                if symbol in found[state]:
                    raise UserError(f"state {quoted(state)} names {quoted(symbol)} twice")
                found[state][symbol] = value
    return found


def _triple(state: str, symbol: str, value: Any) -> tuple[str, str, str]:
    if not (isinstance(value, list) and len(value) == 3 and all(isinstance(x, str) for x in value)):
        raise UserError(
            f"state {quoted(state)} needs [what to write, L or R or S, the next state] for "
            f"{quoted(symbol)}; we do not run a nondeterministic Turing machine"
        )
    return value[0], value[1], value[2]


def _names(value: Any, key: str) -> list[str]:
    """A list, a set in braces, or a single name."""
    if isinstance(value, dict) and not any(value.values()):
        value = list(value)
    names = [value] if isinstance(value, str) else value
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise UserError(f"{key} is a list of names, such as [a, b]")
    if "" in names and value != "":  # YAML gives an empty text for a value that is left out.
        raise UserError(f"{key} has '', and each state or symbol needs a name")
    return names if value else []
