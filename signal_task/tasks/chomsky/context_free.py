"""The tasks that a machine with a stack can solve."""

from numpy.random import Generator

from signal_task.tasks.chomsky.base import END, ChomskyTask, DrawnTask, ExpressionTask
from signal_task.tasks.chomsky.expressions import DIGITS, MODULUS, bracketed, value_of

LEVEL = "context-free"


class ReverseString(ChomskyTask):
    """Reverse the bits. `0111` gives 1110."""

    name, level = "chomsky_reverse_string", LEVEL

    def output_length(self, length: int) -> int:
        return length

    def answer(self, tokens: list[int]) -> list[int]:
        return tokens[::-1]


class StackManipulation(DrawnTask):
    """The bits are a stack, bottom first. Then 2 pops, 3 pushes 0 and 4 pushes 1. Write the stack
    from the top, and a full stop. `1334` gives 1001."""

    name, level, form = "chomsky_stack_manipulation", LEVEL, "[01]+[234]*"
    symbols, class_names = "01234", "01."

    def output_length(self, length: int) -> int:
        return length + 1

    def draw(self, rng: Generator, length: int) -> list[int]:
        height = int(rng.integers(1, max(2, length)))
        return [*rng.integers(2, size=height), *rng.integers(2, 5, size=length - height)]

    def answer(self, tokens: list[int]) -> list[int]:
        stack: list[int] = []
        for token in tokens:
            if token == 2:
                del stack[-1:]
            else:
                stack.append(token % 3)
        return [*stack[::-1], END]


class ModularArithmeticBrackets(ExpressionTask):
    """Find the value modulo 5. `((3)+-2)` gives 1."""

    name, level = "chomsky_modular_arithmetic_brackets", LEVEL
    symbols, class_names = f"{DIGITS}+-*()", DIGITS

    def draw(self, rng: Generator, length: int) -> list[int]:
        return [*map(self.symbols.index, bracketed(rng, length, "+-*"))]


class SolveEquation(DrawnTask):
    """Find the digit x, modulo 5. `(4+(x))=0` gives 1."""

    name, level, form = "chomsky_solve_equation", LEVEL, r"00?|[^x=]*x[^x=]*=\d"
    symbols, class_names = f"{DIGITS}+-()x=", DIGITS

    def draw(self, rng: Generator, length: int) -> list[int]:
        """x replaces the first digit from a random place on, going round at the end."""
        if length < 3:
            return [0] * length
        left, start = bracketed(rng, length - 2, "+-"), rng.integers(length - 2)
        digits = [place for place, symbol in enumerate(left) if symbol in DIGITS]
        at = next((place for place in digits if place >= start), digits[0])
        return [*map(self.symbols.index, f"{left[:at]}x{left[at + 1 :]}={value_of(left)}")]

    def answer(self, tokens: list[int]) -> list[int]:
        if len(tokens) < 3:
            return [0]
        left = self.text(tokens[:-2])
        for digit in range(MODULUS):
            if value_of(left.replace("x", str(digit))) == tokens[-1]:
                return [digit]
        raise self.no_input(self.text(tokens))
