"""Linear attention and its kin. Each equals a recurrence whose state S is one matrix of a fixed
size, which a query reads as Sᵀq. Here they are written as the weights that this comes to."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from signal_task.errors import UserError
from signal_task.nn.attention import causal_mask
from signal_task.nn.mixers.base import (
    Gate,
    KeyGate,
    Mixer,
    faded_products,
    forget_gate,
    log_decay,
    one_matrix_a_head,
    solve,
    split_heads,
    twice_sigmoid,
)
from signal_task.nn.precision import in_float32


class Linear(Mixer):
    """Katharopoulos et al. (2020): φ(q)·φ(k) over its row's sum, where φ = elu + 1."""

    name = "linear"
    sees_order, gives_shares, takes_rotation = False, True, False  # φ would undo a rotation

    def weights(self, q: Tensor, k: Tensor, x: Tensor, mask: Tensor) -> Tensor:
        matches = (F.elu(q) + 1) @ (F.elu(k) + 1).mT * mask
        return matches / matches.sum(-1, keepdim=True).clamp(min=1e-20)

    def state_size(self, length: int) -> int:
        return one_matrix_a_head(self, length) + self.config.hidden  # It also sums the keys.


class Unbounded(Mixer):
    """Nothing limits the sum of a row, so each head's output is scaled to an RMS of 1."""

    left_to_right = True

    def features(self, x: Tensor) -> Tensor:
        return F.silu(x)  # As in DeltaNet and Mamba-2. Without it, recall is learned far later.

    def finish(self, heads: Tensor) -> Tensor:
        return F.rms_norm(heads, heads.shape[-1:], eps=1e-5)


class Decay(Unbounded):
    """The core of Mamba-2 (Dao and Gu 2024): S ← exp(g) S + k vᵀ, which gives z · exp(D)."""

    name = "decay"
    state_size = one_matrix_a_head

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.log_keep = forget_gate(config)

    def weights(self, q: Tensor, k: Tensor, x: Tensor, mask: Tensor) -> Tensor:
        return q / math.sqrt(q.size(-1)) @ k.mT * log_decay(self.log_keep(x), mask).exp()


class Gla(Unbounded):
    """Gated linear attention (Yang et al. 2024): S ← diag(exp g) S + k vᵀ. It is `decay` with a
    gate for each dimension of the key."""

    name = "gla"
    state_size = one_matrix_a_head

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.log_keep = KeyGate(config)

    def weights(self, q: Tensor, k: Tensor, x: Tensor, mask: Tensor) -> Tensor:
        return faded_products(q / math.sqrt(q.size(-1)), k, self.log_keep(x))


class Delta(Unbounded):
    """DeltaNet (Schlag et al. 2021): S ← S + β k (v − Sᵀk)ᵀ, with q and k of length 1. A step
    moves what the state holds for k towards v, by the share β."""

    name = "delta"
    state_size = one_matrix_a_head
    squash: Any = staticmethod(torch.sigmoid)

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.beta = Gate(config, self.squash)

    def kept(self, x: Tensor, mask: Tensor) -> Tensor:
        """The share of what j wrote that is left at i, apart from being overwritten."""
        return mask

    def weights(self, q: Tensor, k: Tensor, x: Tensor, mask: Tensor) -> Tensor:
        q, k = F.normalize(q, dim=-1), F.normalize(k, dim=-1)
        beta, kept = self.beta(x)[..., None], self.kept(x, mask)
        return solve(beta * k @ k.mT * kept, q @ k.mT * kept, left=False) * beta.mT


class DeltaNegative(Delta):
    """Grazzi et al. (2024): β goes up to 2, where a step reflects the state, and so can flip it."""

    name = "delta_negative"
    squash = staticmethod(twice_sigmoid)


class GatedDelta(Delta):
    """Yang et al. (2024): before each step, the state is multiplied by exp(g)."""

    name = "gated_delta"

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.log_keep = forget_gate(config)

    def kept(self, x: Tensor, mask: Tensor) -> Tensor:
        return log_decay(self.log_keep(x), mask).exp()


class Kda(Delta):
    """Kimi Delta Attention (Kimi Team 2025): `gated_delta` with the gates of `gla`."""

    name = "kda"
    state_size = one_matrix_a_head

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.log_keep = KeyGate(config)

    def weights(self, q: Tensor, k: Tensor, x: Tensor, mask: Tensor) -> Tensor:
        q, k, beta = F.normalize(q, dim=-1), F.normalize(k, dim=-1), self.beta(x)[..., None]
        reads, overlaps = faded_products(torch.stack([q, k]), k, self.log_keep(x))
        return solve(beta * overlaps, reads, left=False) * beta.mT


class DeltaProduct(Unbounded):
    """Siems et al. (2025): each token takes several steps of `delta_negative`, each with its own k,
    v and β, and its query reads after the last. Two reflections make a rotation."""

    name, options = "delta_product", {"householders": 2}  # steps for each token
    state_size = one_matrix_a_head

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        if not 1 <= (r := self.options["householders"]) <= 16:
            raise UserError(f"option householders must be from 1 to 16, not {r}")
        hidden = config.hidden
        self.query, self.output = nn.Linear(hidden, hidden, bias=False), nn.Linear(hidden, hidden)
        self.key, self.value = (nn.Linear(hidden, r * hidden, bias=False) for _ in range(2))
        self.beta = Gate(config, twice_sigmoid, each=r)  # (batch, heads × r, n)

    def forward(self, x: Tensor, report: Callable[[Tensor], Tensor]) -> Tensor:
        """It reports a matrix for each head and step, as each step has values of its own."""
        heads, r, n = self.config.heads, self.options["householders"], x.size(1)
        with in_float32(x, self.query(x), self.key(x), self.value(x)) as (wide_x, q, k, v):
            q = F.normalize(self.features(split_heads(q, heads)), dim=-1)
            k = split_heads(k, heads).unflatten(-1, (r, -1)).flatten(2, 3)  # r × n keys, in turn
            k = F.normalize(self.features(k), dim=-1)
            beta = self.beta(wide_x).unflatten(1, (heads, r)).mT.flatten(2)[..., None]
            reads = q @ k.mT * causal_mask(n, x.device).repeat_interleave(r, 1)
            weights = solve(beta * k @ k.mT, reads, left=False) * beta.mT  # (…, n, r × n)
            weights = report(weights.unflatten(-1, (n, r)).movedim(-1, 2).flatten(1, 2))
            mixed = (weights @ split_heads(v, heads * r)).unflatten(1, (heads, r)).sum(2)
        return self.output(self.finish(mixed).transpose(1, 2).flatten(2).to(x.dtype))
