"""JFLAP's .jff files: finite automata, Mealy and Moore machines, and Turing machines of one tape.

OpenDSA's tool writes the same files, but means # as the blank, λ as an empty move and a,b as a
choice. Where the two readings differ, the option `dialect` must say which is meant.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from signal_task.errors import UserError, quoted
from signal_task.tasks.formats.content import (
    Content,
    automaton,
    distinct_names,
    spelled_out,
    turing_machine,
)
from signal_task.tasks.formats.jflap8 import read_jflap_8
from signal_task.tasks.rules.machine_table import MAX_SYMBOLS

DIALECTS = ("jflap", "opendsa")
BLANK = "□"
MAX_RULES = 100_000  # of a Turing machine, if every transition were a wildcard
NOT_RUN = {
    "pda": "a pushdown automaton",
    "turingbb": "a machine of building blocks",
    "grammar": "a grammar",
    "re": "JFLAP's regular expressions; give one in Python's syntax to --regex",
}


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
        if len(label) > 1 and re.search(r"[*+|()]", label) and self.dialect != "jflap":
            raise UserError(
                f"the label {quoted(label)} is ambiguous: it looks like a regular expression, "
                "which only --regex takes; --option dialect=jflap reads it as a string"
            )
        return [label]


def read_jflap(text: str, dialect: str, symbols: str) -> dict[str, Any]:
    try:
        root = ElementTree.fromstring(text.lstrip(), forbid_dtd=True)
    except DefusedXmlException:
        raise UserError(
            "it declares XML entities or a document type, which we do not read"
        ) from None
    except ParseError as error:
        raise UserError(f"it is damaged, and not valid XML: {error}") from None
    if root.find("type") is None and root.get("type"):
        return {"content": read_jflap_8(root, symbols), "ignores": ["dialect"]}
    if not (kind := root.findtext("type", "").strip()):
        raise UserError("it is XML, but not JFLAP's: it names no type of machine")
    if kind not in READERS:
        what = NOT_RUN.get(kind) or f"a JFLAP file of the type {quoted(kind)}"
        raise UserError(f"we do not run {what}")
    if root.findtext("tapes", "1").strip() != "1":
        raise UserError("we do not run a Turing machine with several tapes")
    body = root.find("automaton")
    return {"content": READERS[kind](_diagram(root if body is None else body, dialect), symbols)}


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
    edges = [
        (state, string, target)
        for state, transition, target in diagram.edges
        for string in _strings(diagram, transition.findtext("read", ""))
    ]
    return automaton(diagram.start, diagram.final, *spelled_out(edges, diagram.states), symbols)


def _strings(diagram: Diagram, label: str) -> list[str]:
    """In an automaton, [a-z] is any one character of that range."""
    if "[" not in label or len(label) == 1:
        return diagram.choices(label)
    ends = re.fullmatch(r"\[(.)-(.)\]", label)
    if not (ends and 0 <= ord(ends[2]) - ord(ends[1]) < MAX_SYMBOLS):
        raise UserError(
            f"JFLAP takes a label with [ for one range, such as [a-z], and {quoted(label)} is none"
        )
    return [*map(chr, range(ord(ends[1]), ord(ends[2]) + 1))]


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
    """~ reads any symbol, or writes the one that was read. !a reads any but a, and is tried after
    the other transitions. A lone ! is any but the blank."""

    def symbol(label: str) -> str:
        if len(label) > 1:
            hint = "; we do not run variables" if "}" in label else ""
            raise UserError(f"the label {quoted(label)} is not one symbol{hint}")
        is_blank = not label or (label == "#" and diagram.is_opendsa("#", "the blank"))
        return BLANK if is_blank else label

    written, negated = [], []
    for state, transition, target in diagram.edges:
        if len(transition.findall("read")) > 1:
            raise UserError("we do not run a Turing machine with several tapes")
        label, move = transition.findtext("read", ""), transition.findtext("move", "").strip()
        action = symbol(transition.findtext("write", "")), move, target
        if label.startswith("!"):
            negated.append((state, symbol(label[1:]), *action))
        else:
            reads = diagram.choices(label) if "," in label and "}" not in label else [label]
            written += [(state, symbol(read), *action) for read in reads]
    every = sorted({BLANK, *symbols, *(x for rule in written + negated for x in rule[1:3])} - {"~"})
    if len(every) * len(diagram.edges) > MAX_RULES:
        raise UserError(f"symbols × transitions is past the limit of {MAX_RULES:,}")
    rules = [(q, x, *does) for q, read, *does in written for x in every if read in (x, "~")]
    taken = {rule[:2] for rule in rules}
    for state, but, *does in negated:
        rules += [(state, x, *does) for x in every if x != but and (state, x) not in taken]
    kept = [(q, x, x if write == "~" else write, move, to) for q, x, write, move, to in rules]
    return turing_machine(diagram.start, BLANK, kept, diagram.final, every)


READERS = {"fa": _automaton, "mealy": _mealy, "moore": _moore, "turing": _turing}
