"""Where jobs run: in local processes or on Dask, with GPUs or without. Each pool yields outcomes as
they come."""

import logging
import time
from asyncio import CancelledError
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

from signal_task.errors import UserError
from signal_task.sweeps.cards import card_name, in_groups
from signal_task.sweeps.jobs import Job
from signal_task.sweeps.outcomes import Outcome
from signal_task.sweeps.worker import failure, run_jobs
from signal_task.system.stopping import StopRequest, signals_held
from signal_task.system.workers import new_worker
from signal_task.views.terminal import remark

POLL_SECONDS, CONNECT_SECONDS = 0.1, 10


Results = Iterator[tuple[Job, Outcome]]


def _shared_out(jobs: list[Job], gpus: int) -> list[list[Job]]:
    """What a worker is given at once: one run on a CPU, and a group of them on a GPU."""
    return in_groups(jobs, gpus) if gpus else [[job] for job in jobs]


def run_locally(
    jobs: list[Job], ticket: Path, stop: StopRequest, workers: int, gpus: int = 0
) -> Results:
    """A pool of one for each worker: when a process dies, its pool fails all that it holds. With
    `gpus`, each worker has a card to itself."""

    def started(number: int) -> tuple[int, ProcessPoolExecutor]:
        return number, new_worker(card_name(number) if gpus else None)

    waiting = _shared_out(jobs, gpus)[::-1]
    idle = [started(number) for number in range(min(workers, len(waiting)))]
    busy: dict[Future[list[Outcome]], tuple[list[Job], int, ProcessPoolExecutor]] = {}
    try:
        while busy or (waiting and not stop.requested()):
            while idle and waiting and not stop.requested():
                group, (number, worker) = waiting.pop(), idle.pop()
                with signals_held():  # a new process inherits this, and obeys only the ticket
                    busy[worker.submit(run_jobs, group, ticket, bool(gpus))] = group, number, worker
            if stop.requested():
                ticket.unlink(missing_ok=True)
            for future in wait(busy, POLL_SECONDS, FIRST_COMPLETED).done:
                group, number, worker = busy.pop(future)
                died = future.exception() is not None
                idle.append(started(number) if died else (number, worker))
                lost = [Outcome("failed", "its worker process died")] * len(group)
                yield from zip(group, lost if died else future.result(), strict=True)
    finally:
        for _, worker in idle:
            worker.shutdown(wait=False)


def run_here(jobs: list[Job], ticket: Path, stop: StopRequest, gpus: int = 0) -> Results:
    import torch

    threads = torch.get_num_threads()
    try:
        for group in _shared_out(jobs, min(gpus, 1)):
            if not stop.requested():
                # Loading a plugin again would take back a name that a notebook has used since.
                loaded = [replace(job, plugins=()) for job in group]
                yield from zip(group, run_jobs(loaded, ticket, bool(gpus), stop), strict=True)
    finally:
        torch.set_num_threads(threads)


def run_on_dask(
    jobs: list[Job], ticket: Path, stop: StopRequest, address: str, gpus: int = 0
) -> Results:
    try:
        import distributed
    except ImportError:
        raise UserError('--scheduler needs Dask: pip install ".[dask]"') from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # we report failures ourselves
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError):
        raise UserError(f"no Dask scheduler answers at {address}") from None
    with client:
        if not client.nthreads():
            remark(f"Waiting for workers to join {address}")
        groups = _shared_out(jobs, gpus)
        busy = {client.submit(run_jobs, x, ticket, bool(gpus), pure=False): x for x in groups}
        while busy:
            if stop.requested():
                ticket.unlink(missing_ok=True)
                if not client.nthreads():  # no worker has come, so there is none to wait for
                    return
            time.sleep(POLL_SECONDS)
            for future in [future for future in busy if future.done()]:
                group = busy.pop(future)
                try:
                    outcomes = future.result()
                except (Exception, CancelledError) as error:
                    outcomes = [failure(error)] * len(group)
                for job, outcome in zip(group, outcomes, strict=True):
                    if outcome.status == "pending" and not stop.requested():
                        outcome = Outcome("failed", f"the worker does not share {ticket.parent}")
                    yield job, outcome
