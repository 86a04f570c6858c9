"""Where the decoder looks: at the signal, at the letters that match it, or at the others."""

import torch
from torch import Tensor

from signal_task.analysis.batching import batches, read_taps
from signal_task.nn.model import Transformer
from signal_task.results.explanations import Focus

TAP = "decoder.attention.weights"


def decoder_focus(model: Transformer, tokens: Tensor, signals: int) -> Focus:
    """Measures the attention of the first output, which answers for position 0, with the heads
    averaged."""
    rows = [read_taps(model, x, [TAP])[TAP].mean(1)[:, 0] for (x,) in batches(model, tokens)]
    weights = torch.cat(rows)  # (inputs, positions)
    position = torch.arange(tokens.size(1)).expand_as(tokens)
    matching = (tokens == tokens[:, :1]) & (position >= signals)
    groups = {"signal": position == 0, "matching": matching, "others": (position > 0) & ~matching}
    # NaN where an input lacks one of the two kinds, which leaves it out of the comparison.
    match, other = ((weights * groups[k]).sum(1) / groups[k].sum(1) for k in ("matching", "others"))
    comparable = (match + other).isfinite().sum().clamp(min=1)
    total = weights.sum().clamp(min=1e-30)  # gates, unlike a softmax, need not add up to 1
    return Focus(
        share={name: ((weights * mask).sum() / total).item() for name, mask in groups.items()},
        uniform={name: mask.sum().item() / mask.numel() for name, mask in groups.items()},
        favours_matching=((match > 1.001 * other).sum() / comparable).item(),
    )
