"""Processes that train for another, and never outlive it."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor

from signal_task.system.machine import tune_process


def new_worker(variables: dict[str, str] | None = None) -> ProcessPoolExecutor:
    """The variables are added to its environment."""
    spawn = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(1, spawn, _start_worker, (variables or {},))


def _start_worker(variables: dict[str, str]) -> None:
    def leave_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    os.environ.update(variables)
    tune_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows cannot hold signals
    threading.Thread(target=leave_with_parent, daemon=True).start()
