"""Running a model on many inputs in little memory."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from signal_task.memory import BATCH_VALUES, MAX_THREADS
from signal_task.system import machine


def batch_rows(model: nn.Module, steps: int) -> int:
    """So few that a batch's embeddings fit in the processor's cache."""
    widths = [part.embedding_dim for part in model.modules() if isinstance(part, nn.Embedding)]
    return max(1, BATCH_VALUES // (steps * max([32, *widths])))


def batches(model: nn.Module, tokens: Tensor, *others: Tensor) -> Iterator[tuple[Tensor, ...]]:
    rows = 4 * batch_rows(model, tokens.size(1))  # one at a time, shared by all threads
    return zip(*(x.split(rows) for x in (tokens, *others)), strict=True)


@torch.no_grad()
def answers(model: nn.Module, tokens: Tensor) -> Tensor:
    return torch.cat([model(batch).argmax(-1) for (batch,) in batches(model, tokens)])


def device_of(model: nn.Module) -> torch.device:
    return next((weight.device for weight in model.parameters()), torch.device("cpu"))


@contextmanager
def thread_pool() -> Iterator[ThreadPoolExecutor]:
    """Each thread takes whole batches, which beats torch's splitting of every small operation."""
    threads = torch.get_num_threads()
    workers = min(threads, machine.cores(), MAX_THREADS)
    pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(1,))
    try:
        torch.set_num_threads(1)
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
