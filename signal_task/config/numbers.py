"""Numbers and lists of numbers, as people type them."""

import math
import re
from collections.abc import Iterable
from typing import Any

from signal_task.errors import UserError, quoted

MAX_LENGTHS, LONGEST_SCORED = 1000, 100_000  # time can grow with the square of the length
YES, NO = ("true", "yes", "on", "y", "1"), ("false", "no", "off", "n", "0")
PLAIN_NUMBERS = "write numbers as 1500 or 0.5"


def number(name: str, text: str, kind: type, lowest: float, highest: float) -> Any:
    """Decimal text as an int or a float within bounds. `2e3` and `2000.0` are whole numbers."""
    if re.fullmatch(r"\d+(,\d+)+", text) or (
        kind is int and re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", text)
    ):
        raise UserError(f"{name} {quoted(text)} is ambiguous: {PLAIN_NUMBERS}")
    try:
        value = int(text) if text.isdecimal() else float(text)
    except ValueError:
        value = math.nan
    if not lowest <= value <= highest or (kind is int and value != int(value)):
        what, form = ("a whole number", ",") if kind is int else ("a number", "g")
        raise UserError(
            f"{name} must be {what} from {lowest:{form}} to {highest:{form}}, not {quoted(text)}"
        )
    return kind(value)


def check_commas(items: str) -> None:
    """Refuses a list whose commas may be parts of numbers: `1,500, 2,500`, `1,500` or `0,05`."""
    pieces = [piece for piece in re.split(r",\s+|\s*;\s*|\s+", items.strip(", \r\n")) if piece]
    for piece in pieces:
        if re.fullmatch(r"\d[\d.]*(,\d+)+(\.\d+)?", piece) and (
            len(pieces) > 1 or re.search(r",0\d|^[1-9](,\d{3})+$", piece)
        ):
            raise UserError(
                f"{quoted(piece)} is ambiguous: {PLAIN_NUMBERS}, with a space after each comma "
                "of a list"
            )


def scored_lengths(items: Iterable[object]) -> list[int]:
    """Each is a length, a range such as 41-100, or every tenth of a range, as in 41-500:10."""
    lengths: set[int] = set()
    text = re.sub(r"\s*([-–:])\s*", r"\1", " ".join(map(str, items)))
    for word in text.replace(",", " ").split():
        span = re.fullmatch(r"(\d+)[-–](\d+)(?::(.*))?", word)
        parts = span.groups("1") if span else (word, word, "1")
        first, last, step = (number("a length", x, int, 1, LONGEST_SCORED) for x in parts)
        if first > last:
            raise UserError(f"the range {word} runs backwards")
        lengths.update(range(first, last + 1, step))
    if not 1 <= len(lengths) <= MAX_LENGTHS:
        raise UserError(f"give 1 to {MAX_LENGTHS:,} lengths, such as 10,20 or 41-100 or 41-500:10")
    return sorted(lengths)
