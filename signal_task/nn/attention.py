"""Scaled dot-product attention, plain and multi-head. In a mask, True means *may attend*."""

import math

import torch
from torch import Tensor, nn

from signal_task.nn.fused import fused_attention, kernel_serves
from signal_task.nn.positions import Placed, Positions
from signal_task.nn.precision import in_float32
from signal_task.nn.shapes import checked_call
from signal_task.nn.taps import Tap

# On fewer keys than this, the written-out form is the faster on a CPU, and its memory is no matter.
FUSED_FROM = 32


def attend(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None, scale: bool = True
) -> tuple[Tensor, Tensor]:
    """softmax(q kᵀ / √size) v: a weighted average of the values for each query, and the weights."""
    mask = checked_call(query, key, value, mask)
    with in_float32(query, key, value) as (q, k, v):
        scores = attention_scores(q, k, scale)  # (..., q_len, k_len)
        weights = softmax(masked(scores, mask), mask)
        mixed = weights @ v  # (..., q_len, size)
    return mixed.to(query.dtype), weights.to(query.dtype)


def attention_scores(query: Tensor, key: Tensor, scale: bool = True) -> Tensor:
    """How well each query matches each key."""
    scores = query @ key.mT
    return scores / math.sqrt(query.size(-1)) if scale else scores


def masked(scores: Tensor, mask: Tensor | None) -> Tensor:
    """Hidden keys get the lowest score there is. Unlike -inf, it gives no NaN if all are hidden."""
    return scores if mask is None else scores.masked_fill(~mask, torch.finfo(scores.dtype).min)


def softmax(scores: Tensor, mask: Tensor | None) -> Tensor:
    """Each row becomes shares that add up to 1, or all zeros if the mask hides every key."""
    weights = scores.softmax(-1)
    return weights if mask is None else weights.masked_fill(~mask, 0)


class Attention(nn.Module):
    """The tutorial's attention: one head, no projections, no parameters."""

    embedding_dim: int | None = None  # any width will do

    def __init__(self, n_heads: int = 1, *, log_length: bool = False) -> None:
        super().__init__()
        self.n_heads = n_heads
        self.log_length = log_length
        self.queries, self.keys, self.values = Tap(), Tap(), Tap()  # (batch, heads, length, size)
        self.scores = Tap()  # (batch, heads, q_len, k_len), before the mask
        self.weights = Tap()  # (batch, heads, q_len, k_len)
        self.heads = Tap()  # (batch, heads, q_len, head_size)

    def forward(
        self,
        query: Tensor,  # (batch, q_len, hidden)
        key: Tensor,  # (batch, k_len, hidden)
        value: Tensor,  # (batch, k_len, hidden)
        mask: Tensor | None = None,  # (q_len, k_len), (batch, q_len, k_len) or 4-D
        return_attention: bool = False,
        *,
        positions: Positions | Placed | None = None,
    ) -> Tensor | tuple[Tensor, Tensor]:
        place = Placed.of(positions, key)
        if not place.checked:  # A model checks its input once, and not in every layer.
            mask = checked_call(query, key, value, mask, self.n_heads, self.embedding_dim)

        with in_float32(*self.to_heads(query, key, value)) as (q, k, v):
            q = self.queries(place.aids.queries(place.rotate(q)))
            k, v = self.keys(place.rotate(k)), self.values(v)
            if self.log_length:  # rivals for attention grow with the length, so sharpen the scores
                q = q * math.log(k.size(-2))
            if return_attention or not self._may_fuse(k, place):
                scores = q @ k.mT / math.sqrt(q.size(-1))  # (batch, heads, q_len, k_len)
                scores = self.scores(place.scores(scores, q))
                scores = masked(scores, mask)
                weights = self.weights(softmax(scores, mask))
                heads = weights @ v  # (batch, heads, q_len, head_size)
            else:
                heads = fused_attention(q, k, v, mask, place.bias(q))

        heads = self.heads(place.aids.heads(heads.to(query.dtype)))
        output = self.from_heads(heads)  # (batch, q_len, hidden)
        return (output, weights.to(query.dtype)) if return_attention else output

    def to_heads(self, query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, ...]:
        return query.unsqueeze(1), key.unsqueeze(1), value.unsqueeze(1)

    def from_heads(self, heads: Tensor) -> Tensor:
        return heads.squeeze(1)

    def _may_fuse(self, keys: Tensor, place: Placed) -> bool:
        """One kernel can do the same work on a long input, if nobody needs the scores."""
        needed = self.scores.watched or self.weights.watched or place.reads_scores
        return not needed and kernel_serves(keys.size(-2), FUSED_FROM)


class MultiHeadAttention(Attention):
    """Attention with learned projections, in `n_heads` independent slices of the embedding."""

    def __init__(
        self, embedding_dim: int = 512, n_heads: int = 8, *, log_length: bool = False
    ) -> None:
        if n_heads < 1 or embedding_dim % n_heads:
            raise ValueError(f"n_heads ({n_heads}) must divide embedding_dim ({embedding_dim})")
        super().__init__(n_heads, log_length=log_length)
        self.embedding_dim = embedding_dim
        self.query = nn.Linear(embedding_dim, embedding_dim, bias=False)
        self.key = nn.Linear(embedding_dim, embedding_dim, bias=False)
        self.value = nn.Linear(embedding_dim, embedding_dim, bias=False)
        self.final_fc_layer = nn.Linear(embedding_dim, embedding_dim)

    def to_heads(self, query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, ...]:
        projected = self.query(query), self.key(key), self.value(value)
        return tuple(x.unflatten(-1, (self.n_heads, -1)).transpose(1, 2) for x in projected)

    def from_heads(self, heads: Tensor) -> Tensor:
        # The head axis must move back first: a bare reshape would mix the positions.
        return self.final_fc_layer(heads.transpose(1, 2).flatten(2))


def causal_mask(steps: int, device: torch.device | str | None = None) -> Tensor:
    """A square in which each position may attend to itself and to those before it."""
    return torch.ones(steps, steps, dtype=torch.bool, device=device).tril()
