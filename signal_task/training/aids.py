"""The four aids: changes to attention that are made in training only."""

from collections.abc import Mapping

import torch
from torch import Tensor

from signal_task.config import Config
from signal_task.labels import ABSENT
from signal_task.nn.positions import NoAids
from signal_task.tasks import Task


def score_noise(scores: Tensor, level: Tensor, log_keys: Tensor, same_id: Tensor | None) -> Tensor:
    """A score that is higher by δ log n weighs as much as n^δ keys. So noise of that size stands
    for the crowds of a far longer input. Keys that share an id are read together."""
    noise = 2 * torch.rand_like(scores) - 1
    noise = noise if same_id is None else noise.index_select(-1, same_id)
    return scores + noise * level * log_keys


def stagger(heads: Tensor, silent: Tensor) -> Tensor:
    """Heads that start together all go for what helps first, and stay there. One that is silent
    until that is learned goes for what is still missing."""
    return heads.masked_fill(silent[:, None, None], 0)


def query_dropout(queries: Tensor, share: Tensor) -> Tensor:
    """With queries of zero, only position decides where a head looks. On short inputs a head could
    also find its key by content, and that would fail on long ones."""
    return queries * (torch.rand(queries.size(0), 1, 1, 1, device=queries.device) >= share)


def near_first(scores: Tensor, far: Tensor) -> Tensor:
    """The far keys are many, and their average says a little about most answers. A head that can
    see them from the start often settles for that, and never finds the near key that it needs."""
    return scores.masked_fill(far, torch.finfo(scores.dtype).min)


class Aids(NoAids):
    """Applies each aid for which a batch has values."""

    def __init__(self, given: Mapping[str, Tensor]) -> None:
        self.given = given
        self.changes_scores = "noise" in given or "far" in given
        self.acts = self.changes_scores or "dropped" in given or "silent" in given

    def queries(self, queries: Tensor) -> Tensor:
        return query_dropout(queries, self.given["dropped"]) if "dropped" in self.given else queries

    def scores(self, scores: Tensor) -> Tensor:
        given = self.given
        if "noise" in given:
            scores = score_noise(scores, given["noise"], given["log_keys"], given.get("same_id"))
        return near_first(scores, given["far"]) if "far" in given else scores

    def heads(self, heads: Tensor) -> Tensor:
        return stagger(heads, self.given["silent"]) if "silent" in self.given else heads


def aids_at(
    config: Config, task: Task, share_done: float, n: int, ids: Tensor | None
) -> dict[str, Tensor]:
    """The values of the aids that act now. `ids` are the task's own position ids, if it has any."""
    given: dict[str, Tensor] = {}
    heads = config.heads or 1
    # The noise grows over the middle third. A model that meets it earlier more often fails.
    if (level := config.score_noise * min(1, 3 * share_done - 1)) > 0:
        keys = torch.arange(1, n + 1)[:, None] if config.causal else torch.tensor(n)
        given |= {"noise": torch.tensor(float(level)), "log_keys": keys.log()}
        if ids is not None and ids.dim() < 3:
            given["same_id"] = ids.unique(dim=0, return_inverse=True)[1]
    if config.stagger and (started := 1 + int(share_done / config.stagger)) < heads:
        given["silent"] = torch.arange(heads) >= started
    if config.query_dropout:
        given["dropped"] = torch.tensor(float(config.query_dropout))
    if share_done < config.near_first:
        given["far"] = _far_keys(task, torch.arange(n) if ids is None else ids.cpu())
    return given


def _far_keys(task: Task, ids: Tensor) -> Tensor:
    """(..., n, n). On each axis, a key is near within 1, or as far as the task's rule reaches."""
    axes = zip(*getattr(task, "slots", {}).values(), strict=True)
    near = torch.tensor([max(1, *(abs(x or 0) for x in axis)) for axis in axes] or [1])
    ids = ids[:, None, :, :2] if ids.dim() == 3 else ids.view(len(ids), -1)  # (..., n, axes)
    keys, queries = ids[..., None, :, :], ids[..., None, :]
    offsets = (keys - queries) * ((keys != ABSENT) & (queries != ABSENT))
    far = (offsets.abs() > near).any(-1)
    if offsets.size(-1) == 2:  # A grid's margin is in sight from the start, and lures a head.
        rows, columns = offsets.unbind(-1)
        far |= (rows >= 0) & (columns > 0) & (keys != ABSENT).all(-1)
    return far
