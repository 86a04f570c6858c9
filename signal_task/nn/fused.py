"""Attention in one kernel, which stores no (q_len, k_len) matrix. It is only a faster way.

The kernel has a first derivative and no other. This file keeps that from showing, so that torch's
tools treat long inputs as they treat short ones.
"""

import math
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel


def kernel_serves(keys: int, fewest: int) -> bool:
    """Whether there are so many keys, and none of torch's tools needs what the kernel lacks."""
    if torch.compiler.is_exporting():  # One graph must serve every length that it may be given.
        from torch.fx.experimental.symbolic_shapes import statically_known_true  # slow to import

        return statically_known_true(keys >= fewest)
    transformed = torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0
    return keys >= fewest and not transformed


def fused_attention(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, bias: Tensor | None
) -> Tensor:
    if bias is not None:
        mask = bias if mask is None else bias.masked_fill(~mask, -math.inf)
    heads = F.scaled_dot_product_attention(q, k, v, attn_mask=mask)
    if not heads.requires_grad or torch.compiler.is_compiling() or torch.jit.is_tracing():
        return heads
    return _TwiceDifferentiable.apply(heads, q, k, v, mask)


class _TwiceDifferentiable(torch.autograd.Function):
    """Passes the kernel's result on. Under `create_graph=True` the gradient goes round the kernel,
    through ordinary operations that can be differentiated again."""

    @staticmethod
    def forward(ctx: Any, heads: Tensor, *inputs: Tensor | None) -> Tensor:
        ctx.save_for_backward(*inputs)
        return heads.detach()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        if not torch.is_grad_enabled():
            return gradient, None, None, None, None
        # Each input gets a view of its own, as q, k and v may be one tensor.
        inputs: list[Any] = [x if x is None else x.view_as(x) for x in ctx.saved_tensors]
        with sdpa_kernel(SDPBackend.MATH):
            heads = F.scaled_dot_product_attention(*inputs)
        needed = ctx.needs_input_grad[1:]
        wanted = [x for x, need in zip(inputs, needed, strict=True) if need]
        found = iter(torch.autograd.grad(heads, wanted, gradient, create_graph=True))
        return None, *(next(found) if need else None for need in needed)
