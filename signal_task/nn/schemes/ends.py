"""A scheme that numbers each token from both ends of its part: the input, or the blank slots."""

import math

import torch
from torch import Tensor, nn

from signal_task.nn.positions import Positions, look_up, own_ids
from signal_task.nn.precision import wide
from signal_task.nn.schemes.clipped import Clipped


class Ends(Positions):
    """Each of a key's two numbers, less each of the query's, gives four offsets. A head has an
    exponent for each of those and each pair of parts. A key's weight is multiplied by
    n ^ (the sum of its four exponents)."""

    name, numbers_parts = "ends", True
    aids = ("score_noise", "query_dropout")
    REACH, SPEED = 2, Clipped.SPEED

    def build(self, heads: int, head_size: int) -> None:
        # (heads, the query's part and the key's, which of the four offsets, its clipped value)
        self.table = nn.Parameter(torch.zeros(heads, 4, 4, 2 * self.REACH + 1))

    def bias(self, query: Tensor, ids: Tensor | None = None) -> Tensor:
        from_start = own_ids(query, ids)
        part = (from_start == 0).cumsum(0) - 1
        from_end = (part[:, None] == part).sum(1) - 1 - from_start
        numbers = [from_start.int(), from_end.int()]
        # One look-up in a table of all the sums is much quicker than four in the table itself.
        sums = self.table.new_zeros(*self.table.shape[:2], 1)
        entries = (2 * part[:, None] + part).int()  # (n, n)
        pairs = [(queries, keys) for queries in numbers for keys in numbers]
        for (queries, keys), exponents in zip(pairs, wide(self.table).unbind(2), strict=True):
            offsets = (keys - queries[:, None]).clamp_(-self.REACH, self.REACH)
            entries = entries * exponents.size(2) + offsets + self.REACH
            sums = (sums[..., None] + exponents[:, :, None]).flatten(2)
        return look_up(self.SPEED * math.log(len(part)) * sums.flatten(1), entries)
