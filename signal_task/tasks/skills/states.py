"""Skills that need a state which every token may change."""

import numpy as np

from signal_task.tasks.skills.base import Skill
from signal_task.tasks.text import Ids


class StateSkill(Skill):
    per_position = True
    _has_shares_to_skew = False


class PrefixParity(StateSkill):
    """At each bit, is the number of ones so far odd? `1101` gives 1, 0, 0, 1."""

    name, symbols, classes = "prefix_parity", "01", 2

    def label(self, tokens: Ids) -> Ids:
        return tokens.cumsum(1) % 2


class Cups(StateSkill):
    """A ball is under the first of three cups. A swaps cups 1 and 2, B swaps 2 and 3, and C swaps
    1 and 3. Where is the ball after each swap? `ABA` gives 2, 3, 3."""

    name, symbols, classes, class_names = "cups", "ABC", 3, "123"
    SWAPS = np.array([(1, 0, 2), (0, 2, 1), (2, 1, 0)])  # [token][the ball's place]

    def label(self, tokens: Ids) -> Ids:
        places = [np.zeros(len(tokens), np.int64)]
        for swap in tokens.T:
            places.append(self.SWAPS[swap, places[-1]])
        return np.column_stack(places[1:])
