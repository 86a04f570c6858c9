"""Threads and tiny floats change both the speed and the last bits, so every Trainer sets them."""

from typing import Any

import torch
from pytorch_lightning import Callback

from signal_task.config import Config
from signal_task.system import machine
from signal_task.tasks import Task

VALUES_PER_THREAD = 32_768  # with a smaller share of each tensor, a thread only adds waiting


def useful_threads(config: Config, task: Task, processes: int = 1) -> int:
    useful = config.batchsize * task.steps * config.hidden // VALUES_PER_THREAD
    cores = min(torch.get_num_threads(), machine.cores())
    return config.threads or max(1, min(useful, cores) // processes)


class Arithmetic(Callback):
    """Acts once the ranks exist, as their launcher sets threads too. It undoes its work after."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.before: tuple[int, bool] | None = None

    def on_fit_start(self, *_: Any) -> None:
        flushing = not torch.tensor(1e-39, dtype=torch.float32, device="cpu").mul(1.0)
        self.before = torch.get_num_threads(), flushing
        torch.set_num_threads(self.threads)
        if not machine.ours and self.threads > 1:
            # Threads that torch started from here on would go on flushing for the caller.
            torch.zeros(self.threads * VALUES_PER_THREAD, device="cpu").add_(1)
        torch.set_flush_denormal(True)  # sharp attention yields tiny floats, on which CPUs crawl

    def teardown(self, *_: Any, **__: Any) -> None:
        if self.before:
            torch.set_num_threads(self.before[0])
            torch.set_flush_denormal(self.before[1])
        self.before = None

    def on_exception(self, *_: Any) -> None:
        self.teardown()
