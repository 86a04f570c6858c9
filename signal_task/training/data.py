"""Feeds the Trainer. An "epoch" is the `val_every` batches from one validation to the next."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import torch
from pytorch_lightning import LightningDataModule
from torch import Tensor

from signal_task.analysis.evaluate import inputs_to_test
from signal_task.config.resolve import Config, as_config
from signal_task.config.seeds import stream
from signal_task.errors import UserError
from signal_task.tasks import Task, make_task
from signal_task.tasks.batches import TrainingBatches
from signal_task.tasks.checks import check_task
from signal_task.tasks.sources import Selection
from signal_task.training.schedule import ramp_steps

SCORED_TOKENS = 4096  # in a batch of a validation
Batch = tuple[Tensor, Tensor]  # tokens (batch, positions), labels (batch, outputs)


def batches_in(batch: Any) -> list[Batch]:
    """From several loaders, Lightning gives a list or a dictionary of their batches."""
    if isinstance(batch, Sequence) and isinstance(batch[0], Tensor):
        return [(batch[0], batch[1])]
    parts = batch.values() if isinstance(batch, Mapping) else batch or ()
    return [each for part in parts for each in batches_in(part)]


class SignalData(LightningDataModule):
    """Batches are (tokens, labels). They are made as needed, so no loader has workers."""

    def __init__(self, config: Config, task: Task | None = None) -> None:
        super().__init__()
        self.config = as_config(config)
        self.task = task or make_task(self.config)
        check_task(self.config, self.task)

    @property
    def batchsize(self) -> int:
        """Lightning's tuner sets it here and in the module's `hparams`."""
        return self.config.batchsize

    @batchsize.setter
    def batchsize(self, size: int) -> None:
        self.config = self.config.changed("the tuner", batchsize=size)

    def train_dataloader(self) -> "Epochs":
        return Epochs(self)

    def val_dataloader(self) -> "Batches":
        chosen = self.task.source.for_validation(stream(self.config.seed, "val"))
        return Batches(list(self._split(chosen)).__iter__)

    def test_dataloader(self) -> "Batches":
        """The inputs of test.py: all of them, if there are few enough."""
        return Batches(self._test_batches)

    def predict_dataloader(self) -> "Batches":
        return self.test_dataloader()

    def _test_batches(self) -> Iterator[Batch]:
        return self._split(inputs_to_test(self.task))

    def _split(self, chosen: Selection) -> Iterator[Batch]:
        """Batches of a size that suits scoring. Each has one draw of random positions."""
        for tokens in chosen.blocks:
            rows = max(1, SCORED_TOKENS // tokens.shape[1])
            rows = min(rows, 20) if self.config.random_positions else rows
            both = tokens, self.task.answer_kind.labels(tokens)
            yield from zip(*(torch.from_numpy(x).split(rows) for x in both), strict=True)


class Epochs:
    """Each pass goes on through one endless stream of batches, from where the Trainer stands."""

    def __init__(self, data: SignalData) -> None:
        self.data, self.drawn = data, 0
        self.batches = TrainingBatches(data.config, data.task)

    def __len__(self) -> int:
        return self.data.config.val_every

    def __iter__(self) -> Iterator[Batch]:
        trainer: Any = self.data.trainer
        config, group = self.data.config, torch.distributed
        if trainer and trainer.training:
            # Batches, not updates: accumulation takes several to an update.
            done = trainer.fit_loop.epoch_loop.batch_progress
            self.drawn = (done.current if trainer.overfit_batches else done.total).processed
            trained = getattr(trainer.lightning_module, "config", None)
            steps = ramp_steps(trainer, trained if isinstance(trained, Config) else config)
            steps *= trainer.accumulate_grad_batches
            if config.curriculum and steps != self.batches.config.ramp_steps:
                longer = config.changed("the Trainer", ramp_steps=steps)
                self.batches = TrainingBatches(longer, self.data.task)
        shared = group.is_available() and group.is_initialized()
        rank, ranks = (group.get_rank(), group.get_world_size()) if shared else (0, 1)
        if (size := config.batchsize) % ranks:
            raise UserError(f"batchsize ({size}) must divide among {ranks} processes")
        for _ in range(len(self)):
            tokens, labels = self.batches[self.drawn]
            self.drawn += 1  # Every rank makes the whole batch, and takes its share.
            yield torch.from_numpy(tokens[rank::ranks]), torch.from_numpy(labels[rank::ranks])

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
