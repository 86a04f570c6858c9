"""The tasks that need a tape."""

import math

from numpy.random import Generator

from signal_task.tasks.chomsky.base import END, RECIPE, ChomskyTask, DrawnTask

LEVEL = "context-sensitive"
MARK = 2  # the token of a hidden bit, or of the sign between two numbers


class DuplicateString(ChomskyTask):
    """Write the bits twice. `011` gives 011011."""

    name, level = "chomsky_duplicate_string", LEVEL

    def output_length(self, length: int) -> int:
        return 2 * length

    def answer(self, tokens: list[int]) -> list[int]:
        return tokens * 2


class MissingDuplicateString(DrawnTask):
    """Some bits stand twice, and ? hides one. Which? _ pads an odd length. `01?1_` gives 0."""

    name, level, symbols = "chomsky_missing_duplicate_string", LEVEL, "01?_"
    form = r"1|(?=[01]*\?[01]*_?$)([01?]{2})+_?"

    def draw(self, rng: Generator, length: int) -> list[int]:
        if length == 1:
            return [1]
        tokens = rng.integers(2, size=length // 2).tolist() * 2
        tokens[rng.integers(len(tokens))] = MARK
        return tokens + [3] * (length % 2)

    def answer(self, tokens: list[int]) -> list[int]:
        half = len(tokens) // 2
        return [tokens[(tokens.index(MARK) + half) % (2 * half)]] if half else [1]


class OddsFirst(ChomskyTask):
    """Write the bits at places 1, 3, … and then those at 0, 2, … `0101` gives 1100."""

    name, level = "chomsky_odds_first", LEVEL

    def output_length(self, length: int) -> int:
        return length

    def answer(self, tokens: list[int]) -> list[int]:
        return tokens[1::2] + tokens[::2]


class TwoNumbers(DrawnTask):
    """Each number has its lowest bit first. Lengths 1 and 2 have room for only one."""

    class_names, form = "01.", "[01]{1,2}|[01]*1[01]*[+*][01]*1[01]*"

    def draw(self, rng: Generator, length: int) -> list[int]:
        if length < 3:
            return [*bits_of(int(rng.integers(2**length - 1))), 0][:length]
        first = int(rng.integers(1, length - 1))
        return [*positive(rng, first), MARK, *positive(rng, length - 1 - first)]

    def numbers(self, tokens: list[int]) -> list[int]:
        return [int(bits[::-1], 2) for bits in self.text(tokens).split(self.symbols[MARK])]


class BinaryAddition(TwoNumbers):
    """Add two numbers, lowest bit first, and end with a full stop. `11+1` gives 001."""

    name, level, symbols = "chomsky_binary_addition", LEVEL, "01+"

    def output_length(self, length: int) -> int:
        return length + 1

    def answer(self, tokens: list[int]) -> list[int]:
        return [*bits_of(sum(self.numbers(tokens))), END]


class BinaryMultiplication(TwoNumbers):
    """Multiply two numbers, lowest bit first, and end with a full stop. `01*11` gives 011."""

    name, level, symbols = "chomsky_binary_multiplication", LEVEL, "01*"

    def output_length(self, length: int) -> int:
        return length

    def answer(self, tokens: list[int]) -> list[int]:
        if len(tokens) < 3:
            return [0] * (len(tokens) - 1) + [END]
        return [*bits_of(math.prod(self.numbers(tokens))), END]


class ComputeSqrt(DrawnTask):
    """Find the whole square root, highest bit first. `10010` gives 100."""

    name, level = "chomsky_compute_sqrt", LEVEL

    def output_length(self, length: int) -> int:
        return (length + 1) // 2

    def draw(self, rng: Generator, length: int) -> list[int]:
        return positive(rng, length)

    def answer(self, tokens: list[int]) -> list[int]:
        root = math.isqrt(int(self.text(tokens), 2))
        return [*map(int, f"{root:0{self.output_length(len(tokens))}b}")]


class BucketSort(ChomskyTask):
    """Sort the digits. `42144` gives 12444."""

    name, level, symbols, class_names = "chomsky_bucket_sort", LEVEL, "01234", "01234"
    # A slot must count by content, which query dropout and noise would both hinder.
    recipe = RECIPE | {"num_enc_layers": 2, "steps": 2000, "query_dropout": 0, "score_noise": 0}

    def output_length(self, length: int) -> int:
        return length

    def answer(self, tokens: list[int]) -> list[int]:
        return sorted(tokens)


def bits_of(number: int) -> list[int]:
    """The lowest first."""
    return [*map(int, f"{number:b}"[::-1])]


def positive(rng: Generator, size: int) -> list[int]:
    """The bits of a uniform number above 0."""
    while not (bits := rng.integers(2, size=size)).any():
        pass
    return bits.tolist()
