"""A grid's table as tokens, position ids and windows.

The input is row 0, and the model writes as many more rows as a row has cells. Each row starts with
`|` in column 0. The prompt also holds a right margin of two more `|` for each row that will be
read, so that a head finds a key at its offset even at the edge.
"""

from itertools import product
from typing import Any

import numpy as np

from signal_task.config import Config
from signal_task.tasks.rules.grid_table import ABOVE, LEFT, NEIGHBOURS, GridTable
from signal_task.tasks.rules.layout import About, Layout
from signal_task.tasks.rules.recipes import grid_recipe
from signal_task.tasks.rules.windows import every_combination
from signal_task.tasks.text import Ids, unused_name
from signal_task.tasks.typed import TypedSymbols


class GridLayout(Layout):
    table: GridTable
    separated, unit, nouns = False, "cells", ("rows", "cell")

    def __init__(self, config: Config, about: About, table: GridTable) -> None:
        super().__init__(config, about, table)
        self.symbols = [*table.values, unused_name("|", table.values)]
        self.typing = TypedSymbols([table.values])
        self.edge = self.choices = len(table.values)
        self.cells = np.reshape(table.cells, [self.choices] * len(table.reads))
        # The query is the cell on the left. The token above also shows where a row ends.
        self.read_above = sorted({*table.reads, ABOVE} - {LEFT})
        self.slots = {NEIGHBOURS[row, column]: (row, column + 1) for row, column in self.read_above}

    def _next_tokens(self, left: Ids, above_left: Ids, above: Ids, above_right: Ids) -> Ids:
        near = dict(zip(NEIGHBOURS, [left, above_left, above, above_right], strict=True))
        inside = [np.where(near[x] < self.choices, near[x], 0) for x in self.table.reads]
        return np.where(above == self.edge, self.edge, self.cells[tuple(inside)])

    def recipe(self) -> dict[str, Any]:
        return grid_recipe(len(self.slots), self.choices, self.cells.size)

    @property
    def rule(self) -> str:
        return f"the table of cell, of {self.cells.size:,} entries"

    def prompt_size(self, length: int) -> int:
        return 1 + length + 2 * length + 1  # It ends with the mark that starts row 1.

    def longest_answer(self, length: int) -> int:
        return length * (length + 1) - 1

    def prompts(self, columns: Ids) -> Ids:
        return np.pad(columns, [(0, 0), (1, 2 * columns.shape[1] + 1)], constant_values=self.edge)

    def answers(self, prompts: Ids) -> Ids:
        length = self.answer_kind.input_length(prompts.shape[1])
        grid = np.full((len(prompts), 1 + length, length + 2), self.edge)
        grid[:, 0] = prompts[:, : length + 2]
        for row, column in product(range(1, 1 + length), repeat=2):
            above = grid[:, row - 1, column - 1 : column + 2].T
            grid[:, row, column] = self._next_tokens(grid[:, row, column - 1], *above)
        return grid[:, 1:, :-1].reshape(len(prompts), -1)[:, 1:]

    def position_ids(self, tokens: Ids) -> Ids:
        length = self.answer_kind.length(tokens.shape[1])
        grid = every_combination(range(length + 1), range(length + 1)).T
        margin = every_combination(range(length), [length + 1, length + 2]).T
        return np.vstack([grid[: length + 1], margin, grid[length + 1 : -1]])

    def windows(self) -> Ids:
        """Each has the query, the tokens that are read above it, and the next token."""
        cells, edge = range(self.choices), [self.edge]
        kinds = [
            (edge, edge, cells, [*cells, *edge]),  # The next token is a row's first cell.
            (cells, cells, cells, [*cells, *edge]),
            (cells, cells, edge, edge),  # The row is full.
        ]
        near = np.hstack([every_combination(*kind) for kind in kinds])
        near = near[:, self._can_occur(*near[:3])]
        found = np.vstack([near, self._next_tokens(*near)]).T
        kept = [0, *(2 + column for _, column in self.read_above), 4]
        return np.unique(found[:, kept], axis=0)

    def _can_occur(self, left: Ids, above_left: Ids, above: Ids) -> Any:
        """The cell on the left was written from two of the same neighbours. A window in which no
        choice of its other two neighbours gives that cell is in no grid."""
        possible = left == self.edge
        for tokens in product(range(self.edge + 1), repeat=2):
            its_left, its_above_left = (np.full_like(left, token) for token in tokens)
            possible |= self._next_tokens(its_left, its_above_left, above_left, above) == left
        return possible

    def parse(self, text: str) -> Ids:
        return self.prompts(self.typing.read(text))[0]

    def format(self, tokens: Ids) -> str:
        return self.typing.write([tokens[tokens != self.edge]])

    def format_working(self, prompt: Ids, answer: Ids) -> str:
        width = 1 + self.answer_kind.input_length(len(prompt))
        rows = np.concatenate([prompt[:width], [self.edge], answer]).reshape(-1, width)
        return "\n".join(" ".join(self.symbols[token] for token in row[1:]) for row in rows)
