"""Schemes that go by each position's own number. n is the number of positions."""

import torch
from torch import Tensor, nn

from signal_task.nn.positions import Positions, own_ids
from signal_task.nn.precision import wide_dtype


class Learned(Positions):
    """A trained vector for each position, so none for one that training never reached."""

    name = "learned"

    def __init__(self, steps: int, marked: int, hidden: int, std: float) -> None:
        super().__init__(steps, marked, hidden, std)
        self.max_steps = steps
        self.table = nn.Parameter(std * torch.randn(steps, hidden))

    def vectors(self, x: Tensor, ids: Tensor | None = None) -> Tensor:
        return self.table.index_select(0, own_ids(x, ids))


class Sinusoidal(Positions):
    """Vaswani et al. (2017): sin(angle) in the even dimensions, cos(angle) in the odd ones.

    The paper multiplies the embeddings by √hidden. Dividing the waves gives the same ratio.
    """

    name = "sinusoidal"
    uses = ("position_base", "position_scale")
    position_base: float = 10_000
    position_scale: float | None = None

    def vectors(self, x: Tensor, ids: Tensor | None = None) -> Tensor:
        angles, hidden = _angles(x, ids, self.position_base), x.size(-1)
        waves = torch.stack([angles.sin(), angles.cos()], -1).flatten(1)[:, :hidden]
        scale = self.position_scale
        return (waves / hidden**0.5 if scale is None else waves * scale).to(x.dtype)


class Rotary(Positions):
    """Su et al. (2021): turn each pair of dimensions by its angle, so scores see only offsets."""

    name = "rotary"
    needs_pairs = True
    uses = ("position_base",)
    position_base: float = 10_000

    def rotate(self, x: Tensor, ids: Tensor | None = None) -> Tensor:
        angles = _angles(x, ids, self.position_base)
        cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
        even, odd = x[..., 0::2], x[..., 1::2]
        return torch.stack([even * cos - odd * sin, even * sin + odd * cos], -1).flatten(-2)


class Marker(Positions):
    """A trained vector on each signal and nothing elsewhere, so valid at any length."""

    name = "marker"
    needs_signals = True

    def __init__(self, steps: int, marked: int, hidden: int, std: float) -> None:
        super().__init__(steps, marked, hidden, std)
        self.marks = nn.Parameter(std * torch.randn(marked, hidden))

    def vectors(self, x: Tensor, **_: Tensor) -> Tensor:  # type: ignore[override]
        return nn.functional.pad(self.marks, (0, 0, 0, x.size(1) - len(self.marks)))


def _angles(x: Tensor, ids: Tensor | None, base: float) -> Tensor:
    """(n, size / 2): position / base^(2i / size)."""
    even = torch.arange(0, x.size(-1), 2, device=x.device, dtype=wide_dtype(x))
    return own_ids(x, ids)[:, None] * base ** (-even / x.size(-1))
