"""Tasks: token ids (batch, positions) in, whole-number labels (batch, outputs) out.

A *length* is the number of symbols after the signals. An input has `signals + length` positions.
"""

# Each built-in task registers itself as its file is imported.
import signal_task.tasks.chomsky
import signal_task.tasks.files.task
import signal_task.tasks.formats.task
import signal_task.tasks.rules.addition
import signal_task.tasks.rules.multiplication
import signal_task.tasks.rules.presets
import signal_task.tasks.simple.copying
import signal_task.tasks.simple.counting
import signal_task.tasks.simple.sequences
import signal_task.tasks.simple.single_answers
import signal_task.tasks.skills  # noqa: F401
from signal_task.tasks.blank_slots import BlankSlotTask
from signal_task.tasks.contract import Task, make_task
from signal_task.tasks.lessons import Lesson
from signal_task.tasks.next_token import NextTokenTask
from signal_task.tasks.rules.authors import GridTask, Machine, TuringMachine
from signal_task.tasks.rules.notations import DIGITS, Numbers, Symbols
from signal_task.tasks.rules.windows import WindowTask
from signal_task.tasks.text import Ids

__all__ = [
    "DIGITS", "BlankSlotTask", "GridTask", "Ids", "Lesson", "Machine", "NextTokenTask", "Numbers",
    "Symbols", "Task", "TuringMachine", "WindowTask", "make_task",
]  # fmt: skip
