"""Tasks: token ids (batch, positions) in, whole-number labels (batch, outputs) out.

A *length* is the number of symbols after the signals. An input has `signals + length` positions.
"""

from signal_task.registry import TASKS
from signal_task.tasks import addition, arithmetic, copying, sequences
from signal_task.tasks.contract import Ids, Task, make_task
from signal_task.tasks.counting import Counting, Difference, Signal
from signal_task.tasks.next_token import NextTokenTask
from signal_task.tasks.text import BLANK

__all__ = [
    "BLANK", "TASKS", "Counting", "Difference", "Ids", "NextTokenTask", "Signal", "Task",
    "addition", "arithmetic", "copying", "make_task", "sequences",
]  # fmt: skip
