"""Position numbers other than 0, 1, 2, …"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from signal_task.errors import UserError
from signal_task.labels import ABSENT


class RandomIds:
    """Ruoss et al. (2023): a sorted sample from 0 to `limit` − 1 in place of 0, 1, 2, …"""

    def __init__(self, limit: int, seed: int) -> None:
        self.limit, self.seed = limit, seed
        self.turn = 0  # which of the repeatable draws a model answers with

    def for_answering(self, n: int, turn: int | None = None) -> Tensor:
        return self.draw(n, -n + 2**20 * (self.turn if turn is None else turn))

    def draw(self, steps: int, number: int | None) -> Tensor:
        """Draws ids, which are the same for the same `number`. None uses torch's own generator."""
        if steps > self.limit:
            raise UserError(f"random_positions is {self.limit}, and the input has {steps}")
        generator = None if number is None else torch.Generator().manual_seed(self.seed + number)
        return torch.randperm(self.limit, generator=generator, device="cpu")[:steps].sort().values


@dataclass(frozen=True)
class GivenIds:
    """Ids that a function finds from the tokens (batch, n), as arrays. None leaves the usual."""

    find: Callable[[Any], Any]

    def __call__(self, tokens: Tensor) -> Tensor | None:
        found = self.find(tokens.cpu().numpy())
        if found is None:
            return None
        ids, n = torch.tensor(found), tokens.size(1)
        lowest = ABSENT if ids.dim() == 2 else 0
        shapes = [(n,), (n, 2), (*tokens.shape, 3)]  # The last is for `ClippedLines` and `Ends`.
        if ids.shape not in shapes or ids.is_floating_point() or ids.min() < lowest:
            raise UserError(
                f"position_ids must give {n} whole numbers from 0, one a position, "
                f"or {n} pairs of a row and a column"
            )
        return ids

    def __deepcopy__(self, _memo: Any) -> "GivenIds":
        return self
