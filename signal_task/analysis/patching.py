"""Activation patching: change the signal, put one site back, and see if the answer comes back."""

from dataclasses import dataclass

import torch
from torch import Tensor

from signal_task.nn.model import Transformer
from signal_task.nn.taps import patch, record, tap_names

SINGLE_STEPS = 16  # later steps are studied only as part of "all the others"


@dataclass(frozen=True)
class Patching:
    pairs: int  # inputs whose answer changed with the signal; the shares are of these
    sites: list[str]
    by_step: list[list[float]]  # [site][step]: share of pairs in which the first answer returns
    signal: list[float]  # [site]: the same for all signal steps together
    other_steps: list[float]  # [site]: and for all the other steps together


def residual_sites(model: Transformer) -> list[str]:
    """The encoder's stream before the first layer and after each."""
    ends = (".embeddings", ".residual")
    return [
        name for name in tap_names(model) if name.startswith("encoder.") and name.endswith(ends)
    ]


@torch.no_grad()
def patch_by_step(
    model: Transformer, clean: Tensor, changed: Tensor, signals: int
) -> Patching | None:
    """None if the change never alters the model's answer, which leaves nothing to restore."""
    differs = (model(clean).argmax(-1) != model(changed).argmax(-1)).any(1)
    if not differs.any():
        return None
    clean, changed, sites = clean[differs], changed[differs], residual_sites(model)
    logits, values = record(model, clean, sites)

    def restored(site: str, steps: slice) -> float:
        def put_back(value: Tensor) -> Tensor:
            value[:, steps] = values[site][:, steps]
            return value

        with patch(model, {site: put_back}):
            return (model(changed).argmax(-1) == logits.argmax(-1)).all(1).double().mean().item()

    singles = [slice(step, step + 1) for step in range(min(clean.size(1), SINGLE_STEPS))]
    return Patching(
        pairs=len(clean),
        sites=sites,
        by_step=[[restored(site, step) for step in singles] for site in sites],
        signal=[restored(site, slice(signals)) for site in sites],
        other_steps=[restored(site, slice(signals, None)) for site in sites],
    )
