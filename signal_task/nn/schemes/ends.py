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
    options = {"split": False}  # noqa: RUF012 (whether a sign in the input starts a part too)
    aids = ("score_noise", "query_dropout")
    REACH, SPEED = 2, Clipped.SPEED
    parts = 2

    def build(self, heads: int, head_size: int) -> None:
        # (heads, the query's part and the key's, which of the four offsets, its clipped value)
        self.table = nn.Parameter(torch.zeros(heads, self.parts**2, 4, 2 * self.REACH + 1))

    def bias(self, query: Tensor, ids: Tensor | None = None) -> Tensor:
        part, *numbers = _places(own_ids(query, None) if ids is None else ids)
        # One look-up in a table of all the sums is much quicker than four in the table itself.
        sums = self.table.new_zeros(*self.table.shape[:2], 1)
        entries = self.parts * part.mT + part  # (batch or 1, n, n)
        pairs = [(queries, keys) for queries in numbers for keys in numbers]
        for (queries, keys), exponents in zip(pairs, wide(self.table).unbind(2), strict=True):
            offsets = (keys - queries.mT).clamp_(-self.REACH, self.REACH)
            entries = entries * exponents.size(2) + offsets + self.REACH
            sums = (sums[..., None] + exponents[:, :, None]).flatten(2)
        table = self.SPEED * math.log(part.size(-1)) * sums.flatten(1)
        return look_up(table, entries)[0].transpose(0, 1)


def _places(ids: Tensor) -> tuple[Tensor, ...]:
    """Each (batch or 1, 1, n): a token's part, and its numbers from that part's start and end.
    Ids (batch, n, 3) hold those. Ids (n,) are the numbers from the start alone."""
    if ids.dim() == 1:
        part = (ids == 0).cumsum(0) - 1
        ids = torch.stack([part, ids, (part[:, None] == part).sum(1) - 1 - ids], -1)[None]
    return ids.int()[:, None].unbind(-1)
