"""Batches made on the fly, each a pure function of (seed, split, step)."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from signal_task.config import Config
from signal_task.config.seeds import stream
from signal_task.memory import SCORED_TOKENS
from signal_task.tasks import Ids, Task
from signal_task.tasks.checks import draw, draw_for_training, training_labels

Batch = tuple[Tensor, Tensor]  # tokens (batch, positions), labels (batch, outputs)
CHUNK_TOKENS = 100_000  # drawing many steps at once spreads numpy's cost per call


def batches_in(batch: Any) -> list[Batch]:
    """From several loaders, Lightning gives a list or a dictionary of their batches."""
    if isinstance(batch, Sequence) and isinstance(batch[0], Tensor):
        return [(batch[0], batch[1])]
    parts = batch.values() if isinstance(batch, Mapping) else batch or ()
    return [each for part in parts for each in batches_in(part)]


def length_of(batch: Any, task: Task) -> int:
    """With several loaders, it is the length of the first one's inputs."""
    tokens, _ = batches_in(batch)[0]
    return task.answer_kind.length(tokens.size(1))


class TrainingBatches:
    """A batch has one length, so no input needs padding."""

    def __init__(self, config: Config, task: Task) -> None:
        self.config, self.task = config, task
        self.chunk_steps = min(100, max(1, CHUNK_TOKENS // (config.batchsize * task.num_positions)))
        self._cached: tuple[int, dict[int, Batch]] = (-1, {})

    def __getitem__(self, step: int) -> Batch:
        chunk, offset = divmod(step, self.chunk_steps)
        if self._cached[0] != chunk:
            self._cached = chunk, dict(self._draw(chunk))
        return self._cached[1][offset]

    def _draw(self, chunk: int) -> Iterator[tuple[int, Batch]]:
        config, task = self.config, self.task
        rng = stream(config.seed, "train", chunk)
        lengths = task.draw_lengths(rng, self.chunk_steps)
        balanced = round(config.balanced * config.batchsize)
        for length in sorted(set(lengths.tolist())):
            offsets = np.flatnonzero(lengths == length).tolist()
            shape = len(offsets), -1, task.answer_kind.positions(length)  # (batches, inputs, n)
            parts = [
                draw_for_training(task, sampler, rng, len(offsets) * size, length).reshape(shape)
                for sampler, size in zip(
                    task.training_samplers, [balanced, config.batchsize - balanced], strict=True
                )
            ]
            tokens = np.concatenate(parts, axis=1)
            labels = training_labels(config, task, tokens.reshape(-1, shape[2]))
            labels = labels.reshape(*tokens.shape[:2], -1)
            batches = zip(torch.from_numpy(tokens), torch.from_numpy(labels), strict=True)
            yield from zip(offsets, batches, strict=True)


def validation_size(task: Task) -> int:
    return min(1000, max(32, CHUNK_TOKENS // task.num_positions))


def validation_batches(config: Config, task: Task) -> list[Batch]:
    """The same inputs every time, whatever the recipe trains on: those that the task lists, or
    else uniform ones of full length."""
    rng, size = stream(config.seed, "val"), validation_size(task)
    blocks = [task.answer_kind.rows(inputs) for inputs in task.scored_inputs(size)]
    blocks = blocks or [draw(task, task.sample, rng, size, task.max_len)]
    return [batch for rows in blocks for batch in split(config, task, rows)]


def split(config: Config, task: Task, tokens: Ids) -> list[Batch]:
    """Labelled batches of a size that suits scoring. Each has one draw of random positions."""
    rows, labels = (
        max(1, SCORED_TOKENS // task.num_positions),
        torch.from_numpy(task.labels(tokens)),
    )
    rows = min(rows, 20) if config.random_positions else rows
    return list(zip(torch.from_numpy(tokens).split(rows), labels.split(rows), strict=True))
