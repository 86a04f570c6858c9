"""Activation patching: change the signal, put one site back, and see if the answer comes back."""

from functools import partial
from itertools import product

import torch
from torch import Tensor

from signal_task.analysis.batching import answers, batches, device_of
from signal_task.memory import PROBED_POSITIONS
from signal_task.nn.model import Transformer
from signal_task.nn.taps import patch, record, tap_names
from signal_task.results import Patching, Progress, silent


def residual_sites(model: Transformer) -> list[str]:
    """The encoder's stream before the first layer and after each."""
    ends = (".embeddings", ".residual")
    return [
        name for name in tap_names(model) if name.startswith("encoder.") and name.endswith(ends)
    ]


@torch.no_grad()
def patch_by_position(
    model: Transformer, clean: Tensor, changed: Tensor, signals: int, progress: Progress = silent
) -> Patching | None:
    """None if the change never alters the model's answer, which leaves nothing to restore."""
    differs = (answers(model, clean) != answers(model, changed)).any(1)
    if not (pairs := int(differs.sum())):
        return None
    sites, done, device = residual_sites(model), 0, device_of(model)
    # Later positions are studied only as part of "all the others".
    singles = [slice(i, i + 1) for i in range(min(clean.size(1), PROBED_POSITIONS))]
    places = [*singles, slice(signals), slice(signals, None)]
    returned = torch.zeros(len(sites), len(places), dtype=torch.float64)
    for before, after in batches(model, clean[differs], changed[differs]):
        logits, values = record(model, before.to(device), sites)
        for (i, site), (j, place) in product(enumerate(sites), enumerate(places)):
            with patch(model, {site: partial(_put_back, values[site], place)}):
                returned[i, j] += int(
                    (model(after.to(device)).argmax(-1) == logits.argmax(-1)).all(1).sum()
                )
            progress("patching", done / pairs)
        done += len(before)
    shares = returned / pairs
    return Patching(pairs, sites, shares[:, :-2].tolist(), *shares[:, -2:].T.tolist())


def _put_back(original: Tensor, place: slice, value: Tensor) -> None:
    value[:, place] = original[:, place]
