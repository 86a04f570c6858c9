"""One layer's equations in numbers of 400 digits, whose exponents have no limit."""

import mpmath
import numpy as np
import torch

mpmath.mp.dps = 400
exp, log = np.vectorize(mpmath.exp), np.vectorize(mpmath.log)


def exact(tensor):
    return np.vectorize(mpmath.mpf, otypes=[object])(np.array(tensor.tolist(), float))


def apply(part, x):
    if isinstance(part, torch.nn.Linear):
        return x @ exact(part.weight).T + (0 if part.bias is None else exact(part.bias))
    if isinstance(part, torch.nn.LayerNorm):
        x = x - x.sum(-1, keepdims=True) / x.shape[-1]
        spread = ((x * x).sum(-1, keepdims=True) / x.shape[-1] + part.eps) ** 0.5
        return x / spread * exact(part.weight) + exact(part.bias)
    if isinstance(part, torch.nn.GELU):
        return np.vectorize(lambda v: v * mpmath.ncdf(max(-99, min(99, v))))(x)
    return np.maximum(x, 0) if isinstance(part, torch.nn.ReLU) else x


def encoded(encoder, x, query, adjust):
    """The encoder's output at one of the vectors `x`. `adjust` changes the scores (heads, keys)."""
    (layer,) = encoder.layers
    attention, y = layer.attention, apply(layer.before_attention, x)
    q, k, v = (
        apply(part, y).reshape(len(x), attention.n_heads, -1)
        for part in (attention.query, attention.key, attention.value)
    )
    scores = adjust((k * q[query]).sum(-1).T / mpmath.sqrt(k.shape[-1]))
    weights = exp(np.maximum(scores - scores.max(1, keepdims=True), -5000))
    heads = ((weights / weights.sum(1, keepdims=True)).T[..., None] * v).sum(0).ravel()
    x = apply(layer.attention_norm, x[query] + apply(attention.final_fc_layer, heads))
    inner = apply(layer.activation, apply(layer.widen, apply(layer.before_feed_forward, x)))
    x = apply(layer.feed_forward_norm, x + apply(layer.narrow, inner))
    return apply(encoder.last_norm, x)


def stretch(model, rng):
    """Some weights become tiny or huge, as far as float32 goes."""
    for weight in model.requires_grad_(False).parameters():
        if rng.random() < 0.4:
            shape = weight.shape if rng.random() < 0.3 else ()
            weight *= torch.tensor(
                10 ** rng.uniform(-36, 36 if rng.random() < 0.1 else 2, shape)
            ).float()
