"""Tasks: token ids (batch, positions) in, whole-number labels (batch, outputs) out.

A *length* is the number of symbols after the signals. An input has `signals + length` positions.
"""

from signal_task.registry import TASKS
from signal_task.tasks import (
    addition,
    arithmetic,
    automaton,
    copying,
    from_file,
    machines,
    multiplication,
    sequences,
)
from signal_task.tasks.blank_slots import BlankSlotTask
from signal_task.tasks.contract import Ids, Task, make_task
from signal_task.tasks.counting import Counting, Difference, Signal
from signal_task.tasks.grid import GridTask
from signal_task.tasks.lessons import Lesson
from signal_task.tasks.machine import Machine
from signal_task.tasks.next_token import NextTokenTask
from signal_task.tasks.notations import DIGITS, Numbers, Symbols
from signal_task.tasks.text import BLANK
from signal_task.tasks.windows import WindowTask

__all__ = [
    "BLANK", "DIGITS", "TASKS", "BlankSlotTask", "Counting", "Difference", "GridTask", "Ids",
    "Lesson", "Machine", "NextTokenTask", "Numbers", "Signal", "Symbols", "Task", "WindowTask",
    "addition", "arithmetic", "automaton", "copying", "from_file", "machines", "make_task",
    "multiplication", "sequences",
]  # fmt: skip
