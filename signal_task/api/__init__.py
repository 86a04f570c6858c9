"""All that the commands do, as Python. Torch is imported only once the input has been checked."""

from signal_task.api.opening import open_run
from signal_task.api.training import train

__all__ = ["open_run", "train"]
