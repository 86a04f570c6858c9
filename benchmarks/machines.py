"""A plugin with the machines that test how far one recipe and one argument reach."""

from itertools import combinations, permutations

import numpy as np

from signal_task import Config, Machine

EVEN = [p for p in permutations(range(5)) if sum(a > b for a, b in combinations(p, 2)) % 2 == 0]


class A5(Machine):
    """The running product of even permutations of five things. Each of the 60 is a symbol."""

    name, inputs, start = "a5", (range(60),), 0

    def step(self, state: int, symbol: int) -> tuple[int, int]:
        product = EVEN.index(tuple(EVEN[state][i] for i in EVEN[symbol]))
        return product, product


class RandomMachine(Machine):
    """A random table of 2 to 30 states, 2 to 10 symbols and outputs, and one or two inputs."""

    name, start = "random_machine", 0
    options = {"number": 0}  # noqa: RUF012

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        rng = np.random.default_rng(self.options["number"])
        states, symbols, outputs, inputs = rng.integers([2, 2, 2, 1], [31, 11, 11, 3])
        self.inputs = [range(symbols)] * inputs
        shape = states, *[symbols] * inputs
        self.targets, self.results = (rng.integers(n, size=shape) for n in (states, outputs))

    def step(self, state: int, *column: int) -> tuple[int, int]:
        return int(self.targets[state, *column]), int(self.results[state, *column])
