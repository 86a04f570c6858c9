"""Feeds the Trainer. An "epoch" is the stretch of steps from one validation to the next."""

from collections.abc import Iterator
from typing import Any, cast

import torch
from pytorch_lightning import LightningDataModule

from signal_task.config import Config
from signal_task.tasks import Task
from signal_task.training.batches import Batch, TrainingBatches, validation_batches
from signal_task.training.module import SignalModule
from signal_task.training.schedule import burst_end, next_multiple


class SignalData(LightningDataModule):
    def __init__(self, config: Config, task: Task) -> None:
        super().__init__()
        self.config, self.task = config, task
        self.batches = TrainingBatches(config, task)

    def __iter__(self) -> Iterator[list[Batch]]:
        """One epoch of bursts. It starts at the model's step, wherever a run was resumed."""
        assert self.trainer is not None
        step = cast(SignalModule, self.trainer.lightning_module).step
        stop = min(self.config.steps, next_multiple(step, self.config.val_every))
        # Every rank makes the same global batch and takes its own rows.
        mine = slice(self.trainer.global_rank, None, self.trainer.world_size)
        while step < stop:
            start, step = step, burst_end(self.config, step)
            burst = (self.batches[index] for index in range(start, step))
            yield [(tokens[mine], labels[mine]) for tokens, labels in burst]

    def train_dataloader(self) -> "SignalData":
        return self

    def val_dataloader(self) -> torch.utils.data.DataLoader:
        # Every rank scores all of it. Splitting would pad the set and skew the metrics.
        batches: Any = validation_batches(self.config, self.task)
        return torch.utils.data.DataLoader(batches, batch_size=None)
