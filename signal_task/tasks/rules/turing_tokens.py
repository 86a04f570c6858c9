"""A Turing machine's run as text: one line for each step, and a local rule for the next token.

A line is `[`, the tape's cells and `]`. A cell is a symbol, with the state if the head is there.
The query at column c writes column c + 1, from the tokens above it at c, c + 1 and c + 2. Past the
end of that line, its `]` stands in. If the head leaves the tape on the left, the next line is
*shifted* one cell to the right. Its cells are marked, so that each query knows this of its line.
"""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from signal_task.tasks.rules.turing_table import Configuration, TuringTable
from signal_task.tasks.rules.windows import every_combination
from signal_task.tasks.text import Ids

NONE = -1  # the state of a cell that the head is not on
LONGEST_PATTERN = 6  # cells; a longer line has no window that a line of so many lacks


class TuringTokens:
    """The tokens are the symbols, the pairs of a state and a symbol, the marked symbols, the
    marked pairs of a state and the blank, `[`, `]`, and the end mark."""

    def __init__(self, table: TuringTable) -> None:
        self.width, states = len(table.symbols), len(table.states)
        symbols, pairs = range(self.width), list(product(range(states), range(self.width)))
        cells = [(NONE, x) for x in symbols] + pairs
        self.first_marked = len(cells)
        cells += [(NONE, x) for x in symbols] + [(state, 0) for state in range(states)]
        self.open, self.close, self.end = range(len(cells), len(cells) + 3)
        self.state, self.symbol = np.array(cells + [(NONE, 0)] * 3).T
        # For each token, what the machine does if the head is on it.
        found = [None if q == NONE else table.transitions[q][x] for q, x in cells] + [None] * 3
        self.writes, self.move, self.next_state = np.array([x or (0, 0, 0) for x in found]).T
        self.has_head = self.state != NONE
        self.halts = self.has_head & np.array([x is None for x in found])
        self.leaves = np.where(self.has_head, self.writes, self.symbol)  # once the head has moved
        self.shifted_heads = self.marked_head(np.unique(self.next_state[self.move < 0]))

    def head(self, state: Ids | int, symbol: Ids | int) -> Ids | int:
        return (state + 1) * self.width + symbol

    def marked_head(self, state: Ids) -> Ids:
        return self.first_marked + self.width + state

    def is_marked(self, tokens: Ids) -> NDArray[np.bool_]:
        return (self.first_marked <= tokens) & (tokens < self.open)

    def line(self, configuration: Configuration, shifted: bool = False) -> list[int]:
        tape, head, state = configuration
        cells = [self.first_marked + x for x in tape] if shifted else list(tape)
        cells[head] = int(
            self.marked_head(np.array(state)) if shifted else self.head(state, tape[head])
        )
        return [self.open, *cells, self.close]

    def next_token(self, query: Ids, left: Ids, above: Ids, right: Ids) -> Ids:
        """`above` stands over the token that is written. The first condition that holds decides."""
        moved, symbol = self.next_state, self.symbol[above]
        cases: list[tuple[Any, Any]] = [
            (query == self.close, self.open),
            (self.is_marked(query) & (left == self.close), self.close),
            (self.is_marked(query), self.first_marked + self.leaves[left]),
            (self.halts[above], self.end),
            ((self.move[above] < 0) & (left == self.open), self.marked_head(moved[above])),
            (self.move[above] != 0, self.writes[above]),
            (self.has_head[above], self.head(moved[above], self.writes[above])),
            (self.move[left] > 0, self.head(moved[left], symbol)),  # Under ], a blank is added.
            (above == self.close, self.close),
            (self.move[right] < 0, self.head(moved[right], symbol)),
        ]
        return np.select([x for x, _ in cases], [x for _, x in cases], default=symbol)

    def continued(self, prompts: Ids, more: int) -> Ids:
        """The prompts and so many more tokens. After the end mark, it is repeated."""
        text = np.pad(prompts, [(0, 0), (0, more)])
        rows, start = np.arange(len(text))[:, None], prompts.shape[1] - 1
        own = np.full((len(text), 1), start)  # where the query's line starts
        above = np.zeros_like(own)
        for position in range(start, start + more):
            query = text[:, position]
            keys = text[rows, np.minimum(above + position - own + np.arange(3), own - 1)]
            found = np.where(query == self.end, self.end, self.next_token(query, *keys.T))
            text[:, position + 1], opens = found, (found == self.open)[:, None]
            above, own = np.where(opens, own, above), np.where(opens, position + 1, own)
        return text

    def ids(self, text: Ids) -> Ids:
        """(batch, n, 3): each token's line, its column, and whether it ends its line."""
        opens, places = text == self.open, np.arange(text.shape[1], dtype=np.int32)
        lines, starts = opens.cumsum(1, np.int32), np.maximum.accumulate(opens * places, axis=1)
        # Generating does this for every token, and is quicker if each axis lies in one piece.
        return np.stack([lines, places - starts, text == self.close]).transpose(1, 2, 0)

    def key_positions(self, text: Ids) -> Ids:
        """(batch, n, 3): where each query's three keys stand, from the second line on."""
        columns, places = self.ids(text)[..., 1], np.arange(text.shape[1])
        close = (places - columns - 1).clip(0)  # of the line above
        above = close - np.take_along_axis(columns, close, 1)
        return np.minimum((above + columns)[..., None] + np.arange(3), close[..., None])

    def windows_in(self, text: Ids, first: int) -> Ids:
        """(batch, queries from `first` on, 5). The last token of the text is no query."""
        keys = text[np.arange(len(text))[:, None, None], self.key_positions(text)]
        return np.dstack([text[:, first:-1], keys[:, first:-1], text[:, first + 1 :]])

    def windows(self) -> Ids:
        """A window follows from four tokens of the line above, and from what the head does if it
        is not among them. So short lines give every window, with only those four left free."""
        found, seen = [], set()
        for cells in range(1, LONGEST_PATTERN + 1):
            for head, column in product(range(1, cells + 1), range(cells + 3)):
                near = range(column - 1, column + 3)
                kinds = tuple((x < 0, x == 0, x == head, x > cells) for x in near)
                if (pattern := (kinds, head == 1, head < column, column > cells + 1)) not in seen:
                    seen.add(pattern)
                    found += [self._windows_at(x, column) for x in self._lines(cells, head, near)]
        return np.unique(np.vstack(found), axis=0)

    def _lines(self, cells: int, head: int, near: range) -> list[Ids]:
        """Prompts of so many cells: plain ones, and shifted ones if the head is on the first."""
        heads = np.arange(self.width, self.first_marked)
        kinds = [(0, heads), (self.first_marked, self.shifted_heads if head == 1 else heads[:0])]
        found = []
        for offset, tokens in kinds:
            if head not in near:  # One head of each kind stands for all.
                does = np.where(self.halts[tokens], 2, self.move[tokens])
                tokens = tokens[np.unique(does, return_index=True)[1]]
            options = [
                range(offset, offset + (self.width if x in near else 1))
                for x in range(1, cells + 1)
            ]
            options[head - 1] = tokens  # type: ignore[call-overload]
            found.append(every_combination([self.open], *options, [self.close], [self.open]).T)
        return found

    def _windows_at(self, prompts: Ids, column: int) -> Ids:
        first = prompts.shape[1] - 1
        text = self.continued(prompts, column + 1)
        windows = self.windows_in(text, first)
        in_line = ~np.isin(windows[:, 1:, 0], [self.open, self.end]).any(1)
        return windows[in_line, column]
