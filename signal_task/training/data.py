"""Feeds the Trainer. An "epoch" is the `val_every` batches from one validation to the next."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch
from pytorch_lightning import LightningDataModule

from signal_task.analysis.evaluate import inputs_to_test
from signal_task.config import Config
from signal_task.config.settings import as_config
from signal_task.errors import UserError
from signal_task.tasks import Task, make_task
from signal_task.tasks.checks import check_task
from signal_task.training.batches import Batch, TensorBatches, split, validation_inputs


class SignalData(LightningDataModule):
    """Batches are (tokens, labels). They are made as needed, so no loader has workers."""

    def __init__(self, config: Config, task: Task | None = None) -> None:
        super().__init__()
        self.config = as_config(config)
        self.task = task or make_task(self.config)
        check_task(self.config, self.task)
        self._batches = TensorBatches(self.config, self.task)

    @property
    def batches(self) -> TensorBatches:
        if self._batches.config is not self.config:
            self._batches = TensorBatches(self.config, self.task)
        return self._batches

    @property
    def batchsize(self) -> int:
        """Lightning's tuner sets it here and in the module's `hparams`."""
        return self.config.batchsize

    @batchsize.setter
    def batchsize(self, size: int) -> None:
        self.config = replace(self.config, batchsize=size)

    def train_dataloader(self) -> "Epochs":
        return Epochs(self)

    def val_dataloader(self) -> "Batches":
        chosen = validation_inputs(self.config, self.task)
        return Batches(list(split(self.config, self.task, chosen)).__iter__)

    def test_dataloader(self) -> "Batches":
        """The inputs of test.py: all of them, if there are few enough."""
        return Batches(self._test_batches)

    def predict_dataloader(self) -> "Batches":
        return self.test_dataloader()

    def _test_batches(self) -> Iterator[Batch]:
        return split(self.config, self.task, inputs_to_test(self.task))


class Epochs:
    """Each pass goes on through one endless stream of batches, from where the Trainer stands."""

    def __init__(self, data: SignalData) -> None:
        self.data, self.drawn = data, 0

    def __len__(self) -> int:
        return self.data.config.val_every

    def __iter__(self) -> Iterator[Batch]:
        trainer: Any = self.data.trainer
        group = torch.distributed
        if trainer and trainer.training:
            # Batches, not updates: accumulation takes several to an update.
            done = trainer.fit_loop.epoch_loop.batch_progress
            self.drawn = (done.current if trainer.overfit_batches else done.total).processed
        shared = group.is_available() and group.is_initialized()
        rank, ranks = (group.get_rank(), group.get_world_size()) if shared else (0, 1)
        if (size := self.data.config.batchsize) % ranks:
            raise UserError(f"batchsize ({size}) must divide among {ranks} processes")
        for _ in range(len(self)):
            tokens, labels = self.data.batches[self.drawn]
            self.drawn += 1
            yield tokens[rank::ranks], labels[rank::ranks]  # every rank makes the whole batch

    def state_dict(self) -> dict[str, Any]:
        return {"drawn": self.drawn}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.drawn = state["drawn"]


class Batches:
    """Every rank scores all of them. A DataLoader would be split and padded, and skew the score."""

    def __init__(self, make: Callable[[], Iterator[Batch]]) -> None:
        self.make = make

    def __iter__(self) -> Iterator[Batch]:
        return self.make()

    def __len__(self) -> int:
        return self._length

    @cached_property
    def _length(self) -> int:
        return sum(1 for _ in self)
