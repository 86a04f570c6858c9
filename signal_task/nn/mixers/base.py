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

    A mixer that owns its projections writes `forward(x)` instead, from (batch, n, hidden) to the
    same. That may also take `mask`, `rotate` for its queries and keys, and `report`, through which
    it passes its weights so that they can be drawn and patched.
    """

    sees_order, gives_shares, takes_scores = True, False, False
    skips_matrix = False  # whether `without_matrix(v, x)` gives these weights times the values
    layer_index = 0  # It is set before `__init__` runs.
    share_done: Tensor  # of the steps of training, from 0 to 1

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.owns_layer = cls.forward is not nn.Module.forward
        cls.has_weights = not cls.owns_layer or takes(cls.forward, "report")
        cls.uses_keys = cls.uses_keys and not cls.owns_layer
        can_rotate = cls.takes_rotation and cls.uses_keys
        cls.takes_rotation = takes(cls.forward, "rotate") if cls.owns_layer else can_rotate
        cls.takes_scores = cls.uses_keys and takes(cls.weights, "score")
        if "weights" in vars(cls):  # What its parent said of other weights need not hold of these.
            cls.sees_order = vars(cls).get("sees_order", True)
            cls.gives_shares = vars(cls).get("gives_shares", False)
        cls.skips_matrix = describes_its_code(cls, "without_matrix")

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.config = config
        self._take_options(config.options)
        self.register_buffer("share_done", torch.zeros(()), persistent=False)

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
        """What is done to the weights times the values, (batch, heads, n, size). It may also take
        the layer's input, as `x`."""
        return heads

    def state_size(self, length: int) -> int | None:
        """How many numbers it must keep of so many positions to read the next, if that is known."""
        return None


def takes(method: Callable[..., Any], argument: str) -> bool:
    return argument in inspect.signature(method).parameters


def describes_its_code(kind: type, name: str) -> bool:
    """A subclass with other weights does not inherit a method that was written for its parent's."""
    names = {name, "weights", "forward"}
    return name in vars(next(parent for parent in kind.__mro__ if names & vars(parent).keys()))


def keys_and_values(mixer: Mixer, length: int) -> int:
    """The `state_size` of a mixer that keeps every key and every value."""
    return int(2 * length * mixer.config.hidden)


def one_matrix_a_head(mixer: Mixer, length: int) -> int:
    """The `state_size` of a mixer whose state is (size, size) for each head, at any length."""
    return int(mixer.config.hidden**2 // mixer.config.heads)


class Gate(Tap):
    """Numbers (batch, heads, n) that follow from the layer's input. Its tap has them."""

    def __init__(
        self, config: Any, squash: Callable[[Tensor], Tensor], start: float = 0, each: int = 1
    ) -> None:
        """`each` is how many a head has."""
        super().__init__()
        self.linear, self.squash = WideLinear(config.hidden, each * config.heads), squash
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


class KeyGate(Tap):
    """A forget gate for each dimension of each key. Its tap has g, as (batch, heads, n, size)."""

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.linear, self.n_heads = WideLinear(config.hidden, config.hidden), config.heads
        nn.init.constant_(self.linear.bias, 3)

    def forward(self, x: Tensor) -> Tensor:
        return split_heads(F.logsigmoid(self.linear(x)), self.n_heads)


def split_heads(x: Tensor, heads: int) -> Tensor:
    """From (batch, n, heads × size) to (batch, heads, n, size)."""
    return x.unflatten(-1, (heads, -1)).transpose(1, 2)


def twice_sigmoid(x: Tensor) -> Tensor:
    return 2 * x.sigmoid()


def log_decay(log_keep: Tensor, mask: Tensor) -> Tensor:
    """(batch, heads, n, n): D = g(j+1) + … + g(i), and −∞ where the mask hides the key. Each sum is
    made by itself. A difference of running sums would be wrong after a gate that is shut."""
    stretches = torch.where(mask.tril(-1), log_keep[..., None], 0)  # Column j has each later g.
    return stretches.cumsum(-2).masked_fill(~mask, -torch.inf)


def sum_after(x: Tensor, dim: int) -> Tensor:
    """At each place along that axis, the sum of those that follow it."""
    later = torch.cat([x, torch.zeros_like(x.narrow(dim, 0, 1))], dim).narrow(dim, 1, x.size(dim))
    return later.flip(dim).cumsum(dim).flip(dim)


def faded_products(q: Tensor, k: Tensor, log_keep: Tensor) -> Tensor:
    """(..., n, n): q · k for each key up to the query, with each dimension of k faded by its own
    gates in between. All three are (..., n, size).

    Written out, that takes n × n × size numbers. But from the first half of a row to the second,
    each key fades as far as the middle, and each query takes the fading from there on. That is one
    product of matrices. Each half is then done in the same way.
    """
    if (n := q.size(-2)) == 1:
        return (q * k).sum(-1, keepdim=True)
    halves = [F.pad(x, (0, 0, 0, n % 2)).unflatten(-2, (2, -1)) for x in (q, k, log_keep)]
    (_, late_q), (early_k, _), (early_g, late_g) = (x.unbind(-3) for x in halves)
    across = (late_q * late_g.cumsum(-2).exp()) @ (early_k * sum_after(early_g, -2).exp()).mT
    early, late = faded_products(*halves).unbind(-3)
    rows = [F.pad(early, (0, late.size(-1))), torch.cat([across, late], -1)]
    return torch.cat(rows, -2)[..., :n, :n]


def solve(below: Tensor, other: Tensor, left: bool = True) -> Tensor:
    """(I + L)⁻¹ · other, or else other · (I + L)⁻¹. L is `below` under its diagonal."""
    return torch.linalg.solve_triangular(below, other, upper=False, left=left, unitriangular=True)
