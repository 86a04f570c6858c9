"""One account of counting, and its test: the signal attends to matching letters, so the share of
its attention that they get is a ladder with a rung for each count."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from signal_task.analysis.batching import batch_rows
from signal_task.nn.model import Transformer
from signal_task.nn.taps import patch, record
from signal_task.results import Mechanism, Progress, Rung, silent
from signal_task.seeds import stream
from signal_task.tasks import Signal, Task
from signal_task.tasks.checks import draw

MAP_VALUES = 2**21  # of attention, held at once for each head
POINTS = 200  # kept for the picture


def mechanism_problem(model: Transformer, task: Task) -> str | None:
    if not (isinstance(task, Signal) and task.declares("counted")):
        return f"the {task.name} task does not ask for the letters that match a signal"
    if not model.encoder.layers:
        return "this model has no self-attention"
    return "an input has too few letters to change its count" if task.max_len < 2 else None


@torch.no_grad()
def find_mechanism(
    model: Transformer, task: Task, samples: int, seed: int = 0, progress: Progress = silent
) -> Mechanism:
    """In the layer in which the account holds best. Every count is drawn equally often."""
    rng = stream(seed, "explain", 1)
    tokens = torch.from_numpy(draw(task, task.sample_balanced, rng, samples, task.max_len))
    matching = (tokens == tokens[:, :1]) & (torch.arange(task.steps) >= task.signals)
    counts, layers = matching.sum(1), range(len(model.encoder.layers))
    taps = [f"encoder.layers.{layer}.attention.weights" for layer in layers]
    output = f"encoder.layers.{layers[-1]}.residual"
    size = max(1, min(batch_rows(model, task.steps), MAP_VALUES // task.steps**2))

    parts = []
    for rows in torch.arange(samples).split(size):
        values = record(model, tokens[rows], [*taps, output])[1]
        looks = torch.stack([values[tap][:, :, 0] for tap in taps], 1)
        parts.append(((looks * matching[rows, None, None]).sum(-1), values[output][:, 0].clone()))
    shares, vectors = map(torch.cat, zip(*parts, strict=True))  # shares: (inputs, layers, heads)

    # Each input borrows the share of the next one with its signal. With no match, it cannot.
    order = tokens[:, 0].argsort(stable=True)
    own, lender = order[:-1], order[1:]
    usable = (tokens[own, 0] == tokens[lender, 0]) & (counts[own] != counts[lender])
    own, lender = (x[usable & (counts[own] > 0)] for x in (own, lender))
    followed = np.zeros(len(taps))
    for layer in layers:
        progress("intervening", layer / len(layers))
        for rows, other in zip(own.split(size), lender.split(size), strict=True):
            edit = partial(_set_share, matching[rows], shares[other, layer])
            with patch(model, {taps[layer]: edit}):
                followed[layer] += (model(tokens[rows])[:, 0].argmax(-1) == counts[other]).sum()

    layer = int(followed.argmax())
    head = int((shares[:, layer].T @ (counts - counts.double().mean()).to(shares)).abs().argmax())
    points, variance = _plane(vectors)
    return Mechanism(
        layer, head, _ladder(shares[:, layer, head], counts),
        [[*xy, n] for xy, n in zip(points[:POINTS].tolist(), counts.tolist(), strict=False)],
        variance, len(own), float(followed[layer]) / max(1, len(own)),
    )  # fmt: skip


def _set_share(matching: Tensor, share: Tensor, weights: Tensor) -> None:
    """Rescales the signal's row, so that the matches get `share` (batch, heads) of it."""
    row, matching, share = weights[:, :, 0] + 1e-30, matching[:, None], share[..., None]
    inside, outside = row * matching, row * ~matching
    weights[:, :, 0] = share * inside / inside.sum(-1, True)
    weights[:, :, 0] += (1 - share) * outside / outside.sum(-1, True)


def _ladder(shares: Tensor, counts: Tensor) -> list[Rung]:
    found = {count: shares[counts == count] for count in counts.unique().tolist()}
    return [
        Rung(count, len(x), x.mean().item(), x.min().item(), x.max().item())
        for count, x in found.items()
    ]


def _plane(vectors: Tensor) -> tuple[Tensor, float]:
    """The first two principal components (inputs, 2), and their share of the variance."""
    centred = vectors.double() - vectors.double().mean(0)
    centred = torch.nn.functional.pad(centred, (0, 1))  # even a width of 1 has two components
    spread, directions = torch.linalg.svd(centred, full_matrices=False)[1:]
    plane = directions[:2] * directions[:2, :1].sign().add(0.5).sign()  # a steady choice of sign
    variance = spread[:2].square().sum() / spread.square().sum().clamp(min=1e-300)
    return centred @ plane.T, variance.item()
