"""Whole numbers as people type them, for the tasks of arithmetic."""

import re

import numpy as np

from signal_task.errors import UserError, quoted
from signal_task.tasks.draws import Ids
from signal_task.tasks.text import plain_digits


def read_numbers(text: str, count: int, signs: str, example: str, base: int = 10) -> Ids:
    """(count, digits), the highest digit first. Any of `signs` stands between the numbers, and
    the shorter ones are padded with zeros."""
    typed, digits = plain_digits(text).removesuffix("="), "0123456789"[:base]
    numbers = re.split(f"[{re.escape(signs)}]", typed) if signs else [typed]
    if strange := [x for x in typed if x not in digits + signs]:
        problem = f"{quoted(strange[0])} is not one of the digits 0 to {base - 1}"
    elif len(numbers) != count or not all(numbers):
        problem = f"{quoted(text)} is not of that form"
    else:
        length = max(map(len, numbers))
        return np.array([[int(x) for x in number.zfill(length)] for number in numbers], np.int64)
    wanted = {1: "a whole number", 2: "two whole numbers"}.get(count, f"{count} whole numbers")
    raise UserError(f"this task takes {wanted}, such as {example}, and {problem}")


def write_numbers(numbers: Ids, sign: str) -> str:
    """The inverse of `read_numbers`. The first keeps its zeros if only they show the length."""
    written = ["".join(map(str, digits)) for digits in numbers]
    short = [without_zeros(number) for number in written]
    if not numbers[:, 0].any():
        short[0] = written[0]
    return sign.join(short)


def without_zeros(digits: str) -> str:
    return digits.lstrip("0") or "0"


def padded(numbers: Ids, length: int) -> Ids:
    """(..., digits) with leading zeros up to `length` digits."""
    zeros = np.zeros((*numbers.shape[:-1], max(0, length - numbers.shape[-1])), np.int64)
    return np.concatenate([zeros, numbers], -1)
