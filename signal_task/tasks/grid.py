"""A rule for the cells of a grid as a whole task, such as a cellular automaton.

The prompt is row 0, and the model writes as many more rows as a row has cells. Each row stands
between `[` in column 0 and `]` in the column after its last cell.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np

from signal_task.errors import UserError, quoted
from signal_task.labels import ABSENT
from signal_task.tasks.contract import Ids
from signal_task.tasks.recipes import grid_recipe
from signal_task.tasks.text import joint, parse
from signal_task.tasks.windows import WindowTask, every_combination

LEFT, ABOVE = (0, -1), (-1, 0)
NEIGHBOURS = {
    LEFT: "the cell on the left",
    (-1, -1): "the cell above and to the left",
    ABOVE: "the cell above",
    (-1, 1): "the cell above and to the right",
}
MAX_VALUES = 16


class GridTask(WindowTask):
    """Subclass with a `name`, the cells' `values` and the neighbours that a cell `reads`, and write
    `cell`. Beyond the edges, a neighbour has the first of the values."""

    values: Sequence[Any]
    reads: Sequence[tuple[int, int]]  # (row, column) offsets from the cell that is being written
    cell: Callable[..., Any]  # It gives a cell's value, from those of its neighbours in that order.
    separated, unit, nouns = False, "cells", ("rows", "cell")
    authored = WindowTask.authored | {"values", "reads", "cell"}

    def __post_init__(self) -> None:
        if not all(hasattr(self, name) for name in ("values", "reads", "cell")):
            raise UserError(f"the {self.name} task needs values, reads and cell")
        if not (set(self.reads) <= NEIGHBOURS.keys() and 2 <= len(self.values) <= MAX_VALUES):
            raise UserError(
                f"a grid has 2 to {MAX_VALUES} values, and a cell reads among "
                f"{', '.join(map(str, NEIGHBOURS))}"
            )
        self.names = [str(value) for value in self.values]
        self.symbols, self.choices = [*self.names, "[", "]"], len(self.names)
        self.opening, self.closing = self.choices, self.choices + 1
        # The query is the cell on the left. The token above also shows where a row ends.
        self.read_above = sorted({*self.reads, ABOVE} - {LEFT})
        self.slots = {NEIGHBOURS[row, column]: (row, column + 1) for row, column in self.read_above}
        self.table = self._tabulate()
        super().__post_init__()

    def _tabulate(self) -> Ids:
        """`cell` for every choice of neighbours. Labels and windows both come from this table."""
        values, found = list(self.values), []
        for neighbours in product(values, repeat=len(self.reads)):
            if (value := self.cell(*neighbours)) not in values:
                raise UserError(f"the {self.name} task's cell gives {quoted(value)}, not a value")
            found.append(values.index(value))
        table = np.array(found).reshape([self.choices] * len(self.reads))
        table.flags.writeable = False
        return table

    def _next_tokens(self, left: Ids, above_left: Ids, above: Ids, above_right: Ids) -> Ids:
        near = dict(zip(NEIGHBOURS, [left, above_left, above, above_right], strict=True))
        inside = [np.where(near[x] < self.choices, near[x], 0) for x in self.reads]
        return np.where(above == self.closing, self.closing, self.table[tuple(inside)])

    def default_settings(self) -> dict[str, Any]:
        return grid_recipe(len(self.slots))

    @property
    def rule(self) -> str:
        return f"the table of cell, of {self.table.size:,} entries"

    def prompt_size(self, length: int) -> int:
        return length + 2

    def longest_answer(self, length: int) -> int:
        return length * (length + 2)

    def prompts(self, columns: Ids) -> Ids:
        return np.pad(columns, [(0, 0), (1, 1)], constant_values=(self.opening, self.closing))

    def answers(self, prompts: Ids) -> Ids:
        length = prompts.shape[1] - 2
        grid = np.repeat(prompts[:, None], 1 + length, 1)  # Each row keeps the prompt's brackets.
        for row, column in product(range(1, 1 + length), repeat=2):
            above = grid[:, row - 1, column - 1 : column + 2].T
            grid[:, row, column] = self._next_tokens(grid[:, row, column - 1], *above)
        return grid[:, 1:].reshape(len(prompts), -1)

    def position_ids(self, tokens: Ids) -> Ids:
        length = self.answer_kind.length(tokens.shape[1])
        return every_combination(range(length + 1), range(length + 2)).T[:-1]

    def windows(self) -> Ids:
        """Each has the query, the three tokens above from left to right, and the next token."""
        cells, opening, closing = range(self.choices), [self.opening], [self.closing]
        kinds = [
            (opening, opening, cells, [*cells, *closing]),  # The next token is a row's first cell.
            (cells, cells, cells, [*cells, *closing]),
            (cells, cells, closing, [ABSENT]),  # The row is full.
        ]
        near = np.hstack([every_combination(*kind) for kind in kinds])
        found = np.vstack([near, self._next_tokens(*near)]).T
        ends = [[self.closing, x, ABSENT, ABSENT, self.opening] for x in (self.closing, ABSENT)]
        kept = [0, *(2 + column for _, column in self.read_above), 4]
        return np.unique(np.vstack([found, ends])[:, kept], axis=0)

    def parse(self, text: str) -> Ids:
        return self.prompts(np.array([parse(text, self.names, 0)], np.int64))[0]

    def format(self, tokens: Ids) -> str:
        return joint(self.names).join(self.names[token] for token in tokens[1:-1])

    def format_answer(self, answer: Ids) -> str:
        """The rows, each in its brackets."""
        return joint(self.names).join(self.symbols[token] for token in answer)

    def format_working(self, prompt: Ids, answer: Ids) -> str:
        rows = np.concatenate([prompt, answer]).reshape(-1, len(prompt))
        return "\n".join(" ".join(self.symbols[token] for token in row) for row in rows)
