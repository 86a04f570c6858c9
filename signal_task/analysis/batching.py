"""Running a model on many inputs in little memory."""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

from signal_task.nn.model import eval_mode
from signal_task.nn.shapes import checked_logits, likeliest
from signal_task.nn.taps import record
from signal_task.system import machine

BATCH_VALUES = 2**17  # an analysis takes inputs in batches of this many embedding values
MAX_THREADS = 8  # in scoring; more would only queue for the interpreter
GPU_FACTOR = 16
MAP_VALUES = 2**21  # of attention, held at once for each head


def batch_rows(model: nn.Module, positions: int) -> int:
    """Gives a batch size at which the embeddings fit in a CPU's cache, or a GPU is kept busy."""
    widths = [part.embedding_dim for part in model.modules() if isinstance(part, nn.Embedding)]
    values = BATCH_VALUES * (1 if device_of(model).type == "cpu" else GPU_FACTOR)
    # A mixer's weights, or a bias that differs by input, are a square for each row.
    squares = 8 * values // positions**2
    return max(1, min(squares, values // (positions * max([32, *widths]))))


def map_rows(model: nn.Module, positions: int) -> int:
    """The size of a batch whose attention maps are read."""
    return max(1, min(batch_rows(model, positions), MAP_VALUES // positions**2))


def batches(model: nn.Module, tokens: Tensor, *others: Tensor) -> Iterator[tuple[Tensor, ...]]:
    rows = 4 * batch_rows(model, tokens.size(1))  # one at a time, shared by all threads
    return zip(*(x.split(rows) for x in (tokens, *others)), strict=True)


@torch.no_grad()
def answers(model: nn.Module, tokens: Tensor) -> Tensor:
    device = device_of(model)
    with eval_mode(model):
        logits = (checked_logits(model(x.to(device)), x) for (x,) in batches(model, tokens))
        return torch.cat([likeliest(some).cpu() for some in logits])


def read_taps(model: nn.Module, tokens: Tensor, names: Iterable[str]) -> dict[str, Tensor]:
    """Returns the values on the CPU, where all of an analysis runs except the model's own
    passes."""
    with eval_mode(model):
        values = record(model, tokens.to(device_of(model)), names)[1]
    return {name: value.cpu() for name, value in values.items()}


def device_of(model: nn.Module) -> torch.device:
    return next((weight.device for weight in model.parameters()), torch.device("cpu"))


_allowed = threading.local()  # what torch's threads were outside `one_thread`


@contextmanager
def one_thread() -> Iterator[int]:
    """Threads that split one small operation wait for each other, and for long if another process
    wants a core. So an analysis gives each of them whole batches. It yields how many it may use."""
    before, outer = torch.get_num_threads(), getattr(_allowed, "threads", None)
    _allowed.threads = outer or before
    try:
        torch.set_num_threads(1)
        yield min(_allowed.threads, machine.cores(), MAX_THREADS)
    finally:
        torch.set_num_threads(before)
        _allowed.threads = outer


@contextmanager
def thread_pool(device: torch.device | None = None) -> Iterator[Any]:
    """Only a CPU gets threads. On Apple's GPU, torch crashes if several call it at once."""
    if device and device.type != "cpu":
        yield SimpleNamespace(map=map)
        return
    with one_thread() as threads:
        pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
