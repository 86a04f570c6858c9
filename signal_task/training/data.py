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
from signal_task.training.step import Batch

SCORED_TOKENS = 4096  # in a batch of a validation
Pair = tuple[Tensor, Tensor]  # tokens (batch, positions), labels (batch, outputs)


def batches_in(batch: Any) -> list[Any]:
    """From several loaders, Lightning gives a list or a dictionary of their batches."""
    if isinstance(batch, Sequence | Batch) and isinstance(batch[0], Tensor):
        return [batch]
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
        return Batches(validation_batches(self.config, self.task).__iter__)

    def test_dataloader(self) -> "Batches":
        """The inputs of test.py: all of them, if there are few enough."""
        return Batches(self._test_batches)

    def predict_dataloader(self) -> "Batches":
        return self.test_dataloader()

    def _test_batches(self) -> Iterator[Pair]:
        return _split(self.config, self.task, inputs_to_test(self.task), SCORED_TOKENS)


def validation_batches(config: Config, task: Task, size: int = SCORED_TOKENS) -> list[Pair]:
    return list(_split(config, task, task.source.for_validation(stream(config.seed, "val")), size))


def _split(config: Config, task: Task, chosen: Selection, size: int) -> Iterator[Pair]:
    """Batches of so many tokens. Each has one draw of random positions."""
    for tokens in chosen.blocks:
        rows = max(1, size // tokens.shape[1])
        rows = min(rows, 20) if config.random_positions else rows
        both = tokens, task.answer_kind.labels(tokens)
        yield from zip(*(torch.from_numpy(x).split(rows) for x in both), strict=True)


class Epochs:
    """Each pass goes on through one endless stream of batches, from where the Trainer stands."""

    def __init__(self, data: SignalData) -> None:
        self.data, self.drawn = data, 0
        self.batches = TrainingBatches(data.config, data.task)

    def __len__(self) -> int:
        return self.data.config.val_every

    def __iter__(self) -> Iterator[Pair | Batch]:
        trainer: Any = self.data.trainer
        config, group, module = self.data.config, torch.distributed, None
        if trainer and trainer.training:
            if hasattr(trainer.lightning_module, "prepared"):
                module = trainer.lightning_module
            # Batches, not updates: accumulation takes several to an update.
            done = trainer.fit_loop.epoch_loop.batch_progress
            self.drawn = (done.current if trainer.overfit_batches else done.total).processed
            steps = ramp_steps(trainer, module.config if module else config)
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
            pair = torch.from_numpy(tokens[rank::ranks]), torch.from_numpy(labels[rank::ranks])
            yield module.prepared(pair) if module else pair

    def state_dict(self) -> dict[str, Any]:
        return {"drawn": self.drawn}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.drawn = state["drawn"]


class Batches:
    """Every rank scores all of them. A DataLoader would be split and padded, and skew the score."""

    def __init__(self, make: Callable[[], Iterator[Pair]]) -> None:
        self.make = make

    def __iter__(self) -> Iterator[Pair]:
        return self.make()

    def __len__(self) -> int:
        return self._length

    @cached_property
    def _length(self) -> int:
        return sum(1 for _ in self)
