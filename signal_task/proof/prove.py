"""From a model and a claim to a verdict."""

from typing import Any

import torch

from signal_task.config import Config
from signal_task.proof import addition, counting
from signal_task.proof.door import Unsupported
from signal_task.results import Progress, Proof, silent
from signal_task.tasks import Task
from signal_task.tasks.addition import Addition


@torch.no_grad()
def prove(
    model: Any, task: Task, config: Config, up_to: int | None = None, progress: Progress = silent
) -> Proof:
    """Whether the model is right on every input of every length, or of up to `up_to`."""
    try:
        with torch.autocast("cpu", enabled=False):
            if task.answer_kind.generated and not isinstance(task, Addition):
                raise Unsupported(f"there is no argument for the next-token task {task.name}")
            argument: Any = addition if isinstance(task, Addition) else counting
            return argument.prove(model, task, config, up_to, progress)
    except Unsupported as problem:
        return Proof("unsupported", up_to, reason=str(problem))
