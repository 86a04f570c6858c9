"""The tasks that a finite-state machine can solve."""

from functools import cached_property

from numpy.random import Generator

from signal_task.tasks.blank_slots import BlankSlots
from signal_task.tasks.chomsky.base import ChomskyTask, ExpressionTask
from signal_task.tasks.chomsky.expressions import DIGITS, MODULUS

LEVEL = "regular"


class EvenPairs(ChomskyTask):
    """Write 1 if the number of pairs 01 and 10 is odd. `0111` gives 1."""

    name, level = "chomsky_even_pairs", LEVEL

    def answer(self, tokens: list[int]) -> list[int]:
        return [int(tokens[0] != tokens[-1])]


class ParityCheck(ChomskyTask):
    """Write 1 if the number of ones is odd. `0111` gives 1."""

    name, level = "chomsky_parity_check", LEVEL

    def answer(self, tokens: list[int]) -> list[int]:
        return [sum(tokens) % 2]


class CycleNavigation(ChomskyTask):
    """On a ring of five places, 0 is a step back, 1 stays and 2 is a step on. `22010` ends at 0."""

    name, level, symbols, class_names = "chomsky_cycle_navigation", LEVEL, "012", DIGITS

    def answer(self, tokens: list[int]) -> list[int]:
        return [(sum(tokens) - len(tokens)) % 5]


class OddLengths(BlankSlots):
    """An even length stands for the odd one below it."""

    def input_size(self, length: int) -> int:
        return length - 1 + length % 2


class ModularArithmetic(ExpressionTask):
    """Find the value modulo 5, with products first. `0+3*4` gives 2."""

    name, level, form = "chomsky_modular_arithmetic", LEVEL, r"\d([-+*]\d)*"
    symbols, class_names = f"{DIGITS}+-*", DIGITS

    @cached_property
    def answer_kind(self) -> BlankSlots:
        return OddLengths(self)

    def draw(self, rng: Generator, length: int) -> list[int]:
        tokens = rng.integers(MODULUS, size=self.answer_kind.input_size(length))
        tokens[1::2] = MODULUS + rng.integers(3, size=len(tokens) // 2)
        return tokens.tolist()
