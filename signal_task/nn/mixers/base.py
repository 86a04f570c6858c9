"""What a mixer is, and the gates from which several are made."""

import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from signal_task.errors import UserError
from signal_task.nn.precision import wide
from signal_task.nn.taps import Tap
from signal_task.registry import MixerTraits, Portable

# From queries and keys to q·k / √size, with whatever the positional scheme adds to that.
Score = Callable[[Tensor, Tensor], Tensor]


class Mixer(nn.Module, MixerTraits, Portable):
    """Subclass with a `name`, and write `weights`. Each layer has an instance of its own.

    A mixer with no such matrix writes `forward(x)` instead, from (batch, n, hidden) to the same.
    """

    sees_order, gives_shares, takes_scores = True, False, False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.has_weights = cls.forward is nn.Module.forward
        cls.uses_keys = cls.uses_keys and cls.has_weights
        cls.takes_rotation = cls.takes_rotation and cls.uses_keys
        cls.takes_scores = cls.uses_keys and "score" in inspect.signature(cls.weights).parameters
        if "weights" in vars(cls):  # What its parent said of other weights need not hold of these.
            cls.sees_order = vars(cls).get("sees_order", True)
            cls.gives_shares = vars(cls).get("gives_shares", False)

    def __init__(self, config: Any) -> None:
        super().__init__()
        self._take_options(config.options)

    def weights(self, q: Tensor, k: Tensor, x: Tensor, mask: Tensor, *more: Any) -> Tensor:
        """(batch, heads, n, n), from `q` and `k` (batch, heads, n, size), the layer's input `x`
        (batch, n, hidden), and `mask` (1, 1, n, n), in which True means *may attend*.

        If it also takes a `Score`, named `score`, it works with the schemes that change scores.
        """
        raise UserError(f"mixer {self.name} must define weights(q, k, x, mask) or forward(x)")

    def features(self, x: Tensor) -> Tensor:
        """What is done to the queries and to the keys first, before any rotation."""
        return x

    def finish(self, heads: Tensor) -> Tensor:
        """What is done to the weights times the values, (batch, heads, n, size)."""
        return heads


class Gate(Tap):
    """Numbers (batch, heads, n) that follow from the layer's input. Its tap has them."""

    def __init__(self, config: Any, squash: Callable[[Tensor], Tensor], start: float = 0) -> None:
        super().__init__()
        self.linear, self.squash = WideLinear(config.hidden, config.heads), squash
        nn.init.constant_(self.linear.bias, start)

    def forward(self, x: Tensor) -> Tensor:
        return self.squash(self.linear(x)).mT


class WideLinear(nn.Linear):
    """Mixers work in float32, even if the model's weights are stored in half precision."""

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(x, wide(self.weight), wide(self.bias))


def forget_gate(config: Any) -> Gate:
    """g = log σ(w·x + b): the logarithm of the share that a position keeps. It starts near 95%."""
    return Gate(config, F.logsigmoid, start=3)


def twice_sigmoid(x: Tensor) -> Tensor:
    return 2 * x.sigmoid()


def log_decay(log_keep: Tensor, mask: Tensor) -> Tensor:
    """(batch, heads, n, n): D = g(j+1) + … + g(i), and −∞ where the mask hides the key. It must be
    masked before any `exp`, which would overflow above the diagonal."""
    total = log_keep.cumsum(-1)
    return (total[..., :, None] - total[..., None, :]).masked_fill(~mask, -torch.inf)


def solve(below: Tensor, other: Tensor, left: bool = True) -> Tensor:
    """(I + L)⁻¹ · other, or else other · (I + L)⁻¹. L is `below` under its diagonal."""
    return torch.linalg.solve_triangular(below, other, upper=False, left=left, unitriangular=True)
