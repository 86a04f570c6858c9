"""What the page's JavaScript needs to know of a task, to take it apart as Python does."""

from typing import Any

from signal_task import plugins
from signal_task.proof.coverage import changed_names
from signal_task.tasks import GridTask, Machine, Numbers, Symbols, Task
from signal_task.tasks.addition import Addition
from signal_task.tasks.from_file import FileTask
from signal_task.tasks.multiplication import Multiplication
from signal_task.tasks.text import joint

TEXT_METHODS = {"parse", "format", "format_answer"}


def twin_of(task: Task) -> dict[str, Any] | None:
    """`kind` names an entry of TASKS in explore_tasks.js. None if only Python can run the task."""
    if isinstance(task, Machine):
        return _machine(task)
    if plugins.source_of(type(task)):
        return None
    if isinstance(task, Multiplication):
        return {"kind": task.name, "base": task.base}
    if isinstance(task, FileTask):
        return {
            "kind": task.name,
            "joint": " " if task.words else "",
            "examples": list(task.examples.items()),
            "longestAnswer": task.content["longest_answer"],
            "longestPrompt": task.max_len,
        }
    return {"kind": task.name}


def _machine(task: Machine) -> dict[str, Any] | None:
    """A machine is its table, unless its author has changed how it is typed or run."""
    notation = task.notation
    if type(notation) not in (Symbols, Numbers) or changed_names(task) - (
        task.authored - TEXT_METHODS
    ):
        return None
    return {
        "kind": "machine",
        "alphabets": task.alphabets,
        "separator": notation.separator,
        "lastOnly": notation.last_only,
        "numbers": isinstance(notation, Numbers),
        "unitsFirst": isinstance(notation, Numbers) and notation.units_first,
        "finishes": task.finishes,
        "firstTokens": task.first_tokens,
        "firstWritten": task.first_written,
        "written": task.written.tolist(),
        "nextState": task.next_state.tolist(),
        "outputs": task.outputs,
        "between": task.between,
        "states": [str(state) for state in task.table.states],
        "stateName": task.state_name,
        "writesState": task.writes_state,
        "outputShowsState": task.table.output_settles_state,
    }


def tiles_of(task: Task) -> dict[str, Any] | None:
    """For a task whose tiles show the typed text, and not its tokens: the alphabet of each part
    of that text, and what stands between the parts and between the symbols."""
    if isinstance(task, Addition):
        return _tiles([list("0123456789")] * 2, "+")
    if isinstance(task, Multiplication):
        return _tiles([list("0123456789"[: task.base])] * 2, "*")
    if isinstance(task, Machine) and _machine(task):
        return _tiles(task.alphabets, task.notation.separator)
    if isinstance(task, GridTask):
        return _tiles([task.names], "")
    if isinstance(task, FileTask):
        return _tiles([list(task.symbols)], "") | {"joints": [" " if task.words else ""]}
    return None


def _tiles(alphabets: list[list[str]], separator: str) -> dict[str, Any]:
    return {"alphabets": alphabets, "separator": separator, "joints": [*map(joint, alphabets)]}


def split_into_tiles(text: str, tiles: dict[str, Any]) -> list[str]:
    parts = text.split(tiles["separator"]) if len(tiles["joints"]) > 1 else [text]
    found: list[str] = []
    for part, between in zip(parts, tiles["joints"], strict=False):
        found += [tiles["separator"], *(part.split(between) if between else part)]
    return found[1:]
