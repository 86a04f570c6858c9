"""A finite automaton from a YAML table, as in a first course: it accepts or rejects its input."""

from typing import Any

from signal_task.config.settings import normal_key
from signal_task.errors import UserError, did_you_mean, quoted

KEYS = ("start", "accept", "transitions")
OTHER_NAMES = {"initial": "start", "accepting": "accept", "final": "accept"}


def read_automaton(file: dict[str, Any]) -> dict[str, Any]:
    """Checks a table, and sorts it. Each state gets a list of the states to which the symbols
    lead."""
    given: dict[str, Any] = {}
    for key, value in file.items():
        name = OTHER_NAMES.get(normal_key(key), normal_key(key))
        if name not in (*KEYS, "alphabet", "states"):
            hint = did_you_mean(name, KEYS) or f"; a table has {', '.join(KEYS)}"
            raise UserError(f"unknown key {quoted(key)}{hint}")
        if name in given:
            raise UserError(f"duplicate key {name}")
        given[name] = value
    if missing := [key for key in KEYS if key not in given]:
        raise UserError(f"it has no {missing[0]}; a table has {', '.join(KEYS)}")
    rows = given["transitions"]
    if not (isinstance(rows, dict) and rows and all(isinstance(x, dict) for x in rows.values())):
        raise UserError("transitions has a line for each state, such as 'even: {0: even, 1: odd}'")
    declared = _names(given.get("alphabet", []), "alphabet")
    alphabet = sorted({*declared, *(symbol for row in rows.values() for symbol in row)})
    if declared and (extra := [symbol for symbol in alphabet if symbol not in declared]):
        raise UserError(f"the symbol {quoted(extra[0])} is not in the alphabet")
    for state, row in rows.items():
        for symbol in alphabet:
            if row.get(symbol, "") == "":
                raise UserError(f"state {quoted(state)} has no transition for {quoted(symbol)}")
            if not isinstance(row[symbol], str):
                raise UserError(f"state {quoted(state)} must have one target for {quoted(symbol)}")
    if not isinstance(given["start"], str):
        raise UserError(f"start is one state, not {quoted(given['start'])}")
    accept, states = _names(given["accept"], "accept"), _names(given.get("states", []), "states")
    for state in [
        given["start"],
        *accept,
        *states,
        *(x for r in rows.values() for x in r.values()),
    ]:
        if state not in rows:
            raise UserError(f"state {quoted(state)} has no transitions{did_you_mean(state, rows)}")
    if states and (extra := [state for state in rows if state not in states]):
        raise UserError(f"state {quoted(extra[0])} is not among the states")
    transitions = {state: [rows[state][symbol] for symbol in alphabet] for state in sorted(rows)}
    return {
        "alphabet": alphabet,
        "start": given["start"],
        "accept": sorted(set(accept)),
        "transitions": transitions,
    }


def _names(value: Any, key: str) -> list[str]:
    """A list, a set in braces, or a single name."""
    if isinstance(value, dict) and not any(value.values()):
        value = list(value)
    names = [value] if isinstance(value, str) else value
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise UserError(f"{key} is a list of names, such as [a, b]")
    return [name for name in names if name]
