"""One account of counting, and its test: the signal attends to matching letters, so the share of
its attention that they get is a ladder with a rung for each count."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from signal_task.analysis.batching import answers, map_rows, read_taps
from signal_task.config.seeds import stream
from signal_task.nn.model import Transformer
from signal_task.nn.taps import patch
from signal_task.nn.wrappers import mixer_in
from signal_task.registry import MixerTraits
from signal_task.results.explanations import Mechanism, Rung
from signal_task.shares import Progress, silent
from signal_task.tasks import Task
from signal_task.tasks.contract import declares
from signal_task.tasks.simple.counting import Signal

POINTS = 200  # kept for the picture


def mechanism_problem(model: Transformer, task: Task) -> str | None:
    if not (isinstance(task, Signal) and declares(task, "counted")):
        return f"the {task.name} task does not ask for the letters that match a signal"
    if not model.encoder.layers:
        return "this model has no self-attention"
    if any(mixer_in(layer) is not MixerTraits for layer in model.encoder.layers):
        return "the account that we test is one of plain softmax attention"
    return "an input has too few letters to change its count" if task.max_len < 2 else None


@torch.no_grad()
def find_mechanism(
    model: Transformer, task: Task, samples: int, seed: int = 0, progress: Progress = silent
) -> Mechanism:
    """Tests counting by attention, and reports the layer in which that holds best. Half of the
    inputs are count-balanced."""
    rng, half = stream(seed, "explain", 1), samples // 2
    drawn = [
        task.source.draw(rng, half, task.max_len, x) for x in (task.sample_balanced, task.sample)
    ]
    tokens, uniform = torch.from_numpy(np.concatenate(drawn)), torch.arange(2 * half) >= half
    place = torch.arange(task.answer_kind.usual_positions).expand_as(tokens)
    matching = (tokens == tokens[:, :1]) & (place >= task.signals)
    # (inputs, 3, positions): the matching letters, the signals, and the other letters.
    groups = torch.stack([matching, place < task.signals, ~matching & (place >= task.signals)], 1)
    counts, layers = matching.sum(1), range(len(model.encoder.layers))
    taps = [f"encoder.layers.{layer}.attention.weights" for layer in layers]
    output = f"encoder.layers.{layers[-1]}.residual"
    size = map_rows(model, task.answer_kind.usual_positions)

    parts = []
    for rows in torch.arange(len(tokens)).split(size):
        values = read_taps(model, tokens[rows], [*taps, output])
        looks = torch.stack([values[tap][:, :, 0] for tap in taps], 1)
        parts.append((looks @ groups[rows, None].to(looks).mT, values[output][:, 0].clone()))
    shares, vectors = map(torch.cat, zip(*parts, strict=True))  # shares: (inputs, layers, heads, 3)

    own, lender = _pairs(2 * tokens[:, 0] + uniform, counts, groups.any(2).all(1))
    follows, moved = torch.zeros(2, len(taps), len(tokens))
    for layer in layers:
        progress("intervening", layer / len(layers))
        for start in range(0, len(own), size):
            rows, other = own[start : start + size], lender[start : start + size]
            with patch(model, {taps[layer]: partial(_share, groups[rows], shares[other, layer])}):
                said = answers(model, tokens[rows])[:, 0]
            follows[layer, rows], moved[layer, rows] = (said == counts[other]).float(), said.float()
    plain, far = follows[:, own[uniform[own]]], follows[:, own[~uniform[own]]]

    layer = int(plain.sum(1).argmax())
    on_matches = shares[:, layer, :, 0]
    head = int((on_matches.T @ (counts - counts.double().mean()).to(shares)).abs().argmax())
    points, variance = _plane(vectors)
    followed, followed_balanced = (x[layer].mean().nan_to_num().item() for x in (plain, far))
    return Mechanism(
        layer=layer,
        head=head,
        ladder=_ladder(on_matches[:, head], counts),
        points=[[*xy, n] for xy, n in zip(points[:POINTS].tolist(), counts.tolist(), strict=False)],
        variance=variance,
        interventions=plain.size(1),
        followed=followed,
        followed_balanced=followed_balanced,
        answers=[[rung.count, rung.mean] for rung in _ladder(moved[layer, own], counts[lender])],
        positions=task.answer_kind.usual_positions,
    )


def _pairs(kinds: Tensor, counts: Tensor, usable: Tensor) -> tuple[Tensor, Tensor]:
    """Pairs each usable input with the next one of its kind, if that has another count."""
    order = kinds.argsort(stable=True)
    own, lender = order[:-1], order[1:]
    kept = usable[own] & (kinds[own] == kinds[lender]) & (counts[own] != counts[lender])
    return own[kept], lender[kept]


def _share(groups: Tensor, shares: Tensor, weights: Tensor) -> None:
    """Rescales the signal's row, so that the groups get `shares` (batch, heads, 3) of it."""
    groups, shares = groups.to(weights.device), shares.to(weights)
    within = (weights[:, :, :1] + 1e-30) * groups[:, None]  # (batch, heads, 3, positions)
    weights[:, :, 0] = (shares[..., None] * within / within.sum(-1, True)).sum(2)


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
