"""Linear attention and its kin. Each equals a recurrence whose state S is one matrix of a fixed
size, which a query reads as Sᵀq. Here they are written as the weights that this comes to."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from signal_task.nn.mixers.base import Gate, Mixer, forget_gate, log_decay, solve, twice_sigmoid


class Linear(Mixer):
    """Katharopoulos et al. (2020): φ(q)·φ(k) over its row's sum, where φ = elu + 1."""

    name = "linear"
    sees_order, gives_shares, takes_rotation = False, True, False  # φ would undo a rotation

    def weights(self, q: Tensor, k: Tensor, x: Tensor, mask: Tensor) -> Tensor:
        matches = (F.elu(q) + 1) @ (F.elu(k) + 1).mT * mask
        return matches / matches.sum(-1, keepdim=True).clamp(min=1e-20)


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

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.log_keep = forget_gate(config)

    def weights(self, q: Tensor, k: Tensor, x: Tensor, mask: Tensor) -> Tensor:
        return q / math.sqrt(q.size(-1)) @ k.mT * log_decay(self.log_keep(x), mask).exp()


class Delta(Unbounded):
    """DeltaNet (Schlag et al. 2021): S ← S + β k (v − Sᵀk)ᵀ, with q and k of length 1. A step
    moves what the state holds for k towards v, by the share β."""

    name = "delta"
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
