"""From a model and a claim to a verdict."""

from typing import Any

import torch

from signal_task.analysis.batching import one_thread
from signal_task.config import Config
from signal_task.proof.checks import Unsupported
from signal_task.proof.counting.argument import CountingArgument
from signal_task.proof.windows.argument import WindowArgument
from signal_task.proof.windows.runs import RunArgument
from signal_task.results.proofs import Proof
from signal_task.shares import Progress, silent
from signal_task.tasks import NextTokenTask, Task
from signal_task.tasks.rules.turing_layout import TuringLayout

ARGUMENTS: list[tuple[type, Any]] = [
    (TuringLayout, RunArgument),
    (NextTokenTask, WindowArgument),
    (Task, CountingArgument),
]


@torch.no_grad()
@one_thread()
def prove(
    model: Any, task: Task, config: Config, up_to: int | None = None, progress: Progress = silent
) -> Proof:
    """Whether the model is right on every input of every length, or of up to `up_to`."""
    try:
        with torch.autocast("cpu", enabled=False):
            argument = next(x for kind, x in ARGUMENTS if isinstance(task, kind))
            return argument(model, task, config, up_to, progress).run()
    except Unsupported as problem:
        return Proof("unsupported", up_to, reason=str(problem))
