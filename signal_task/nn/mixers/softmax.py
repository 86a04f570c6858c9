"""Mixers that keep their keys. In all but the last, the weights are shares: none is negative, and
a row adds up to at most 1."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from signal_task.errors import UserError
from signal_task.nn.attention import attention_scores, masked, softmax
from signal_task.nn.mixers.base import (
    Gate,
    Mixer,
    Score,
    WideLinear,
    forget_gate,
    keys_and_values,
    log_decay,
    solve,
    split_heads,
    sum_after,
    twice_sigmoid,
)


class Softmax(Mixer):
    """Vaswani et al. (2017): softmax(z). `nn/attention.py` is this mixer, written out in full."""

    name = "softmax"
    sees_order, gives_shares = False, True
    state_size = keys_and_values

    def weights(self, q: Tensor, k: Tensor, x: Tensor, mask: Tensor, score: Score) -> Tensor:
        return softmax(masked(score(q, k), mask), mask)


class Window(Mixer):
    """Beltagy et al. (2020): a softmax over the keys that are less than `window` places away."""

    name, options = "window", {"window": 8}
    gives_shares = True

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        if (window := self.options["window"]) < 1:
            raise UserError(f"option window must be 1 or more, not {window}")

    def weights(self, q: Tensor, k: Tensor, x: Tensor, mask: Tensor, score: Score) -> Tensor:
        reach = self.options["window"] - 1
        return masked(score(q, k), mask.tril(reach).triu(-reach)).softmax(-1)

    def state_size(self, length: int) -> int:
        return keys_and_values(self, min(length, self.options["window"]))


class Sink(Mixer):
    """As in gpt-oss: a softmax with one more score, which is learned and has no value. So a head
    can attend to nothing."""

    name = "sink"
    sees_order, gives_shares = False, True
    state_size = keys_and_values

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.sink = nn.Parameter(torch.zeros(config.heads, 1, 1))

    def weights(self, q: Tensor, k: Tensor, x: Tensor, mask: Tensor, score: Score) -> Tensor:
        scores = masked(score(q, k), mask)
        sink = self.sink.to(scores).expand(*scores.shape[:-1], 1)
        return torch.cat([scores, sink], -1).softmax(-1)[..., :-1]


class Forgetting(Mixer):
    """Lin et al. (2025): softmax(z + D), so each position in between may fade a key."""

    name = "forgetting"
    left_to_right = gives_shares = True

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.log_keep = forget_gate(config)

    def weights(self, q: Tensor, k: Tensor, x: Tensor, mask: Tensor, score: Score) -> Tensor:
        return (score(q, k) + log_decay(self.log_keep(x), mask)).softmax(-1)

    def state_size(self, length: int) -> int:
        return keys_and_values(self, length) + length * self.config.heads  # Each key has its D.


class StickBreaking(Mixer):
    """Tan et al. (2024): from the nearest key back, each takes the share σ(z) of what is left."""

    name, options = "stick_breaking", {"attend_current": False}
    left_to_right = gives_shares = True
    state_size = keys_and_values

    def weights(self, q: Tensor, k: Tensor, x: Tensor, mask: Tensor, score: Score) -> Tensor:
        z, mask = score(q, k), mask if self.options["attend_current"] else mask.tril(-1)
        log_left = sum_after(F.logsigmoid(-z).masked_fill(~mask, 0), -1)  # by the nearer keys
        return (z.sigmoid() * log_left.exp()).masked_fill(~mask, 0)


class Path(Mixer):
    """Yang et al. (2025): on its way from j to i, a key passes H = I − β u uᵀ at each position.
    Each H keeps, erases or reflects one direction, so position is what the tokens make of it."""

    name = "path"
    left_to_right = gives_shares = True
    takes_rotation = False
    state_size = keys_and_values

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.direction = WideLinear(config.hidden, config.hidden)
        self.beta = Gate(config, twice_sigmoid)

    def weights(self, q: Tensor, k: Tensor, x: Tensor, mask: Tensor) -> Tensor:
        u = F.normalize(split_heads(self.direction(x), q.size(1)), dim=-1)
        scaled = self.beta(x)[..., None] * u
        taken_away = solve(scaled @ u.mT, (scaled @ k.mT).tril(-1))
        scores = q @ k.mT - (q @ u.mT).tril() @ taken_away
        return masked(scores / math.sqrt(q.size(-1)), mask).softmax(-1)


class Differential(Mixer):
    """Ye et al. (2024): softmax(z₁) − λ softmax(z₂), from the two halves of q and of k. What both
    halves attend to cancels."""

    name = "differential"
    sees_order = False
    state_size = keys_and_values

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        if config.hidden // config.heads % 2:
            raise UserError(f"mixer {self.name} halves each head: hidden / heads must be even")
        self.start = 0.8 - 0.6 * math.exp(-0.3 * self.layer_index)
        self.subtracted = nn.Parameter(torch.tensor(self.start))  # λ

    def weights(self, q: Tensor, k: Tensor, x: Tensor, mask: Tensor) -> Tensor:
        scores = map(attention_scores, q.chunk(2, -1), k.chunk(2, -1))
        first, second = (masked(z, mask).softmax(-1) for z in scores)
        return first - self.subtracted * second

    def finish(self, heads: Tensor) -> Tensor:
        return (1 - self.start) * F.rms_norm(heads, heads.shape[-1:], eps=1e-5)
