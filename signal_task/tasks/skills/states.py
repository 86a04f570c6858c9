"""Skills that need a state which every token may change."""

from functools import cached_property
from itertools import accumulate, combinations, permutations

import numpy as np

from signal_task.config import Config
from signal_task.errors import UserError, quoted
from signal_task.tasks.skills.base import LateSkill
from signal_task.tasks.text import Ids


class StateSkill(LateSkill):
    _has_shares_to_skew = False


class PrefixParity(StateSkill):
    """At each bit, is the number of ones so far odd? `1101` gives 1, 0, 0, 1."""

    name, symbols, classes = "prefix_parity", "01", 2
    skill = "keep a state that flips."

    def label(self, tokens: Ids) -> Ids:
        return tokens.cumsum(1) % 2


class Cups(StateSkill):
    """A ball is under the first of three cups. A swaps cups 1 and 2, B swaps 2 and 3, and C swaps
    1 and 3. Where is the ball after each swap? `ABA` gives 2, 3, 3."""

    name, symbols, classes, class_names = "cups", "ABC", 3, "123"
    skill = "keep a state under swaps, whose order matters."
    SWAPS = np.array([(1, 0, 2), (0, 2, 1), (2, 1, 0)])  # [token][the ball's place]

    def label(self, tokens: Ids) -> Ids:
        places = [np.zeros(len(tokens), np.int64)]
        for swap in tokens.T:
            places.append(self.SWAPS[swap, places[-1]])
        return np.column_stack(places[1:])


class WordProblem(StateSkill):
    """Each token is a way to reorder a few things, written as where each of them goes. Give the
    product so far: the one reordering that does the same. `102 021` gives 102, 201.

    These reorderings make a *group*. This is the word problem of Merrill et al. (2024).
    """

    name, options = "word_problem", {"group": "S3"}
    uses = ()
    skill = "keep the running product of a group's elements."
    GROUPS = ("S3", "S4", "A5", "S5")  # all the reorderings of so many things, or the even ones

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        if (group := self.options["group"].upper()) not in self.GROUPS:
            raise UserError(f"option group is one of {', '.join(self.GROUPS)}, not {quoted(group)}")
        elements = list(permutations(range(int(group[1]))))
        if group[0] == "A":
            elements = [x for x in elements if not _is_odd(x)]
        self.symbols = self.class_names = ["".join(map(str, x)) for x in elements]
        self.classes, self.elements = len(elements), elements

    @cached_property
    def products(self) -> Ids:
        """[first][second]"""
        number = {x: i for i, x in enumerate(self.elements)}
        return np.array([[number[tuple(b[i] for i in a)] for b in number] for a in number])

    def label(self, tokens: Ids) -> Ids:
        return np.column_stack([*accumulate(tokens.T, lambda a, b: self.products[a, b])])

    def shortcuts(self, rows: Ids) -> list[Ids]:
        """Parity alone says whether the product is odd, which rules out half of the group."""
        odd = np.array([*map(_is_odd, self.elements)])
        return [odd.argmax() * (odd[rows].cumsum(1) % 2)]


def _is_odd(element: tuple[int, ...]) -> bool:
    """Whether it takes an odd number of swaps."""
    return sum(a > b for a, b in combinations(element, 2)) % 2 == 1
