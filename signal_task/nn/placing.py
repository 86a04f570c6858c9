"""Which position numbers a batch gets, and how they reach a scheme's hooks."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from signal_task.errors import UserError
from signal_task.nn.positions import Positions


@dataclass(frozen=True)
class Placed:
    """A scheme with the position ids of one batch: all that attention needs to know of it."""

    scheme: Positions | None
    ids: Tensor | None

    @staticmethod
    def of(positions: "Positions | Placed | None", x: Tensor) -> "Placed":
        if isinstance(positions, Placed):
            return positions
        ids = None if positions is None else torch.arange(x.size(1), device=x.device)
        return Placed(positions, ids)

    @property
    def reads_scores(self) -> bool:
        return self.scheme is not None and "rescore" in self.scheme.hooks

    def vectors(self, x: Tensor) -> Tensor:
        return self._hook("vectors", x)

    def rotate(self, x: Tensor) -> Tensor:
        return x if self.scheme is None else self._hook("rotate", x)

    def bias(self, query: Tensor) -> Tensor | None:
        return None if self.scheme is None else self._hook("bias", query)

    def scores(self, scores: Tensor, query: Tensor) -> Tensor:
        if (bias := self.bias(query)) is not None:
            scores = scores + bias
        return scores if self.scheme is None else self._hook("rescore", scores, query)

    def _hook(self, name: str, *values: Tensor) -> Any:
        assert self.scheme is not None
        hook = getattr(self.scheme, name)
        return hook(*values, ids=self.ids) if self.scheme.hooks.get(name) else hook(*values)


class RandomIds:
    """Ruoss et al. (2023): a sorted sample from 0 to `limit` − 1 in place of 0, 1, 2, …"""

    def __init__(self, limit: int, seed: int) -> None:
        self.limit, self.seed = limit, seed

    def draw(self, steps: int, number: int | None) -> Tensor:
        """The same for the same `number`. With None, from torch's own generator."""
        if steps > self.limit:
            raise UserError(f"random_positions is {self.limit}, and the input has {steps}")
        generator = None if number is None else torch.Generator().manual_seed(self.seed + number)
        return torch.randperm(self.limit, generator=generator, device="cpu")[:steps].sort().values
