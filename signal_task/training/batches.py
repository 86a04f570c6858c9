"""Batches as Lightning passes them, for training and for scores."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from signal_task.config import Config
from signal_task.config.seeds import stream
from signal_task.tasks import Task
from signal_task.tasks.batches import TrainingBatches
from signal_task.tasks.sources import Selection

SCORED_TOKENS = 4096  # in a batch of a validation
Batch = tuple[Tensor, Tensor]  # tokens (batch, positions), labels (batch, outputs)


def batches_in(batch: Any) -> list[Batch]:
    """From several loaders, Lightning gives a list or a dictionary of their batches."""
    if isinstance(batch, Sequence) and isinstance(batch[0], Tensor):
        return [(batch[0], batch[1])]
    parts = batch.values() if isinstance(batch, Mapping) else batch or ()
    return [each for part in parts for each in batches_in(part)]


def length_of(batch: Any, task: Task) -> int:
    """With several loaders, it is the length of the first one's inputs."""
    tokens, _ = batches_in(batch)[0]
    return task.answer_kind.length_of(tokens[:1].cpu().numpy())


class TensorBatches(TrainingBatches):
    def __getitem__(self, step: int) -> Batch:  # type: ignore[override]
        rows, labels = super().__getitem__(step)
        return torch.from_numpy(rows), torch.from_numpy(labels)


def validation_inputs(config: Config, task: Task) -> Selection:
    """The same inputs every time, whatever the recipe trains on."""
    return task.source.for_validation(stream(config.seed, "val"))


def split(config: Config, task: Task, chosen: Selection) -> Iterator[Batch]:
    """Labelled batches of a size that suits scoring. Each has one draw of random positions."""
    for tokens in chosen.blocks:
        rows = max(1, SCORED_TOKENS // tokens.shape[1])
        rows = min(rows, 20) if config.random_positions else rows
        parts = (torch.from_numpy(x).split(rows) for x in (tokens, task.answer_kind.labels(tokens)))
        yield from zip(*parts, strict=True)
