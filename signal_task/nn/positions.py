"""Ways to tell a transformer where each step stands."""

import torch
from torch import Tensor, nn


class Positions(nn.Module):
    """No position at all. A scheme overrides one of the three methods, which do nothing here."""

    max_steps: int | None = None  # the longest input that the scheme can place

    def __init__(self, steps: int, marked: int, hidden: int, std: float) -> None:
        """`steps` is the training length, of which the first `marked` hold the signals."""
        super().__init__()

    @property
    def adds_vectors(self) -> bool:
        return type(self).vectors is not Positions.vectors

    @property
    def changes_scores(self) -> bool:
        return (type(self).rotate, type(self).bias) != (Positions.rotate, Positions.bias)

    def vectors(self, x: Tensor) -> Tensor:
        """(steps, hidden), added to the embeddings `x` (batch, steps, hidden)."""
        return x.new_zeros(x.shape[1:])

    def rotate(self, x: Tensor) -> Tensor:
        """Applied to queries and to keys (batch, heads, steps, head_size) before they meet."""
        return x

    def bias(self, query: Tensor) -> Tensor | None:
        """(1, heads, steps, steps), added to the attention scores."""
        return None


class Learned(Positions):
    """A trained vector for each step, so none for a step that training never reached."""

    def __init__(self, steps: int, marked: int, hidden: int, std: float) -> None:
        super().__init__(steps, marked, hidden, std)
        self.max_steps = steps
        self.table = nn.Parameter(std * torch.randn(steps, hidden))

    def vectors(self, x: Tensor) -> Tensor:
        return self.table[: x.size(1)]


class Marker(Positions):
    """A trained vector on each signal step and nothing elsewhere, so valid at any length."""

    def __init__(self, steps: int, marked: int, hidden: int, std: float) -> None:
        super().__init__(steps, marked, hidden, std)
        self.marks = nn.Parameter(std * torch.randn(marked, hidden))

    def vectors(self, x: Tensor) -> Tensor:
        return nn.functional.pad(self.marks, (0, 0, 0, x.size(1) - len(self.marks)))


class Sinusoidal(Positions):
    """Vaswani et al. (2017): sin(angle) in the even dimensions, cos(angle) in the odd ones.

    The paper multiplies the embeddings by √hidden. Dividing the waves gives the same ratio.
    """

    def vectors(self, x: Tensor) -> Tensor:
        angles, hidden = _angles(x), x.size(-1)
        waves = torch.stack([angles.sin(), angles.cos()], -1).flatten(1)[:, :hidden]
        return (waves / hidden**0.5).to(x.dtype)


class Rotary(Positions):
    """Su et al. (2021): turn each pair of dimensions by its angle, so scores see only offsets."""

    def rotate(self, x: Tensor) -> Tensor:
        angles = _angles(x)
        cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
        even, odd = x[..., 0::2], x[..., 1::2]
        return torch.stack([even * cos - odd * sin, even * sin + odd * cos], -1).flatten(-2)


class Alibi(Positions):
    """Press et al. (2022): head h of H lowers a score by 2^(−8h/H) for each step of distance."""

    def bias(self, query: Tensor) -> Tensor:
        _, heads, steps, _ = query.shape
        slopes = 2 ** (-8 * torch.arange(1, heads + 1, device=query.device) / heads)
        step = torch.arange(steps, device=query.device)
        distance = (step[:, None] - step).abs()  # (steps, steps)
        return (-slopes[None, :, None, None] * distance).to(query.dtype)


def _angles(x: Tensor) -> Tensor:
    """(steps, size / 2): step / 10000^(2i / size), for `x` of shape (..., steps, size)."""
    steps, size = x.shape[-2:]
    frequencies = 10_000 ** (-torch.arange(0, size, 2, device=x.device) / size)
    return torch.arange(steps, device=x.device)[:, None] * frequencies


SCHEMES: dict[str, type[Positions]] = {
    "none": Positions,
    "learned": Learned,
    "sinusoidal": Sinusoidal,
    "rotary": Rotary,
    "alibi": Alibi,
    "marker": Marker,
}
