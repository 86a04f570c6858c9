"""The busy beaver notation, such as 1RB1LB_1LA1RZ. The states are A, B, …, and each has a triple
for each symbol: what to write, the move and the next state. `---`, or a missing row, halts."""

import re
from string import ascii_uppercase

from signal_task.errors import UserError
from signal_task.tasks.formats.content import Content, turing_machine

TRIPLE = r"\d[LR][A-Z]|---"


def is_busy_beaver(text: str) -> bool:
    return bool(re.fullmatch(rf"({TRIPLE})[\dA-Z_-]*", text.strip(), re.ASCII))


def read_busy_beaver(text: str) -> Content:
    rows = text.strip().split("_")
    symbols, rules = "0123456789"[: len(rows[0]) // 3], []
    if len(rows) > len(ascii_uppercase):
        raise UserError("the notation has at most 26 states")
    for state, row in zip(ascii_uppercase, rows, strict=False):
        triples = re.findall(TRIPLE, row)
        if "".join(triples) != row or len(triples) != len(symbols):
            raise UserError(f"state {state} needs {len(symbols)} triples such as 1RB, or ---")
        if any(triple[0] not in symbols + "-" for triple in triples):
            raise UserError(f"state {state} writes a symbol beyond {symbols[-1]}")
        pairs = zip(symbols, triples, strict=True)
        rules += [(state, read, x[0], x[1], x[2]) for read, x in pairs if x != "---"]
    return turing_machine("A", "0", rules, (), symbols)
