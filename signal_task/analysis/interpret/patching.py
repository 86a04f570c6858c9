"""Activation patching: change the signal, put one site back, and see if the answer comes back."""

from functools import partial
from itertools import product

import torch
from torch import Tensor

from signal_task.analysis.batching import answers, batches, read_taps
from signal_task.labels import IGNORED, missed
from signal_task.nn.model import Transformer
from signal_task.nn.taps import patch, tap_names
from signal_task.results.explanations import Patching
from signal_task.shares import Progress, silent

PROBED_POSITIONS = 16


def residual_sites(model: Transformer) -> list[str]:
    """The encoder's stream before the first layer and after each."""
    ends = (".embeddings", ".residual")
    return [
        name for name in tap_names(model) if name.startswith("encoder.") and name.endswith(ends)
    ]


@torch.no_grad()
def patch_by_position(
    model: Transformer,
    clean: Tensor,
    changed: Tensor,
    signals: int,
    progress: Progress = silent,
    counted: Tensor | None = None,
) -> Patching | None:
    """None if the change never alters the model's answer, which leaves nothing to restore.
    `counted` marks the outputs that are scored."""
    said = answers(model, clean)
    said = said if counted is None else said.masked_fill(~counted, IGNORED)
    differs = missed(answers(model, changed), said)
    if not (pairs := int(differs.sum())):
        return None
    sites, done = residual_sites(model), 0
    # Later positions are studied only as part of "all the others".
    singles = [slice(i, i + 1) for i in range(min(clean.size(1), PROBED_POSITIONS))]
    places = [*singles, slice(signals), slice(signals, None)]
    returned = torch.zeros(len(sites), len(places), dtype=torch.float64)
    for before, after, first in batches(model, clean[differs], changed[differs], said[differs]):
        values = read_taps(model, before, sites)
        for (i, site), (j, place) in product(enumerate(sites), enumerate(places)):
            with patch(model, {site: partial(put_back, values[site], (place,))}):
                returned[i, j] += (~missed(answers(model, after), first)).sum()
            progress("patching", done / pairs)
        done += len(before)
    shares = returned / pairs
    return Patching(pairs, sites, shares[:, :-2].tolist(), *shares[:, -2:].T.tolist())


def put_back(original: Tensor, place: tuple[slice | int, ...], value: Tensor) -> None:
    """`place` indexes the axes after the batch."""
    where = slice(None), *place
    value[where] = original[where].to(value)
