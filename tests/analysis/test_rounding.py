"""Bounds hold in exact arithmetic, however large or small the numbers are."""

import math

import mpmath
import numpy as np
import pytest
import torch
from exact import apply, encoded, exact, log, stretch
from helpers import untrained

from signal_task.proof.counting.bags import BagModel
from signal_task.proof.counting.gates import GateBounds
from signal_task.proof.ranges import Range

LAYERS = [{}, {"norm": "pre", "activation": "gelu"}, {"norm": "none"}]


def holds(low, values, high):
    """A bound that is NaN claims nothing."""
    low, high = low.nan_to_num(-math.inf), high.nan_to_num(math.inf)
    return ((exact(low) <= values) & (values <= exact(high))).all()


@pytest.mark.parametrize("part", [torch.nn.LayerNorm(3), torch.nn.ReLU(), torch.nn.GELU()], ids=str)
@torch.no_grad()
def test_each_step_holds_at_every_magnitude(part):
    rng, part = np.random.default_rng(0), part.double()
    for power in range(-320, 150, 7):
        centre, move = torch.tensor(rng.normal(size=(2, 1, 3)) * 10.0**power)
        move *= 10 ** rng.uniform(-3, 0)
        low, high = part(Range(centre, move[None], 0 * centre)).bounds()
        for t in (-1, 0, 1):
            assert holds(low, apply(part, exact(centre) + t * exact(move)), high), power


@pytest.mark.parametrize("layer", LAYERS, ids=str)
@torch.no_grad()
def test_the_bounds_for_counting_hold_the_exact_gates(layer):
    finite = 0
    for seed in range(20):
        rng, log_length = np.random.default_rng(seed), seed % 4 > 0
        model, task = untrained(
            pos_enc="marker", readout="sum", round_gates=True, hidden=4, heads=2, vocab_size=2,
            log_length=log_length, seed=seed, **layer,
        )  # fmt: skip
        stretch(model, rng)
        bounds = GateBounds(BagModel(model), task, 5, math.inf)
        low = bounds.margins(bounds.whole())[0]  # (signal × kind,)
        x = exact(model.encoder.embed.weight[[0, 0, 1]])
        x[0] += exact(model.encoder.scheme.marks[0])
        for kind in range(3):
            counts = np.array([1, *(3 + mpmath.mpf(10) ** int(n) for n in rng.integers(0, 400, 2))])
            scale = log(counts.sum()) if log_length else 1
            out = encoded(model.encoder, x, kind, lambda s, a=scale, c=counts: s * a + log(c))
            gate = exact(model.decoder.queries[0]) @ out / 2
            assert low[kind].item() <= (gate if kind == 1 else -gate)
        finite += int(low.isfinite().all())
    assert finite > 10
