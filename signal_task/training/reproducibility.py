"""Threads, tiny floats and chance all change a run's last bits, so every Trainer sets them."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from torch import Tensor

from signal_task.config import Config
from signal_task.config.seeds import torch_seed
from signal_task.nn.precision import without_tf32
from signal_task.nn.wrappers import random_ids_of
from signal_task.system import machine
from signal_task.tasks import Task

# Threads wait for each other after every operation, and for long if another process wants a core.
# With a smaller share of each tensor than this, that costs more than they gain.
VALUES_PER_THREAD = 1_000_000


def useful_threads(config: Config, task: Task, processes: int = 1) -> int:
    useful = (
        config.batchsize * task.answer_kind.usual_positions * config.hidden // VALUES_PER_THREAD
    )
    cores = min(torch.get_num_threads(), machine.cores())
    return config.threads or max(1, min(useful, cores) // processes)


@contextmanager
def cpu_settings(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    flushing = not torch.tensor(1e-39, dtype=torch.float32, device="cpu").mul(1.0)
    torch.set_num_threads(threads)
    if not machine.ours and threads > 1:
        # Threads that torch started from here on would go on flushing for the caller.
        torch.zeros(threads * VALUES_PER_THREAD, device="cpu").add_(1)
    torch.set_flush_denormal(True)  # sharp attention yields tiny floats, on which CPUs crawl
    try:
        yield
    finally:
        torch.set_num_threads(before)
        torch.set_flush_denormal(flushing)


@contextmanager
def exact_gpu(deterministic: bool) -> Iterator[None]:
    """Some of CUDA's sums have no fixed order, so one seed would give two models. If the caller has
    chosen such algorithms already, perhaps with `warn_only`, that choice stands."""
    with ExitStack() as undo:
        undo.enter_context(without_tf32())
        if deterministic and not torch.are_deterministic_algorithms_enabled():
            if "CUBLAS_WORKSPACE_CONFIG" not in os.environ:
                os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
                undo.callback(os.environ.pop, "CUBLAS_WORKSPACE_CONFIG", None)
            undo.callback(torch.use_deterministic_algorithms, False)
            torch.use_deterministic_algorithms(True)
        yield


class DeviceSettings(Callback):
    """Acts once the ranks exist, as their launcher sets threads too. It undoes its work after."""

    def __init__(self, threads: int | None = None) -> None:
        self.threads, self.undo = threads, ExitStack()

    def on_fit_start(self, _trainer: Trainer, module: Any) -> None:
        config = module.config
        if self.threads or config.threads or not module.own_model:  # or its size is not known
            self.undo.enter_context(
                cpu_settings(self.threads or useful_threads(config, module.task))
            )
        if module.device.type == "cuda":
            self.undo.enter_context(exact_gpu(config.deterministic))

    def teardown(self, *_: Any, **__: Any) -> None:
        self.undo.close()

    def on_exception(self, *_: Any) -> None:
        self.undo.close()


class SeededBatches(Callback):
    """Dropout and the aids' noise are a function of the seed and the batch, so a resume is exact.
    Between batches, torch's generators are the caller's."""

    def __init__(self) -> None:
        self.seed = 0
        self.borrowed: list[tuple[Any, Tensor]] = []

    def on_train_start(self, _trainer: Trainer, module: Any) -> None:
        self.seed = torch_seed(module.config.seed, "positions")

    def on_train_batch_start(self, trainer: Trainer, module: Any, *_: Any) -> None:
        seed, device = self.seed + trainer.fit_loop.total_batch_idx, module.device
        self.borrowed = [(torch, torch.get_rng_state())]
        torch.default_generator.manual_seed(seed)
        if device.type != "cpu":
            backend = torch.get_device_module(device)
            self.borrowed.append((backend, backend.get_rng_state()))
            backend.manual_seed(seed)

    def on_train_batch_end(self, *_: Any) -> None:
        while self.borrowed:
            backend, state = self.borrowed.pop()
            backend.set_rng_state(state)

    def on_exception(self, *_: Any) -> None:
        self.on_train_batch_end()

    def on_validation_batch_start(
        self, _trainer: Any, module: Any, _batch: Any, index: int, *_: Any
    ) -> None:
        """A score is over many draws of random positions, and the same ones each time."""
        if random_ids := random_ids_of(module.model):
            random_ids.turn = 1 + index

    def on_validation_end(self, _trainer: Any, module: Any) -> None:
        self.on_validation_batch_start(None, module, None, -1)

    on_test_batch_start, on_test_end = on_validation_batch_start, on_validation_end  # type: ignore[assignment]
