"""Scaled dot-product attention, plain and multi-head. In a mask, True means *may attend*."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from signal_task.nn.placing import Placed
from signal_task.nn.positions import Positions
from signal_task.nn.precision import no_autocast, wide
from signal_task.nn.shapes import check_inputs, checked_mask
from signal_task.nn.taps import Tap

# On fewer keys than this, the written-out form is the faster on a CPU, and its memory is no matter.
FUSED_FROM = 32


def attention_scores(query: Tensor, key: Tensor, scale: bool = True) -> Tensor:
    """q kᵀ / √size: how well each query (..., q_len, size) matches each key (..., k_len, size)."""
    scores = query @ key.mT  # (..., q_len, k_len)
    return scores / math.sqrt(query.size(-1)) if scale else scores


def masked_softmax(scores: Tensor, mask: Tensor | None) -> Tensor:
    if mask is None:
        return scores.softmax(-1)
    # Unlike -inf, the type's own minimum gives no NaN in a fully masked row. The second fill
    # turns such a row into zeros.
    scores = scores.masked_fill(~mask, torch.finfo(scores.dtype).min)
    return scores.softmax(-1).masked_fill(~mask, 0)


def attention_weights(
    query: Tensor,  # (..., q_len, size)
    key: Tensor,  # (..., k_len, size)
    mask: Tensor | None = None,
    scale: bool = True,
    bias: Tensor | None = None,
) -> Tensor:
    """softmax(q kᵀ / √size + bias): how much each query takes from each key."""
    check_inputs(query, key, key)
    with no_autocast(query):
        scores = attention_scores(wide(query), wide(key), scale)
    mask = checked_mask(mask, scores.shape)
    return masked_softmax(scores if bias is None else scores + bias, mask).to(query.dtype)


def attend(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None, scale: bool = True
) -> tuple[Tensor, Tensor]:
    """A weighted average of the values for each query, and the weights."""
    check_inputs(query, key, value)
    weights = attention_weights(query, key, mask, scale)
    return weights @ value, weights


def causal_mask(steps: int, device: torch.device | str | None = None) -> Tensor:
    """(steps, steps): each position may attend to itself and to those before it."""
    return torch.ones(steps, steps, dtype=torch.bool, device=device).tril()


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
        check_inputs(query, key, value, rank=3, width=self.embedding_dim)
        mask = checked_mask(mask, (query.size(0), self.n_heads, query.size(1), key.size(1)))
        place = Placed.of(positions, key)
        q, k, v = map(wide, self.to_heads(query, key, value))  # (batch, heads, length, head_size)

        with no_autocast(q):
            q, k, v = self.queries(place.rotate(q)), self.keys(place.rotate(k)), self.values(v)
            if self.log_length:
                # Rivals for attention grow with the length. Sharper scores make up for it.
                q = q * math.log(k.size(-2))
            if k.size(-2) >= FUSED_FROM and not (return_attention or self._needs_maps(place)):
                heads = _fused(q, k, v, mask, place.bias(q))
            else:
                scores = self.scores(place.scores(attention_scores(q, k), q))
                weights = self.weights(masked_softmax(scores, mask))
                heads = weights @ v

        output = self.from_heads(self.heads(heads.to(query.dtype)))
        return (output, weights.to(query.dtype)) if return_attention else output

    def _needs_maps(self, place: Placed) -> bool:
        return self.scores.watched or self.weights.watched or place.reads_scores

    def to_heads(self, query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, ...]:
        return query.unsqueeze(1), key.unsqueeze(1), value.unsqueeze(1)

    def from_heads(self, heads: Tensor) -> Tensor:
        return heads.squeeze(1)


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
        # The head axis must move back first. A bare reshape has the right shape but mixes steps.
        return self.final_fc_layer(heads.transpose(1, 2).flatten(2))


def _fused(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, bias: Tensor | None) -> Tensor:
    """The same result from one kernel, which stores no (q_len, k_len) matrix."""
    if bias is not None:
        mask = bias if mask is None else bias.masked_fill(~mask, -math.inf)
    return F.scaled_dot_product_attention(q, k, v, attn_mask=mask)
