"""Arithmetic modulo 5, on text."""

import math
import re

from numpy.random import Generator

MODULUS = 5
DIGITS = "01234"
PLAIN = r"-?\d([-+*]-?\d)*"  # an expression with no brackets


def value_of(expression: str) -> int | None:
    """Brackets come first, and then products. It is None if the text is no expression."""
    found = 1
    while found:
        expression, found = re.subn(rf"\(({PLAIN})\)", lambda x: str(value_of(x[1])), expression)
    if not re.fullmatch(PLAIN, expression):
        return None
    terms = re.sub(r"(?<=\d)-", "+-", expression).replace("--", "").split("+")
    return sum(math.prod(map(int, term.split("*"))) for term in terms) % MODULUS


def bracketed(rng: Generator, length: int, operators: str) -> str:
    if length < 5:
        return ["{}", "-{}", "({})", "(-{})"][length - 1].format(rng.integers(MODULUS))
    left, operator = int(rng.integers(1, length - 3)), operators[rng.integers(len(operators))]
    first, second = (bracketed(rng, n, operators) for n in (left, length - 3 - left))
    return f"({first}{operator}{second})"
