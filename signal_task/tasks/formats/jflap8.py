"""The finite automata of JFLAP 8, whose .jflap files nest one <structure> in another."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from signal_task.errors import UserError, quoted
from signal_task.tasks.formats.content import Content, automaton, distinct_names, spelled_out
from signal_task.tasks.text import readings

WRAPPERS = ("editor_panel", "transition_graph")


def read_jflap_8(root: Element, symbols: str) -> Content:
    machine = next((x for x in root.iter("structure") if x.get("type") not in WRAPPERS), root)
    if (kind := machine.get("type")) != "fsa":
        raise UserError(f"of JFLAP 8 we run finite automata only, and this is a {quoted(kind)}")

    def parts(kind: str) -> list[Element]:
        return machine.findall(f"structure[@type='{kind}']/*")

    states = parts("state_set")
    names = distinct_names({x.findtext("id", "").strip(): x.findtext("name", "") for x in states})

    def name(state: Element | None) -> str:
        number = None if state is None else state.findtext("id", "").strip()
        if number not in names or len(names) < len(states):
            raise UserError("it is damaged: each state needs an id, and each transition two")
        return names[number]

    if len(starts := parts("start_state")) != 1:
        raise UserError(f"it has {len(starts)} initial states, and needs one")
    alphabet = [symbol.text or "" for symbol in parts("input_alph")]
    edges = [
        (name(x.find("from")), _string(x.findtext("input", ""), alphabet), name(x.find("to")))
        for x in parts("transition_set")
    ]
    accept, moves = [*map(name, parts("final_states"))], spelled_out(edges, names.values())
    return automaton(name(starts[0]), accept, *moves, [*alphabet, *symbols])


def _string(label: str, alphabet: list[str]) -> Sequence[str]:
    """The symbols of a label, which JFLAP 8 writes with nothing between them."""
    if re.fullmatch(r"\[.-.\]", label):
        raise UserError(
            f"the label {quoted(label)} is ambiguous in JFLAP 8, as a range or as a string; "
            "give each symbol a transition of its own"
        )
    if label in alphabet:
        return [label]
    if " " not in alphabet and all(word in alphabet for word in label.split()):
        return label.split()  # A person may have typed spaces between them.
    if len(ways := readings(label, "", alphabet)) > 1:
        spelled = " or as ".join(quoted(" ".join(way)) for way in ways)
        raise UserError(f"the label {quoted(label)} can be read as {spelled}; rename a symbol")
    if not ways:
        raise UserError(f"the label {quoted(label)} has a symbol that is not in its alphabet")
    return ways[0]
