"""What each head of a next-token model reads (Olsson et al. 2022), and what it is worth."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from signal_task.analysis.batching import MAP_VALUES, map_rows, read_taps
from signal_task.analysis.evaluate import score
from signal_task.labels import IGNORED
from signal_task.nn.model import Transformer
from signal_task.results import Head, Stage
from signal_task.tasks import Task


def _maps(model: Transformer, tokens: Tensor) -> Tensor:
    """(layers, batch, heads, queries, keys)"""
    taps = [f"encoder.layers.{i}.attention.weights" for i in range(len(model.encoder.layers))]
    return torch.stack(list(read_taps(model, tokens, taps).values()))


def head_scores(model: Transformer, tokens: Tensor, labels: Tensor) -> Tensor:
    """(layers, heads, 2): each head's mean weight one position back, and on the tokens that follow
    earlier occurrences of the present one. The second is of scored positions that have any."""
    n, sums, queries = tokens.size(1), [], 0
    size = map_rows(model, n)
    for rows, wanted in zip(tokens.split(size), labels.split(size), strict=True):
        weights = _maps(model, rows)
        earlier = (rows[:, :, None] == rows[:, None]).tril(-1) & (wanted != IGNORED)[..., None]
        queries += int(earlier.any(2).sum())
        following = (weights[..., 1:] * earlier[:, None, :, :-1]).sum((1, 3, 4))
        sums.append(torch.stack([weights.diagonal(-1, -2, -1).sum((1, 3)), following], -1))
    return torch.stack(sums).sum(0) / torch.tensor([len(tokens) * (n - 1), queries]).clamp(min=1)


def landmark_shares(model: Transformer, task: Any, tokens: Tensor) -> dict[str, Tensor]:
    """For each place that the task names, (layers, heads): the mean weight on it."""
    some = tokens[: max(1, MAP_VALUES // tokens.size(1) ** 2)]
    weights = _maps(model, some).mean(1)
    first, shares = task.answer_kind.first(task.max_len), {}
    for name, keys in task.landmarks(task.max_len).items():
        queries = np.flatnonzero(keys >= 0)
        shares[name] = weights[:, :, first + queries, keys[queries]].mean(-1)
    return shares


def describe_heads(
    model: Transformer, task: Task, tokens: Tensor, labels: Tensor, lost: dict[str, float]
) -> list[Head]:
    """`lost` has the accuracy that each part's ablation takes away."""
    shares = landmark_shares(model, task, tokens)
    return [
        Head(
            layer, head, previous, induction, lost[f"layer {layer} head {head}"],
            {name: share[layer, head].item() for name, share in shares.items()},
        )
        for layer, heads in enumerate(head_scores(model, tokens, labels).tolist())
        for head, (previous, induction) in enumerate(heads)
    ]  # fmt: skip


def formation(
    snapshots: Iterable[tuple[int, Transformer]], task: Task, tokens: Tensor
) -> list[Stage]:
    labels, stages = torch.from_numpy(task.labels(tokens.numpy())), []
    for step, model in snapshots:
        previous, induction = head_scores(model, tokens, labels).flatten(0, 1).T.tolist()
        loss = score(model, task, [tokens.numpy()], len(tokens), False).loss
        stages.append(Stage(step, loss, previous, induction))
    return stages
