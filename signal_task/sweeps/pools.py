"""Where jobs run: in local processes or on Dask. Each yields outcomes as they come."""

import logging
import time
from asyncio import CancelledError
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from pathlib import Path

from signal_task.errors import UserError
from signal_task.sweeps.jobs import Job
from signal_task.sweeps.outcomes import Outcome
from signal_task.sweeps.worker import failure, run_job
from signal_task.system.stopping import StopRequest, signals_held
from signal_task.system.workers import new_worker
from signal_task.views.terminal import remark

POLL_SECONDS, CONNECT_SECONDS = 0.1, 10


def run_locally(
    jobs: list[Job], ticket: Path, stop: StopRequest, workers: int
) -> Iterator[tuple[Job, Outcome]]:
    """A pool of one for each worker: when a process dies, its pool fails all that it holds."""
    waiting, idle = jobs[::-1], [new_worker() for _ in range(min(workers, len(jobs)))]
    busy: dict[Future[Outcome], tuple[Job, ProcessPoolExecutor]] = {}
    try:
        while busy or (waiting and not stop.requested()):
            while idle and waiting and not stop.requested():
                job, worker = waiting.pop(), idle.pop()
                with signals_held():  # a new process inherits this, and obeys only the ticket
                    busy[worker.submit(run_job, job, ticket)] = job, worker
            if stop.requested():
                ticket.unlink(missing_ok=True)
            for future in wait(busy, POLL_SECONDS, FIRST_COMPLETED).done:
                job, worker = busy.pop(future)
                died = future.exception() is not None
                idle.append(new_worker() if died else worker)
                yield job, Outcome("failed", "its worker process died") if died else future.result()
    finally:
        for worker in idle:
            worker.shutdown(wait=False)


def run_here(jobs: list[Job], ticket: Path, stop: StopRequest) -> Iterator[tuple[Job, Outcome]]:
    import torch

    threads = torch.get_num_threads()
    try:
        yield from ((job, run_job(job, ticket, stop)) for job in jobs if not stop.requested())
    finally:
        torch.set_num_threads(threads)


def run_on_dask(
    jobs: list[Job], ticket: Path, stop: StopRequest, address: str
) -> Iterator[tuple[Job, Outcome]]:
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
        busy = {client.submit(run_job, job, ticket, pure=False): job for job in jobs}
        while busy:
            if stop.requested():
                ticket.unlink(missing_ok=True)
                if not client.nthreads():  # no worker has come, so there is none to wait for
                    return
            time.sleep(POLL_SECONDS)
            for future in [future for future in busy if future.done()]:
                try:
                    outcome = future.result()
                except (Exception, CancelledError) as error:
                    outcome = failure(error)
                if outcome.status == "pending" and not stop.requested():
                    outcome = Outcome("failed", f"the worker does not share {ticket.parent}")
                yield busy.pop(future), outcome
