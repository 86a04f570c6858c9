"""JFLAP's .jff files: finite automata, Mealy and Moore machines, and Turing machines of one tape.

OpenDSA's tool writes the same files, but means # as the blank, λ as an empty move and a,b as a
choice. Where the two readings differ, the option `dialect` must say which is meant.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from signal_task.errors import UserError, quoted
from signal_task.tasks.formats.content import (
    Content,
    Move,
    automaton,
    distinct_names,
    turing_machine,
)
from signal_task.tasks.text import unused_name

DIALECTS = ("jflap", "opendsa")
BLANK = "□"
NOT_RUN = {"pda": "a pushdown automaton", "turingbb": "a machine of building blocks"}


@dataclass(frozen=True)
class Diagram:
    states: dict[str, Element]  # by name
    edges: list[tuple[str, Element, str]]  # from a state, by a transition, to a state
    start: str
    dialect: str

    @property
    def final(self) -> list[str]:
        return [name for name, state in self.states.items() if state.find("final") is not None]

    def is_opendsa(self, label: str, meaning: str) -> bool:
        if not self.dialect:
            raise UserError(
                f"the label {quoted(label)} is ambiguous: JFLAP reads it as it stands, and OpenDSA "
                f"as {meaning}; give --option dialect=jflap or --option dialect=opendsa"
            )
        return self.dialect == "opendsa"

    def choices(self, label: str) -> list[str]:
        """The strings that a label stands for."""
        if len(label) > 1 and "," in label and self.is_opendsa(label, "a choice"):
            return [x for part in label.split(",") for x in self.choices(part.strip())]
        if label in ("λ", "ε") and self.is_opendsa(label, "an empty move"):
            return [""]
        if len(label) > 1 and re.search(r"[*+|()\[\]]", label) and self.dialect != "jflap":
            raise UserError(
                f"the label {quoted(label)} is ambiguous: it looks like a regular expression, "
                "which only --regex takes; --option dialect=jflap reads it as a string"
            )
        return [label]


def read_jflap(text: str, dialect: str, symbols: str) -> Content:
    try:
        root = ElementTree.fromstring(text.lstrip(), forbid_dtd=True)
    except DefusedXmlException:
        raise UserError(
            "it declares XML entities or a document type, which we do not read"
        ) from None
    except ParseError as error:
        raise UserError(f"it is damaged, and not valid XML: {error}") from None
    kind = root.findtext("type", "").strip()
    if kind not in READERS:
        what = NOT_RUN.get(kind) or f"a JFLAP file of the type {quoted(kind)}"
        raise UserError(f"we do not run {what}")
    if root.findtext("tapes", "1").strip() != "1":
        raise UserError("we do not run a Turing machine with several tapes")
    return READERS[kind](
        _diagram(root.find("automaton") if root.find("automaton") is not None else root, dialect),
        symbols,
    )


def _diagram(body: Element, dialect: str) -> Diagram:
    """JFLAP calls a Turing machine's states blocks, even if there is nothing inside them."""
    nodes, transitions = (
        [*body.findall("state"), *body.findall("block")],
        body.findall("transition"),
    )
    inside = [x for x in body.iter() if x.tag in ("state", "block") and x not in nodes]
    if inside or any(transition.get("block") == "true" for transition in transitions):
        raise UserError("we do not run a machine of building blocks")
    names = distinct_names({node.get("id", ""): node.get("name", "") for node in nodes})
    ends = [[x.findtext(end, "").strip() for end in ("from", "to")] for x in transitions]
    if len(names) < len(nodes) or any(end not in names for pair in ends for end in pair):
        raise UserError("it is damaged: each state needs an id, and each transition two of those")
    states = dict(zip(names.values(), nodes, strict=True))
    starts = [name for name, node in states.items() if node.find("initial") is not None]
    if len(starts) != 1:
        raise UserError(f"it has {len(starts)} initial states, and needs one")
    edges = [(names[a], x, names[b]) for x, (a, b) in zip(transitions, ends, strict=True)]
    return Diagram(states, edges, starts[0], dialect)


def _automaton(diagram: Diagram, symbols: str) -> Content:
    moves: list[Move] = []
    states = dict.fromkeys(diagram.states)
    for state, transition, target in diagram.edges:
        for string in diagram.choices(transition.findtext("read", "")):
            path = [state]  # A string of several symbols goes through states of its own.
            for _ in string[1:]:
                path.append(unused_name(f"{state}.{len(states)}", states))
                states[path[-1]] = None
            moves += zip(path, string or [""], [*path[1:], target], strict=True)
    return automaton(diagram.start, diagram.final, moves, states, symbols)


def _transducer(
    diagram: Diagram, outputs: Iterator[str], last: dict[str, str], symbols: str
) -> Content:
    rows: dict[str, dict[str, list[str]]] = {state: {} for state in diagram.states}
    for (state, transition, target), output in zip(diagram.edges, outputs, strict=True):
        for read in diagram.choices(transition.findtext("read", "")):
            if len(read) != 1 or rows[state].setdefault(read, [target, output]) != [target, output]:
                raise UserError(
                    f"state {quoted(state)} reads {quoted(read)}, and a Mealy or Moore machine "
                    "must read one symbol at a time, in one way"
                )
    alphabet = sorted({*symbols, *(read for row in rows.values() for read in row)})
    return {
        "kind": "transducer",
        "alphabet": alphabet,
        "start": diagram.start,
        "rules": rows,
        "last": last,
    }


def _mealy(diagram: Diagram, symbols: str) -> Content:
    return _transducer(
        diagram, (x.findtext("transout", "") for _, x, _ in diagram.edges), {}, symbols
    )


def _moore(diagram: Diagram, symbols: str) -> Content:
    """A state's output is written as the machine leaves it, or at the end."""
    last = {name: state.findtext("output", "") for name, state in diagram.states.items()}
    return _transducer(diagram, (last[state] for state, _, _ in diagram.edges), last, symbols)


def _turing(diagram: Diagram, symbols: str) -> Content:
    def symbol(label: str) -> str:
        if len(label) > 1 or label == "~":
            raise UserError(
                f"the label {quoted(label)} is not one symbol; we do not run the wildcards and "
                "variables of building blocks"
            )
        return (
            BLANK if not label or (label == "#" and diagram.is_opendsa("#", "the blank")) else label
        )

    rules = []
    for state, transition, target in diagram.edges:
        if len(transition.findall("read")) > 1:
            raise UserError("we do not run a Turing machine with several tapes")
        label, move = transition.findtext("read", ""), transition.findtext("move", "").strip()
        write = symbol(transition.findtext("write", ""))
        reads = diagram.choices(label) if "," in label and "}" not in label else [label]
        rules += [(state, symbol(read), write, move, target) for read in reads]
    return turing_machine(diagram.start, BLANK, rules, diagram.final, symbols)


READERS = {"fa": _automaton, "mealy": _mealy, "moore": _moore, "turing": _turing}
