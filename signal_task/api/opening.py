"""`open_run`: from a path to a `Run`."""

from pathlib import Path
from typing import TYPE_CHECKING

from signal_task.runs.folders import find_checkpoint

if TYPE_CHECKING:
    from torch import nn

    from signal_task.api.run import Run


def open_run(
    path: str | Path, model: "nn.Module | None" = None, data: str | Path | None = None
) -> "Run":
    """Opens a run folder or a checkpoint. If the run trained a model of your own, give that as
    `model`. If its data file has moved, give the new name as `data`."""
    path = find_checkpoint(path)
    from signal_task.api.changes import with_data
    from signal_task.api.run import Run
    from signal_task.checkpoints import read_checkpoint

    checkpoint = read_checkpoint(path, model)
    return Run(checkpoint if data is None else with_data(checkpoint, data))
