"""Scaled dot-product attention, plain and multi-head. In a mask, True means *may attend*."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from signal_task.nn.positions import Positions
from signal_task.nn.taps import Tap

# On fewer keys than this, the written-out form is the faster on a CPU, and its memory is no matter.
FUSED_FROM = 32


def attention_weights(
    query: Tensor,  # (..., q_len, size)
    key: Tensor,  # (..., k_len, size)
    mask: Tensor | None = None,
    scale: bool = True,
    bias: Tensor | None = None,
) -> Tensor:
    """softmax(q kᵀ / √size + bias): how much each query takes from each key."""
    scores = query @ key.mT  # (..., q_len, k_len)
    if scale:
        scores = scores / math.sqrt(query.size(-1))
    if bias is not None:
        scores = scores + bias
    if mask is None:
        return scores.softmax(-1)
    # The type's own minimum cannot overflow in float16, and unlike -inf it gives no NaN in a
    # fully masked row. The second fill turns such a row into zeros.
    scores = scores.masked_fill(~mask, torch.finfo(scores.dtype).min)
    return scores.softmax(-1).masked_fill(~mask, 0)


def attend(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None, scale: bool = True
) -> tuple[Tensor, Tensor]:
    """A weighted average of the values for each query, and the weights."""
    weights = attention_weights(query, key, mask, scale)
    return weights @ value, weights


def causal_mask(steps: int, device: torch.device | str | None = None) -> Tensor:
    """(steps, steps): each step may attend to itself and to the steps before it."""
    return torch.ones(steps, steps, dtype=torch.bool, device=device).tril()


class Attention(nn.Module):
    """The tutorial's attention: one head, no projections, no parameters."""

    def __init__(self, n_heads: int = 1, *, log_length: bool = False) -> None:
        super().__init__()
        self.n_heads = n_heads
        self.log_length = log_length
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
        positions: Positions | None = None,
    ) -> Tensor | tuple[Tensor, Tensor]:
        short, watched = key.size(1) < FUSED_FROM, return_attention or self.weights.watched
        if short and not watched and mask is None and self._is_bare(positions):
            return _bare(query, key, value)

        q, k, v = self.to_heads(query, key, value)  # (batch, heads, length, head_size)
        mask = _for_all_heads(mask)
        bias = None
        if positions is not None:
            q, k, bias = positions.rotate(q), positions.rotate(k), positions.bias(q)
        if self.log_length:
            # Rivals for a query's attention grow with the length. Sharper scores make up for it.
            q = q * math.log(k.size(-2))

        if not (short or watched):
            return self.from_heads(self.heads(_fused(q, k, v, mask, bias)))
        weights = self.weights(attention_weights(q, k, mask, bias=bias))
        output = self.from_heads(self.heads(weights @ v))
        return (output, weights) if return_attention else output

    def to_heads(self, query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, ...]:
        return query.unsqueeze(1), key.unsqueeze(1), value.unsqueeze(1)

    def from_heads(self, heads: Tensor) -> Tensor:
        return heads.squeeze(1)

    def _is_bare(self, positions: Positions | None) -> bool:
        changes_scores = self.log_length or (positions is not None and positions.changes_scores)
        return type(self) is Attention and not (changes_scores or self.heads.watched)


class MultiHeadAttention(Attention):
    """Attention with learned projections, in `n_heads` independent slices of the embedding."""

    def __init__(
        self, embedding_dim: int = 512, n_heads: int = 8, *, log_length: bool = False
    ) -> None:
        if n_heads < 1 or embedding_dim % n_heads:
            raise ValueError(f"n_heads ({n_heads}) must divide embedding_dim ({embedding_dim})")
        super().__init__(n_heads, log_length=log_length)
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


def _for_all_heads(mask: Tensor | None) -> Tensor | None:
    """A boolean mask that broadcasts over (batch, heads, q_len, k_len)."""
    if mask is None:
        return None
    if mask.dim() not in (2, 3, 4):
        raise ValueError(f"a mask has 2, 3 or 4 dimensions, not {mask.dim()}")
    if mask.dtype != torch.bool and not ((mask == 0) | (mask == 1)).all():
        raise ValueError("a mask holds True (may attend) and False, not scores to add")
    return (mask.unsqueeze(1) if mask.dim() == 3 else mask).bool()


def _bare(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """`attention_weights(q, k) @ v` to the bit, on (batch, length, hidden). With no head axis,
    autograd has no reshapes to undo, which saves a tenth of the default model's step."""
    return (q.bmm(k.mT) / math.sqrt(q.size(-1))).softmax(-1).bmm(v)


def _fused(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, bias: Tensor | None) -> Tensor:
    """`attention_weights(...) @ v` in one kernel, which stores no (q_len, k_len) matrix."""
    if bias is not None:
        mask = bias if mask is None else bias.masked_fill(~mask, -math.inf)
    return F.scaled_dot_product_attention(q, k, v, attn_mask=mask)
