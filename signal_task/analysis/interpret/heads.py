"""What each head of a next-token model reads (Olsson et al. 2022), and what it is worth."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from signal_task.analysis.batching import MAP_VALUES, map_rows, read_taps
from signal_task.analysis.evaluate import score
from signal_task.labels import IGNORED
from signal_task.nn.model import Transformer
from signal_task.nn.wrappers import weights_taps
from signal_task.results.explanations import Head, Stage
from signal_task.tasks import Ids, NextTokenTask
from signal_task.tasks.sources import Selection


def _maps(model: Transformer, tokens: Tensor) -> Tensor:
    """(layers, batch, heads, queries, keys), of the layers whose weights are shares."""
    taps = weights_taps(model, shares_only=True).values()
    return torch.stack(list(read_taps(model, tokens, taps).values()))


def head_scores(model: Transformer, tokens: Tensor, labels: Tensor) -> Tensor:
    """(layers, heads, 3): each head's previous-token score, induction score and control.

    An induction head looks at the tokens that follow earlier occurrences of the present one. So
    does a head with a fixed offset, if the repeat is always as far away. The control is the weight
    that a head puts where *another* input has those tokens, and the score is what is beyond that.
    """
    n, size = tokens.size(1), map_rows(model, tokens.size(1))
    previous, following, queries = [], [], torch.zeros(2)
    for rows in torch.arange(len(tokens)).split(size):
        weights = _maps(model, tokens[rows])
        own, others = (_repeats(tokens[i], labels[i]) for i in (rows, rows - 1))
        repeats = torch.stack([own, others], -1)  # (batch, queries, keys, 2)
        queries += repeats.any(2).sum((0, 1))
        previous.append(weights.diagonal(-1, -2, -1).sum((1, 3)))
        after = repeats[:, :, :-1].to(weights)
        following.append(torch.einsum("lbhqk,bqkc->lhc", weights[..., 1:], after))
    found, control = (torch.stack(following).sum(0) / queries.clamp(min=1)).unbind(-1)
    one_back = torch.stack(previous).sum(0) / max(1, len(tokens) * (n - 1))
    return torch.stack([one_back, (found - control).relu(), control], -1)


def _repeats(rows: Tensor, labels: Tensor) -> Tensor:
    """(batch, queries, keys): for each scored position, where its token came earlier."""
    return (rows[:, :, None] == rows[:, None]).tril(-1) & (labels != IGNORED)[..., None]


def _answer_maps(
    model: Transformer, task: NextTokenTask, tokens: Tensor
) -> tuple[Tensor, dict[str, Ids]]:
    """The maps of the queries that write the answer, and where those have each named place."""
    some = tokens[: max(1, MAP_VALUES // tokens.size(1) ** 2)]
    first = task.answer_kind.before_the_answer(some.numpy()) - 1
    return _maps(model, some)[..., first:, :], task.landmarks_in(some.numpy())


def landmark_shares(model: Transformer, task: NextTokenTask, tokens: Tensor) -> dict[str, Tensor]:
    """For each place that the task names, (layers, heads): the mean weight on it."""
    weights, landmarks = _answer_maps(model, task, tokens)
    shares = {}
    for name, keys in landmarks.items():
        rows, queries = np.nonzero(keys >= 0)
        shares[name] = weights[:, rows, :, queries, keys[rows, queries]].mean(0)
    return shares


def joint_shares(
    model: Transformer, task: NextTokenTask, tokens: Tensor, places: Iterable[str]
) -> Tensor:
    """(layers, heads): the mean weight on all of these places together. The separate shares cannot
    be added, as each is a mean over only the rows that have its place."""
    weights, landmarks = _answer_maps(model, task, tokens)
    keys = np.stack([landmarks[name] for name in places], -1)  # (batch, queries, places)
    there = torch.from_numpy((keys[..., None] == np.arange(tokens.size(1))).any(2))
    asked = torch.from_numpy(np.any([x >= 0 for x in landmarks.values()], 0))
    weights = weights[..., : keys.shape[1], :]
    return (weights * there[:, None]).sum(-1).transpose(1, 2)[:, :, asked].mean(-1)


def describe_heads(
    model: Transformer, task: NextTokenTask, tokens: Tensor, labels: Tensor, lost: dict[str, float]
) -> list[Head]:
    """`lost` has the accuracy that each part's ablation takes away."""
    shares, layers = landmark_shares(model, task, tokens), weights_taps(model, shares_only=True)
    scores = head_scores(model, tokens, labels).tolist()
    return [
        Head(
            layer=layer,
            head=head,
            previous_token=previous,
            induction=induction,
            cost=lost[f"layer {layer} head {head}"],
            reads={name: share[i, head].item() for name, share in shares.items()},
            induction_by_position=control,
        )
        for i, (layer, heads) in enumerate(zip(layers, scores, strict=True))
        for head, (previous, induction, control) in enumerate(heads)
    ]


def formation(
    snapshots: Iterable[tuple[int, Transformer]], task: NextTokenTask, tokens: Tensor
) -> list[Stage]:
    labels, stages = torch.from_numpy(task.answer_kind.labels(tokens.numpy())), []
    for step, model in snapshots:
        previous, induction, _ = head_scores(model, tokens, labels).flatten(0, 1).T.tolist()
        loss = score(model, task, Selection([tokens.numpy()], len(tokens), "a sample")).loss
        stages.append(Stage(step, loss, previous, induction))
    return stages
