"""How a transformer is told where each token stands. `schemes/` has the ways to do it.

n is the number of positions.
"""

import inspect
from typing import Any

import torch
from torch import Tensor, nn

from signal_task.registry import Portable, SchemeTraits

HOOKS = ("vectors", "rotate", "bias", "rescore")


class Positions(nn.Module, SchemeTraits, Portable):
    """No position at all. A scheme has a `name`, and overrides any of the four hooks.

    The argument named `ids` (n,) has the position numbers: 0, 1, 2, … unless they are random
    or the task's own. A hook that needs none may leave it out.
    """

    name = "none"
    max_steps: int | None = None  # the longest input that the scheme can place

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        own = [name for name in HOOKS if getattr(cls, name) is not getattr(Positions, name)]
        cls.hooks = {name: _takes_ids(getattr(cls, name)) for name in own}
        cls.squares = cls.squares or int("bias" in own or "rescore" in own)
        if cls.needs_causal:
            cls.defaults = {"causal": True, **cls.defaults}
        if "__init__" in vars(cls) and "uses" not in vars(cls):  # It is given that as `std`.
            cls.uses = (*cls.uses, "pos_std")

    def __init__(self, steps: int, marked: int, hidden: int, std: float) -> None:
        """`steps` is the sequence length, and the first `marked` positions hold the signals."""
        super().__init__()

    def __setattr__(self, name: str, value: Any) -> None:
        """A hook may also be a function that is set in `__init__`."""
        if name in HOOKS and callable(value) and not isinstance(value, nn.Module):
            self.hooks = self.hooks | {name: _takes_ids(value)}
        super().__setattr__(name, value)

    @property
    def adds_vectors(self) -> bool:
        return "vectors" in self.hooks

    def build(self, heads: int, head_size: int) -> None:
        """Called once, to make any parameters whose shapes depend on the heads."""

    def vectors(self, x: Tensor, ids: Tensor | None = None) -> Tensor:
        """(n, hidden), added to the embeddings `x` (batch, n, hidden)."""
        return x.new_zeros(x.shape[1:])

    def rotate(self, x: Tensor, ids: Tensor | None = None) -> Tensor:
        """Applied to queries and to keys (batch, heads, n, head_size) before they meet."""
        return x

    def bias(self, query: Tensor, ids: Tensor | None = None) -> Tensor | None:
        """(1, heads, n, n), added to the attention scores."""
        return None

    def rescore(self, scores: Tensor, query: Tensor, ids: Tensor | None = None) -> Tensor:
        """New scores (batch, heads, n, n) from the old ones, before the mask."""
        return scores


def _takes_ids(hook: Any) -> bool:
    return "ids" in inspect.signature(hook).parameters


NOWHERE = Positions(0, 0, 0, 0)


class NoAids:
    """Training may change three values in attention, as in `training/aids.py`. This does not."""

    changes_scores = False

    def queries(self, queries: Tensor) -> Tensor:
        return queries

    def scores(self, scores: Tensor) -> Tensor:
        return scores

    def heads(self, heads: Tensor) -> Tensor:
        return heads


NO_AIDS = NoAids()


class Placed:
    """A scheme with the position ids of one batch: all that attention needs to know of it."""

    def __init__(
        self,
        scheme: Positions | None,
        ids: Tensor | None,
        checked: bool = False,
        aids: NoAids = NO_AIDS,
    ) -> None:
        """`checked` says that the model itself made attention's inputs, so their shapes fit."""
        self.scheme = NOWHERE if scheme is None else scheme
        self.ids, self.checked, self.aids = ids, checked, aids

    @staticmethod
    def of(positions: "Positions | Placed | None", x: Tensor) -> "Placed":
        if isinstance(positions, Placed):
            return positions
        return Placed(positions, torch.arange(x.size(1), device=x.device))

    def vectors(self, x: Tensor) -> Tensor:
        return self._call("vectors", x)

    def rotate(self, x: Tensor) -> Tensor:
        return self._call("rotate", x)

    def bias(self, query: Tensor) -> Tensor | None:
        return self._call("bias", query)

    def scores(self, scores: Tensor, query: Tensor) -> Tensor:
        bias = self.bias(query)
        scores = self._call("rescore", scores if bias is None else scores + bias, query)
        return self.aids.scores(scores)

    @property
    def reads_scores(self) -> bool:
        return "rescore" in self.scheme.hooks or self.aids.changes_scores

    def _call(self, name: str, *values: Tensor) -> Tensor:
        hook = getattr(self.scheme, name)
        return hook(*values, ids=self.ids) if self.scheme.hooks.get(name) else hook(*values)


def own_ids(x: Tensor, ids: Tensor | None) -> Tensor:
    """The ids of `x` (..., q, size). While generating, `x` holds only the last of the positions."""
    return torch.arange(x.size(-2), device=x.device) if ids is None else ids[-x.size(-2) :]


def offsets_between(query: Tensor, ids: Tensor | None) -> Tensor:
    """(q, n): the key's id less the query's."""
    own = own_ids(query, ids)
    return (own if ids is None else ids) - own[:, None]


def look_up(table: Tensor, places: Tensor) -> Tensor:
    """(1, heads, q, n), from (heads, entries). With `table[:, places]`, a CPU's threads would add
    up the gradient in no fixed order."""
    return table.index_select(1, places.flatten()).view(1, -1, *places.shape)
