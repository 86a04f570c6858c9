"""The rule for the cells of a grid, as a frozen table of plain values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar

from signal_task.errors import UserError, quoted
from signal_task.tasks.rules.machine_table import called

LEFT, ABOVE = (0, -1), (-1, 0)
NEIGHBOURS = {
    LEFT: "the cell on the left",
    (-1, -1): "the cell above and to the left",
    ABOVE: "the cell above",
    (-1, 1): "the cell above and to the right",
}
MAX_VALUES = 16


@dataclass(frozen=True)
class GridTable:
    kind: ClassVar[str] = "grid"
    values: tuple[str, ...]
    reads: tuple[tuple[int, int], ...]
    cells: tuple[int, ...]  # for each choice of those neighbours, the last one counting fastest


def tabulate_grid(
    name: str, values: Sequence[Any], reads: Sequence[Sequence[int]], cell: Callable[..., Any]
) -> GridTable:
    values, offsets, found = list(values), tuple((row, column) for row, column in reads), []
    known = set(offsets) <= NEIGHBOURS.keys() and 0 < len(set(offsets)) == len(offsets)
    if not (known and 2 <= len(values) <= MAX_VALUES):
        raise UserError(
            f"a grid has 2 to {MAX_VALUES} values, and a cell reads among "
            f"{', '.join(map(str, NEIGHBOURS))}"
        )
    for neighbours in product(values, repeat=len(offsets)):
        if (value := called(name, "cell", cell, *neighbours)) not in values:
            raise UserError(f"the {name} task's cell gives {quoted(value)}, not a value")
        found.append(values.index(value))
    return GridTable(tuple(map(str, values)), offsets, tuple(found))
