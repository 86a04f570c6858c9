"""Interval arithmetic that remembers which values move together, known as affine arithmetic."""

import copy
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from signal_task.proof.checks import Unsupported

SLACK = 1e-12  # of a value, for the rounding of these bounds; float64 errs by about 1e-16
TINY = 1e-150  # covers all that underflows, even in a square
# The model runs in float32. Each step widens by two of its roundings, so that nothing is proved
# which rests on large terms that cancel. A value whose square overflows there is not known at all.
ROUNDING, LARGEST = 2.0**-23, 1e18
MIN_MARGIN = 1e-3  # for rounding: no decision that is closer than this counts as made


@dataclass(frozen=True)
class Range:
    """All the vectors centre + Σ tᵢ directionᵢ + noise, with |tᵢ| ≤ 1 and |noise| ≤ `noise`.
    Every step of one computation keeps the meaning of the tᵢ, and may add further ones.

    Torch's own layers take one in place of a tensor, so bounds come from the model's real code."""

    centre: Tensor  # (boxes, size)
    directions: Tensor  # (boxes, directions, size)
    noise: Tensor  # (boxes, size)

    @classmethod
    def __torch_function__(
        cls, function: Any, _types: Any, args: Any, named: Any = None
    ) -> "Range":
        known: dict[Any, Any] = {
            F.linear: cls.linear, F.layer_norm: cls.layer_norm, F.relu: cls.relu, F.gelu: cls.gelu,
            F.dropout: cls.dropout,
        }  # fmt: skip
        if function not in known:
            raise Unsupported(f"the bounds do not reach through {function.__name__}")
        return known[function](*args, **named or {})

    @classmethod
    def at(cls, point: Tensor) -> "Range":
        return cls(point, point.new_zeros(len(point), 0, point.size(1)), torch.zeros_like(point))

    @cached_property
    def radius(self) -> Tensor:
        return self.directions.abs().sum(1) + self.noise

    @property
    def reach(self) -> Tensor:
        """The most that a value can be from the centre, with rounding."""
        return self.radius + self._rounding

    def bounds(self) -> tuple[Tensor, Tensor]:
        reach = self.reach
        return self.centre - reach, self.centre + reach

    def __add__(self, other: "Range") -> "Range":
        noise = self.noise + other.noise + self._rounding + other._rounding
        most = max(self.directions.size(1), other.directions.size(1))  # one stems from the other
        ours, theirs = (
            F.pad(x.directions, (0, 0, 0, most - x.directions.size(1))) for x in (self, other)
        )
        return Range(self.centre + other.centre, ours + theirs, noise)

    def at_index(self, index: Tensor) -> "Range":
        """One value of each vector, by `index` (boxes, 1)."""
        directions = self.directions.take_along_dim(index[:, None], 2)
        return Range(self.centre.gather(1, index), directions, self.noise.gather(1, index))

    def linear(self, weight: Tensor, bias: Tensor | None = None) -> "Range":
        noise = (self.noise + self._rounding) @ weight.abs().T
        return Range(F.linear(self.centre, weight, bias), self.directions @ weight.T, noise)

    def scaled(self, factor: Tensor, shift: Tensor, error: Tensor | float = 0.0) -> "Range":
        """factor × this + shift ± error, value by value."""
        noise = (self.noise + self._rounding) * factor.abs() + error
        return Range(self.centre * factor + shift, self.directions * factor[..., None, :], noise)

    def relu(self, inplace: bool = False) -> "Range":
        """Across zero, ReLU lies between its chord and the parallel line through the origin."""
        low, high = self.bounds()
        slope = high.relu() / (high.relu() - low.clamp(max=0)).clamp(min=TINY)
        half_gap = -slope * low.clamp(max=0) / 2
        return self.scaled(slope, half_gap, half_gap)

    def gelu(self, approximate: str = "none") -> "Range":
        """Bounds the function by its tangent at the centre. Its second derivative is never larger
        than 0.8."""
        if approximate != "none":
            raise Unsupported("the bounds do not reach through an approximate gelu")
        c, reach = self.centre, self.reach
        slope = torch.special.ndtr(c) + c * (-c.square() / 2).exp() / math.sqrt(2 * math.pi)
        return self.scaled(
            slope, F.gelu(c) - slope * c, 0.4 * reach.square() + SLACK * (1 + c.abs())
        )

    def dropout(self, p: float, training: bool, inplace: bool = False) -> "Range":
        if training and p:
            raise Unsupported("the bounds are for a model that is answering")
        return self

    def layer_norm(self, _shape: Any, weight: Tensor, bias: Tensor, eps: float) -> "Range":
        size = self.centre.size(1)
        x = self.linear(torch.eye(size, dtype=self.centre.dtype) - 1 / size)
        return x._times(x._variance(eps)._inverse_root(eps)).scaled(weight, bias)

    def _variance(self, eps: float) -> "Range":
        """(boxes, 1): the mean of (c + d)² = c² + 2cd + d², with d² between 0 and a bound."""
        c, size = self.centre, self.centre.size(1)
        reach = self.directions.norm(dim=2).sum(1) + self.noise.norm(dim=1)
        half = reach.minimum(self.radius.norm(dim=1))[:, None].square() / 2
        centre = (c.square().sum(1, keepdim=True) + half) / size + eps
        noise = (2 * (c.abs() * self.noise).sum(1, keepdim=True) + half) / size
        return Range(centre, 2 * self.directions @ c[..., None] / size, noise)

    def _inverse_root(self, least: float) -> "Range":
        """1/√v is convex: it lies above its tangent at the middle, and most so at an end.
        v is measured in units of the middle, as the tangent's own slope could underflow."""
        low, high = self.bounds()
        low = low.clamp(min=least)
        middle, zero = (low + high) / 2, torch.zeros_like(low)
        at_low, at_high = ((v / middle).rsqrt() + v / middle / 2 for v in (low, high))
        half_gap = (at_low.maximum(at_high) - 1.5).abs() / 2
        root = self.scaled(1 / middle, zero).scaled(zero - 0.5, 1.5 + half_gap, half_gap + SLACK)
        return root.scaled(middle.rsqrt(), zero)

    def _times(self, factor: "Range") -> "Range":
        """Multiplies by a range of one number. Its noise moves all values together, so it becomes a
        direction."""
        c, f = self.centre, factor.centre
        moved = self.directions * f[:, None] + factor.directions * c[:, None]
        directions = torch.cat([moved, (c * factor.noise)[:, None]], 1)
        return Range(c * f, directions, self.noise * f.abs() + self.radius * factor.radius)

    @cached_property
    def _rounding(self) -> Tensor:
        return rounding_of(self.centre.abs() + self.radius)


def rounding_of(size: Tensor) -> Tensor:
    return (ROUNDING * size + TINY).masked_fill(size > LARGEST, math.inf)


def known_or(value: Tensor, fallback: float) -> Tensor:
    """NaN and infinity come from an overflow, after which a value tells nothing."""
    return value.nan_to_num(fallback, fallback, fallback)


def log_of_largest_power(power: Tensor, fewest: float, most: float) -> Tensor:
    """The highest log(m ^ power) for m from `fewest` to `most`, which may be infinite."""
    return power * torch.where(power > 0, power.new_tensor(most).log(), math.log(fewest))


def through(layer: Any, x: Tensor, update: Range) -> Range:
    """The layer's own `forward` on the vectors `x`, if its attention gives any of `update`."""
    twin = copy.copy(layer)
    twin._modules = layer._modules | {"attention": lambda *_, **__: update}
    return twin.forward(Range.at(x), None, None)
