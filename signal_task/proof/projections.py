"""What attention makes of each token by itself, and how far float64 may have erred in that."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from signal_task.nn.attention import MultiHeadAttention, attention_scores
from signal_task.proof.ranges import SLACK, Range


@dataclass(frozen=True)
class Projections:
    scores: Tensor  # (heads, query, key), before any bias
    score_errors: Tensor  # the same shape
    updates: Tensor  # (heads, tokens, hidden): what a head adds if it attends to that token alone
    update_error: Tensor  # (hidden,): for any mix of tokens, and all heads together


def project(layer: Any, x: Tensor) -> Projections:
    """For the tokens' vectors `x` (tokens, hidden). Large terms may cancel to a small result, so
    an error is reckoned from the terms, by ranges, and never from the result."""
    attention, y = layer.attention, layer.before_attention(Range.at(x))
    parts, mix_heads = [y, y, y], lambda heads: heads
    if isinstance(attention, MultiHeadAttention):
        parts = [attention.query(y), attention.key(y), attention.value(y)]
        mix_heads = attention.final_fc_layer

    def by_head(values: Tensor) -> Tensor:
        return values.unflatten(1, (attention.n_heads, -1)).transpose(0, 1)

    q, k = (by_head(part.centre) for part in parts[:2])
    q_error, k_error = (by_head(part.reach) for part in parts[:2])
    score_errors = q_error @ (k.abs() + k_error).mT + q.abs() @ k_error.mT

    # Each head gets an equal part of the output's bias, as every head's weights add up to 1.
    bias = mix_heads(torch.zeros_like(x[:1]))
    alone = torch.eye(attention.n_heads).to(x).repeat_interleave(q.size(-1), 1)
    updates = [mix_heads(parts[2].scaled(one, torch.zeros_like(one))) for one in alone]
    centres = torch.stack([update.centre for update in updates]) - bias + bias / len(updates)
    errors = torch.stack([update.reach.amax(0) for update in updates]).sum(0)
    return Projections(
        attention_scores(q, k),
        score_errors / math.sqrt(q.size(-1)),
        centres,
        errors + SLACK * (bias[0].abs() + centres.abs().sum((0, 1))),
    )
