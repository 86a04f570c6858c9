"""Inputs as people type and read them."""

import re
from collections.abc import Container, Sequence
from string import ascii_uppercase

from signal_task.config.settings import MAX_LENGTH
from signal_task.errors import UserError, quoted
from signal_task.labels import IGNORED

BLANK = "_"
SEPARATORS = " \t\r\n,;[]()'\"‘’“”\ufeff\u200b\u00a0"
FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


def alphabet(size: int) -> Sequence[str]:
    """The symbols are letters if there are at most 26, and numbers otherwise."""
    return ascii_uppercase[:size] if size <= len(ascii_uppercase) else numbers(size)


def numbers(size: int) -> list[str]:
    return [str(number) for number in range(size)]


def joint(symbols: Sequence[str]) -> str:
    """What stands between symbols: nothing between single characters, else a space."""
    return "" if all(len(symbol) == 1 for symbol in symbols) else " "


def unused_name(name: str, taken: Container[str]) -> str:
    """Adds primes to the name until it is none of those that are taken."""
    while name in taken:
        name += "'"
    return name


def parse(text: str, symbols: Sequence[str], signals: int) -> list[int]:
    ids = {form(s): i for form in (str.lower, str.upper, str) for i, s in enumerate(symbols)}
    if BLANK in ids:
        text = re.sub(r"""(['"]) \1""", BLANK, text)  # the tutorial prints a blank as ' '
    used = set("".join(symbols))  # a task of brackets keeps its brackets
    gaps = re.escape("".join(x for x in SEPARATORS if x not in used)) + r"\s" * (" " not in used)
    whole = "".join(f"{re.escape(symbol)}(?![^{gaps}])|" for symbol in symbols if " " in symbol)
    word = rf"{whole}[^{gaps}]+?(?=$|[{gaps}]|\*\d)" if joint(symbols) else f"[^{gaps}]"
    times = "()" if "*" in used else r"(?:\*(\d{1,18}))?"
    runs = [(symbol, int(n or 1)) for symbol, n in re.findall(f"({word}){times}", text)]
    noun = "letter" if all(symbol in ascii_uppercase + BLANK for symbol in symbols) else "symbol"
    if sum(n for _, n in runs) > signals + MAX_LENGTH:
        raise UserError(f"an input has at most {MAX_LENGTH:,} {noun}s")
    for symbol, _ in runs:
        if symbol not in ids:
            shown = symbols if len(symbols) < 30 else [*symbols[:5], "…", symbols[-1]]
            raise UserError(f"unknown {noun} {quoted(symbol)}: this model knows {', '.join(shown)}")
    return [ids[symbol] for symbol, n in runs for _ in range(n)]


def plain_digits(text: str) -> str:
    """Without spaces, and with the wide digits and signs of East Asian keyboards made plain."""
    return re.sub(r"[\s\ufeff\u200b]", "", text).translate(FULL_WIDTH)


def answers_text(answers: list[int], names: Sequence[str] | None = None, most: int = 64) -> str:
    def name(answer: int) -> str:
        if answer == IGNORED:
            return "-"
        return names[answer] if names and answer < len(names) else str(answer)

    shown = [name(answer) for answer in answers[:most]]
    return ", ".join([*shown, "..."] if len(answers) > most else shown)
