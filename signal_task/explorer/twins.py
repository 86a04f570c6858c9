"""What the page's JavaScript needs to know of a task, to run it as Python does."""

from collections.abc import Iterable
from functools import singledispatch
from typing import Any

from signal_task.registry import built_in
from signal_task.tasks import Numbers, Task
from signal_task.tasks.chomsky.base import ChomskyTask, DrawnTask
from signal_task.tasks.files.task import FileTask
from signal_task.tasks.rules.grid_layout import GridLayout
from signal_task.tasks.rules.grid_table import NEIGHBOURS
from signal_task.tasks.rules.machine_layout import MachineLayout
from signal_task.tasks.rules.multiplication import Multiplication
from signal_task.tasks.rules.notations import Joined, Verdict
from signal_task.tasks.rules.presets import Division, Subtraction
from signal_task.tasks.rules.turing_layout import TuringLayout
from signal_task.tasks.skills.base import Skill
from signal_task.tasks.skills.memory import FlipFlop

Twin = dict[str, Any] | None


def twin_of(task: Task, inputs: Iterable[str] = ()) -> Twin:
    """`kind` names an entry of TASKS in page/tasks/task.js. None if only Python can run the task.
    `inputs` are those that were given for the page."""
    return _twin(task, inputs) if built_in(task) else None


@singledispatch
def _twin(task: Task, inputs: Iterable[str]) -> Twin:
    return {"kind": task.name}


@_twin.register
def _chomsky(task: ChomskyTask, inputs: Iterable[str]) -> Twin:
    return None if isinstance(task, DrawnTask) else {"kind": task.name}


@_twin.register
def _skill(task: Skill, inputs: Iterable[str]) -> Twin:
    return {"kind": task.name, "trained": task.max_len} if isinstance(task, FlipFlop) else None


@_twin.register
def _turing(task: TuringLayout, inputs: Iterable[str]) -> Twin:
    limit = task.answer_kind.places
    return task.rule_as_data() | {"title": task.title, "ownBlank": task.own_blank, "limit": limit}


@_twin.register
def _multiplication(task: Multiplication, inputs: Iterable[str]) -> Twin:
    return {"kind": task.name, "base": task.base}


@_twin.register
def _data(task: FileTask, inputs: Iterable[str]) -> Twin:
    answers = task.source.answers
    return {
        "kind": task.name,
        "lines": list(
            (task.source.public | {x: answers[x] for x in inputs if x in answers}).items()
        ),
        "usualAnswer": task.usual_answer,
        "longestPrompt": task.max_len,
        "limit": task.answer_kind.limit(task.max_len),
    }


@_twin.register
def _grid(task: GridLayout, inputs: Iterable[str]) -> Twin:
    return task.rule_as_data() | {"neighbours": [NEIGHBOURS[x] for x in task.table.reads]}


@_twin.register
def _machine(task: MachineLayout, inputs: Iterable[str]) -> Twin:
    if not built_in(notation := task.notation):
        return None
    return {
        "kind": "machine",
        "title": task.title,
        "alphabets": task.table.alphabets,
        "verdict": isinstance(notation, Verdict),
        "joined": isinstance(notation, Joined),
        "arithmetic": task.name if task.name in (Subtraction.name, Division.name) else None,
        "lastOnly": notation.last_only,
        "numbers": isinstance(notation, Numbers),
        "unitsFirst": isinstance(notation, Numbers) and notation.units_first,
        "finishes": task.finishes,
        "firstTokens": task.first_tokens,
        "firstWritten": task.first_written,
        "written": task.written.tolist(),
        "nextState": task.next_state.tolist(),
        "outputs": task.outputs,
        "lastOutputs": task.last_outputs,
        "unknown": task.unknown,
        "between": task.between,
        "states": task.table.states,
        "stateName": task.state_name,
        "writesState": task.writes_state,
        "outputShowsState": not (task.writes_state or task.reads_back),
    }
