"""A regular expression in Python's syntax, which must match the whole input.

Python's own parser reads it, and Python's own compiler says which characters each class holds. So
the automaton agrees with `re.fullmatch` on every text of its alphabet.
"""

import re
import string
import warnings
from collections.abc import Iterator
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

from signal_task.errors import UserError
from signal_task.tasks.formats.content import Content, Move, automaton
from signal_task.tasks.formats.determinising import MAX_STATES

MAX_ALPHABET = 200
CHARACTERS = ("LITERAL", "NOT_LITERAL", "ANY", "IN")
CATEGORIES = {
    "DIGIT": string.digits,
    "SPACE": " ",
    "WORD": string.ascii_letters + string.digits + "_",
}
NOT_RUN = {
    "GROUPREF": "a back-reference",
    "GROUPREF_EXISTS": "a condition on a group",
    "ASSERT": "a look-ahead or look-behind",
    "ASSERT_NOT": "a look-ahead or look-behind",
    "FAILURE": "a look-ahead or look-behind",  # This is (?!), from Python 3.13 on.
    "AT": "an anchor, except for ^ at the start and $ at the end",
}


def read_regex(pattern: str, symbols: str) -> Content:
    """The alphabet is the characters that the expression names, and `symbols`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = _parser.parse(pattern)
        alphabet = sorted({*symbols, *_named(tree, tree.state.flags)})
        if len(alphabet) > MAX_ALPHABET:
            raise UserError(f"it names more than the limit of {MAX_ALPHABET} characters")
        builder = _Builder(tree.state, alphabet)
        end = builder.sequence(tree, builder.new_state(), tree.state.flags, True, True)
    except (re.error, OverflowError, RecursionError) as error:
        raise UserError(f"it is not a regular expression that we can read: {error}") from None
    moves = [("start", "", "0"), *builder.moves]  # With an empty move, it is always minimised.
    return automaton("start", [end], moves, ["start", *builder.states], alphabet)


def _named(part: Any, flags: int) -> Iterator[str]:
    kind = str(part[0]) if isinstance(part, tuple) and part else None
    if kind in ("LITERAL", "NOT_LITERAL", "RANGE"):
        low, high = part[1] if kind == "RANGE" else (part[1], part[1])
        for letter in map(chr, range(low, high + 1)[: MAX_ALPHABET + 1]):
            yield letter
            if flags & re.IGNORECASE and len(letter.swapcase()) == 1:
                yield letter.swapcase()
    elif kind == "CATEGORY":
        yield from CATEGORIES[str(part[1]).rpartition("_")[2]]
    elif kind == "SUBPATTERN":
        _, added, removed, inner = part[1]
        yield from _named(inner, _within(flags, added, removed))
    elif isinstance(part, tuple | list | _parser.SubPattern):
        for inner in part:
            yield from _named(inner, flags)


def _within(flags: int, added: int, removed: int) -> int:
    """The flags inside a group. One of ASCII and UNICODE replaces the other."""
    kinds = re.ASCII | re.UNICODE
    return ((flags & ~kinds if added & kinds else flags) | added) & ~removed


class _Builder:
    """Thompson's construction. A method adds moves from a state, and gives the one at its end."""

    def __init__(self, parser_state: Any, alphabet: list[str]) -> None:
        self.parser_state, self.alphabet = parser_state, alphabet
        self.states: list[str] = []
        self.moves: list[Move] = []

    def new_state(self, *after: str) -> str:
        if len(self.states) >= MAX_STATES:
            raise UserError(f"it has more than the limit of {MAX_STATES:,} nondeterministic states")
        self.states.append(str(len(self.states)))
        self.moves += [(state, "", self.states[-1]) for state in after]
        return self.states[-1]

    def sequence(self, parts: Any, state: str, flags: int, first: bool, last: bool) -> str:
        """`first` and `last` say that nothing can come before it or after it."""
        for i, part in enumerate(parts):
            state = self.part(part, state, flags, first and not i, last and i == len(parts) - 1)
        return state

    def part(self, part: Any, state: str, flags: int, first: bool, last: bool) -> str:
        kind, value = str(part[0]), part[1]
        if kind in CHARACTERS:
            self.parser_state.flags, end = flags, self.new_state()
            matches = _compiler.compile(_parser.SubPattern(self.parser_state, [part])).fullmatch
            if not (symbols := [*filter(matches, self.alphabet)]):
                raise UserError(
                    "a class in it matches none of the characters that it names; say which "
                    "characters an input may hold, as in --option alphabet=abc"
                )
            self.moves += [(state, symbol, end) for symbol in symbols]
            return end
        if kind == "SUBPATTERN":
            _, added, removed, inner = value
            return self.sequence(inner, state, _within(flags, added, removed), first, last)
        if kind == "BRANCH":
            return self.new_state(*(self.sequence(x, state, flags, first, last) for x in value[1]))
        if kind in ("MAX_REPEAT", "MIN_REPEAT"):
            least, most, inner = value
            return self.repeat(least, most, inner, state, flags)
        if kind == "AT" and (
            ("BEGINNING" in str(value) and first) or ("END" in str(value) and last)
        ):
            return state
        raise UserError(f"we do not run {NOT_RUN.get(kind, 'a possessive or atomic group')}")

    def repeat(self, least: int, most: int, inner: Any, state: str, flags: int) -> str:
        def once(start: str) -> str:
            return self.sequence(inner, self.new_state(start), flags, False, False)

        for _ in range(least):
            state = once(state)
        if most == _parser.MAXREPEAT:
            loop = self.new_state(state)
            self.moves.append((once(loop), "", loop))
            return self.new_state(loop)
        ends = [state]
        for _ in range(most - least):
            ends.append(once(ends[-1]))
        return self.new_state(*ends)
