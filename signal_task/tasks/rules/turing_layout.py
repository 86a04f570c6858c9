"""A Turing machine's table as a task. The prompt is the first line of the run and the next `[`."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.random import Generator

from signal_task.config import Config
from signal_task.errors import UserError
from signal_task.labels import ABSENT, IGNORED
from signal_task.tasks.lessons import Lesson, turing_lesson
from signal_task.tasks.next_token import NextTokens
from signal_task.tasks.rules.layout import About, Layout
from signal_task.tasks.rules.recipes import turing_recipe
from signal_task.tasks.rules.turing_table import TuringTable
from signal_task.tasks.rules.turing_tapes import Tapes
from signal_task.tasks.rules.turing_tokens import TuringTokens
from signal_task.tasks.rules.windows import every_combination
from signal_task.tasks.sources import Sampler
from signal_task.tasks.text import Ids, all_different
from signal_task.tasks.typed import TypedSymbols

MAX_TOKENS = 10_000  # of one run


class TuringLayout(Layout):
    table: TuringTable
    answer_kind: "Runs"
    separated, ends, unit, nouns = False, True, "cells", ("tapes", "token")
    slots = {  # noqa: RUF012
        "the cell above and to the left": (-1, 0),
        "the cell above": (-1, 1),
        "the cell above and to the right": (-1, 2),
    }

    def __init__(self, config: Config, about: About, table: TuringTable) -> None:
        super().__init__(config, about, table)
        self.tokens, self.choices = TuringTokens(table), len(table.symbols)
        # A blank that is a space could not be seen, and one that is a box is hard to type.
        self.blank = (
            "_" if "_" not in table.symbols and table.symbols[0] in " □" else table.symbols[0]
        )
        self.head_mark = next(x for x in "@^>▸" if not any(x in each for each in table.symbols))
        self.typing = TypedSymbols([[self.blank, *table.symbols[1:], self.head_mark]])
        self.symbols = all_different([*map(self._name, range(self.tokens.open)), "[", "]"])
        self.answer_kind = Runs(self, config.max_tokens)

    def _name(self, token: int) -> str:
        symbol, state = self.tokens.symbol[token], self.tokens.state[token]
        name = self.table.symbols[symbol] if symbol else self.blank
        name = f"{self.table.states[state]}:{name}" if self.tokens.has_head[token] else name
        return f"{name}*" if token >= self.tokens.first_marked else name

    def recipe(self) -> dict[str, Any]:
        """A head with no work would never settle. The cell above and to the right matters only
        if the machine moves left, and the one to the left only if it moves at all."""
        moves = self.tokens.move
        return turing_recipe(len(self.symbols), 1 + int(moves.any()) + int((moves < 0).any()))

    @cached_property
    def source(self) -> Tapes:
        return Tapes(self, self._config)

    @cached_property
    def lesson(self) -> Lesson:
        drawn = [self.source.examples(np.random.default_rng(0), 1, n)[0] for n in (3, 12)]
        return turing_lesson(
            self.max_len, self.head_mark, self.about.example, *map(self.format, drawn)
        )

    @property
    def rule(self) -> str:
        table = self.table
        return (
            f"the Turing machine's table, of {len(table.states)} states and {len(table.symbols)} "
            "symbols, for any number of steps; the model stops exactly when the machine halts"
        )

    def prompt_size(self, length: int) -> int:
        return length + 3

    def longest_answer(self, length: int) -> int:
        """Training sees two lines of a run, each of which may have grown by a cell."""
        return 2 * length + 5

    def prompts(self, columns: Ids, heads: Ids | int = 0, states: Ids | int = 0) -> Ids:
        cells, rows = columns.copy(), np.arange(len(columns))
        cells[rows, heads] = self.tokens.head(states, cells[rows, heads])
        opens = np.full((len(cells), 1), self.tokens.open)
        return np.hstack([opens, cells, 0 * opens + self.tokens.close, opens])

    def count_prompts(self, length: int) -> int:
        return int(length * self.choices**length)

    def every_prompt(self, length: int) -> Ids:
        heads, *cells = every_combination(range(length), *[range(self.choices)] * length)
        return self.prompts(np.transpose(cells), heads)

    def sample(self, rng: Generator, size: int, length: int) -> Ids:
        """Tapes like the machine's example, or with no blank. The head is on the first cell."""
        used = {*self._typed(self.about.example or "")} - {self.choices}
        usual = range(1 if self.choices > 2 else 0, self.choices)
        return self.prompts(rng.choice(sorted(used) if len(used) > 1 else usual, (size, length)))

    def sample_balanced(self, rng: Generator, size: int, length: int) -> Ids:
        """Any symbols, with the head on any cell."""
        return self.prompts(
            rng.integers(self.choices, size=(size, length)), rng.integers(length, size=size)
        )

    @property
    def training_samplers(self) -> tuple[Sampler, Sampler]:
        return self._sample_shifted, self._sample_any_state

    def _sample_any_state(self, rng: Generator, size: int, length: int) -> Ids:
        cells, heads = (
            rng.integers(self.choices, size=(size, length)),
            rng.integers(length, size=size),
        )
        return self.prompts(cells, heads, rng.integers(len(self.table.states), size=size))

    def _sample_shifted(self, rng: Generator, size: int, length: int) -> Ids:
        """Lines as they are just after the head has left the tape on the left."""
        prompts, tokens = self._sample_any_state(rng, size, length), self.tokens
        if len(tokens.shifted_heads):
            prompts[:, 1:-2] = tokens.first_marked + tokens.symbol[prompts[:, 1:-2]]
            prompts[:, 1] = rng.choice(tokens.shifted_heads, size)
        return prompts

    def label(self, tokens: Ids) -> Ids:
        """A row may hold any number of steps."""
        keys = tokens[np.arange(len(tokens))[:, None, None], self.tokens.key_positions(tokens)]
        following = self.tokens.next_token(tokens, *keys.transpose(2, 0, 1))
        asked = np.arange(tokens.shape[1]) >= self.answer_kind.before_the_answer(tokens) - 1
        return np.where(asked & (tokens != self.tokens.end), following, IGNORED)

    def standard_rows(self, rows: Ids) -> Ids:
        return self.answer_kind.rows(self.answer_kind.inputs(rows))

    def position_ids(self, tokens: Ids) -> Ids:
        return self.tokens.ids(tokens)

    def windows(self) -> Ids:
        return self.tokens.windows()

    def windows_in(self, rows: Ids) -> Ids:
        """A row that has ended repeats its first window, so that all rows have as many."""
        kind = self.answer_kind
        text = self.tokens.continued(
            kind.inputs(rows), self.longest_answer(kind.length_of(rows)) + 1
        )
        found = self.tokens.windows_in(text, kind.before_the_answer(rows) - 1)
        return np.where(found[..., :1] == self.tokens.end, found[:, :1], found)

    def landmarks_in(self, rows: Ids) -> dict[str, Ids]:
        first = self.answer_kind.before_the_answer(rows) - 1
        keys = self.tokens.key_positions(rows)
        # Where one ] stands in for several places, a head's weight does not tell them apart.
        keys[(rows == self.tokens.end) | (keys[..., 1] == keys[..., 2])] = ABSENT
        return dict(zip(self.slots, keys[:, first:].transpose(2, 0, 1), strict=True))

    @property
    def own_blank(self) -> str:
        """The blank as the machine's file has it, unless spaces already part the symbols."""
        return self.blank if self.typing.joints[0] else self.table.symbols[0]

    def _typed(self, text: str) -> list[int]:
        return self.typing.read(text.replace(self.own_blank, self.blank))[0].tolist()

    def parse(self, text: str) -> Ids:
        typed = self._typed(text)
        head = typed.index(self.choices) if self.choices in typed else 0
        cells = [symbol for symbol in typed if symbol != self.choices]
        if len(typed) > len(cells) + 1:
            raise UserError(f"one {self.head_mark} marks the head's cell, and this input has more")
        return self.prompts(np.array([cells + [0] * (head == len(cells))]), head)[0]

    def format(self, tokens: Ids) -> str:
        cells, head = (
            self.tokens.symbol[tokens[1:-2]].tolist(),
            self.tokens.has_head[tokens[1:]].argmax(),
        )
        return self.typing.write([[*cells[:head], self.choices, *cells[head:]] if head else cells])

    def format_working(self, prompt: Ids, answer: Ids) -> str:
        """A line for each step. The head's cell has brackets, and the state follows the tape."""
        tokens, shown = self.tokens, []
        for step, line in enumerate(self.answer_kind.lines(prompt, answer.tolist())):
            names = [self.symbols[tokens.symbol[x]] for x in line]
            cells = [
                f"[{x}]" if on else f" {x} "
                for x, on in zip(names, tokens.has_head[line], strict=True)
            ]
            states = (self.table.states[x] for x in tokens.state[line] if x >= 0)
            shown.append(f"{step:<4}{''.join(cells)}  {' '.join(states)}")
        return "\n".join(shown)


class Runs(NextTokens):
    """A row in training holds the first steps of a run. An answer is the whole run."""

    task: TuringLayout
    open_ended = True

    def __init__(self, task: TuringLayout, max_tokens: int | None) -> None:
        super().__init__(task)
        self.places = max_tokens or MAX_TOKENS

    def limit(self, length: int) -> int:
        return self.places

    def rows(self, inputs: Ids) -> Ids:
        more = self.task.longest_answer(self.input_length(inputs.shape[1]))
        return self.task.tokens.continued(inputs, more)

    def inputs(self, rows: Ids) -> Ids:
        return rows[..., : 2 + (np.atleast_2d(rows)[0] == self.task.tokens.close).argmax()]

    def true_answer(self, prompt: Ids, places: int | None = None) -> list[int]:
        """From the plain simulator, and not from the local rule that the model is trained on."""
        tokens, places = self.task.tokens, places or self.places
        head = int(tokens.has_head[prompt[1:]].argmax())
        run = self.task.table.run(
            tokens.symbol[prompt[1:-2]].tolist(), head, tokens.state[prompt[1 + head]]
        )
        text, (tape, head, _) = [], next(run)
        for configuration in islice(run, places):
            shifted = len(configuration[0]) > len(tape) and not configuration[1]
            text += tokens.line(configuration, shifted)
            tape, head, _ = configuration
            if len(text) > places:
                break
        # The model finds that the machine has halted when it comes to the head's column.
        return [*text, tokens.open, *tape[:head], tokens.end][1 : 1 + places]

    def lines(self, prompt: Ids, answer: Sequence[int]) -> list[Ids]:
        """The cells of each whole line."""
        text, tokens = np.array([*prompt, *answer]), self.task.tokens
        pieces = np.split(text, np.flatnonzero(text >= tokens.close) + 1)
        return [x[x < tokens.open] for x in pieces if len(x) and x[-1] == tokens.close]

    def text(self, tokens: Sequence[int], prompt: Ids) -> str:
        """The state in which the machine halts, and the tape without its blank ends."""
        task, lines = self.task, self.lines(prompt, tokens)
        if self.is_cut(tokens):
            return f"no halt within {len(tokens):,} tokens, which held {len(lines) - 1:,} steps…"
        states = [int(state) for state in task.tokens.state[lines[-1]] if state >= 0]
        if len(states) != 1:
            return f"(the last line has {len(states)} heads)"
        word = task.table.states[states[0]]
        if task.table.accept is not None:
            word = "accept" if states[0] in task.table.accept else "reject"
        tape = task.typing.write([np.trim_zeros(task.tokens.symbol[lines[-1]])])
        return f"{word}: {tape.replace(task.blank, task.own_blank)}" if tape else f"{word}:"

    def says(self, tokens: Sequence[int], prompt: Ids, answer: str) -> bool:
        """The verdict or the state alone is an answer too."""
        text = self.text(tokens, prompt)
        return text == answer or text.startswith(f"{answer}: ") or text == f"{answer}:"

    def read_answer(self, prompt: Ids, text: str) -> list[int] | None:
        own = self.true_answer(prompt)
        return own if self.says(own, prompt, text) else None
