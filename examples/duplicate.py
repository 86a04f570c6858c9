"""A task with more outputs than inputs. The model answers in blank slots after the input."""

import numpy as np

from signal_task import BlankSlotTask
from signal_task.tasks import Ids


class Duplicate(BlankSlotTask):
    """Write the input twice. `ABC` gives A, B, C, A, B, C."""

    name = "duplicate"

    def output_length(self, length: int) -> int:
        return 2 * length

    def label(self, tokens: Ids) -> Ids:
        return np.hstack([tokens, tokens])
