"""Symbols and answers as people read them."""

from collections.abc import Collection, Container, Iterable, Sequence
from itertools import chain, count
from string import ascii_uppercase

import numpy as np
from numpy.typing import NDArray

from signal_task.labels import IGNORED

Ids = NDArray[np.int64]
BLANK = "_"


def alphabet(size: int) -> Sequence[str]:
    """The symbols are letters if there are at most 26, and numbers otherwise."""
    return ascii_uppercase[:size] if size <= len(ascii_uppercase) else numbers(size)


def numbers(size: int) -> list[str]:
    return [str(number) for number in range(size)]


def joint(symbols: Sequence[str], avoid: str = "") -> str:
    """What stands between symbols, so that they can be told apart again: nothing between single
    characters, and otherwise the first mark that is in none of them and not in `avoid`."""
    if all(len(symbol) == 1 for symbol in symbols):
        return ""
    used = set("".join(symbols) + avoid)
    mark = next(x for x in chain(" ,;/·", map(chr, count(0x2500))) if x not in used)
    return mark if " " in mark + avoid else f"{mark} "


def readings(pieces: Sequence[str], between: str, symbols: Collection[str]) -> list[list[str]]:
    """Up to two ways of joining neighbouring pieces into symbols. With two, the text is unclear."""
    longest = max(map(len, symbols), default=0)
    # For each end, the last symbol of up to two readings, and which reading of the rest it follows.
    steps: list[list[tuple[int, int]]] = [[(0, 0)]]
    for end in range(1, len(pieces) + 1):
        starts = range(max(0, end - longest), end)
        fitting = (start for start in starts if between.join(pieces[start:end]) in symbols)
        steps.append([(start, way) for start in fitting for way in range(len(steps[start]))][:2])

    def reading(way: int) -> list[str]:
        found, end = [], len(pieces)
        while end:
            start, way = steps[end][way]
            found.append(between.join(pieces[start:end]))
            end = start
        return found[::-1]

    return [reading(way) for way in range(len(steps[-1]))]


def unused_name(name: str, taken: Container[str]) -> str:
    """Adds primes to the name until it is none of those that are taken."""
    while name in taken:
        name += "'"
    return name


def all_different(names: Iterable[str]) -> list[str]:
    found: dict[str, None] = {}
    for name in names:
        found[unused_name(name, found)] = None
    return list(found)


def answers_text(answers: list[int], names: Sequence[str] | None = None, most: int = 64) -> str:
    def name(answer: int) -> str:
        if answer == IGNORED:
            return "-"
        return names[answer] if names and answer < len(names) else str(answer)

    shown = [name(answer) for answer in answers[:most]]
    return ", ".join([*shown, "..."] if len(answers) > most else shown)
