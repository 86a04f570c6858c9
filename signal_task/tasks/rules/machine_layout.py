"""A state machine's table as tokens, position ids and windows.

The model reads each input in turn, numbered 1, 2, …, then `=` with the id 0, and writes one token
for each column, numbered 1, 2, … So the column to work on is always at offset +1, and the column
before it and the token that was written for that are at offset 0.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from signal_task.config import Config
from signal_task.errors import UserError
from signal_task.labels import ABSENT
from signal_task.tasks.lessons import Lesson, beyond_training, longer
from signal_task.tasks.rules.layout import About, Layout
from signal_task.tasks.rules.machine_table import MachineTable
from signal_task.tasks.rules.notations import Joined, Numbers, Symbols, Verdict
from signal_task.tasks.rules.recipes import machine_recipe
from signal_task.tasks.rules.windows import every_combination
from signal_task.tasks.sources import Sampler
from signal_task.tasks.text import Ids, all_different, joint

MAX_WRITTEN = 2000  # different tokens


class MachineLayout(Layout):
    table: MachineTable
    nouns = ("inputs", "column")

    def __init__(
        self, config: Config, about: About, table: MachineTable, notation: Symbols
    ) -> None:
        super().__init__(config, about, table)
        self.notation, self.typing = notation, notation.typing(table.alphabets)
        self.shortest = 0 if table.answers_empty else 1
        self.sizes = [len(alphabet) for alphabet in table.alphabets]
        self.finishes, self.paths = table.finish is not None, table.paths()
        self.next_state, output = np.array(table.next_state), np.array(table.output)
        self.choices, self.sharing = output.shape[1], len(self.sizes) + 1
        self.slots = _slots(len(self.sizes))
        self.unit = "digits" if isinstance(notation, Numbers) else "symbols"
        column_and_output = output * self.choices + np.arange(self.choices)
        self.writes_state = not _settles(column_and_output, self.next_state)
        self.reads_back = not (self.writes_state or _settles(output, self.next_state))
        self._number_tokens(output)
        hides = self.writes_state or notation.last_only or "" in table.outputs
        self._shows_every_token = not (hides or isinstance(notation, Verdict | Joined))
        if isinstance(notation, Verdict):
            self.answer_kind.notice = "The model writes each state, as a chain of thought."
        if self.writes_state:
            self.answer_kind.notice = (
                "A column and its output do not show this machine's state, so the model writes "
                "the state beside each output, as a chain of thought. Answers are given without it."
            )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.table.answers_empty and self.lengths[0] == 1:
            self.lengths = range(self.max_len + 1)

    def _number_tokens(self, output: Ids) -> None:
        """Each input has tokens of its own, and so have the outputs: keys that share an id can be
        told apart only by their content. With `finish`, one more column marks the inputs' end."""
        table = self.table
        names: list[str] = []
        self.first_tokens = []  # of each input
        for i, alphabet in enumerate(table.alphabets):
            self.first_tokens.append(len(names))
            names += [x + "'" * i for x in ([*alphabet, "end"] if self.finishes else alphabet)]
        self.first_written = len(names)

        shown = self.next_state if self.writes_state else np.zeros_like(self.next_state)
        pairs, token = np.unique([output.ravel(), shown.ravel()], axis=1, return_inverse=True)
        if len(pairs.T) > MAX_WRITTEN:
            raise UserError(f"the {self.name} machine would write over {MAX_WRITTEN:,} tokens")
        self.outputs = [table.outputs[number] for number in pairs[0]]  # of each written token
        for text, state in zip(self.outputs, pairs[1], strict=True):
            names.append(f">{text}/{table.states[state]}" if self.writes_state else f">{text}")
        self.written = self.first_written + token.reshape(shown.shape)  # (states, columns)
        self.last_outputs = list(dict.fromkeys(table.finish or ()))  # of the tokens after those
        if table.finish:
            tokens = [len(names) + self.last_outputs.index(text) for text in table.finish]
            self.written = np.column_stack([self.written, tokens])
            self.next_state = np.column_stack([self.next_state, range(len(tokens))])
            names += [f">{text or 'end'}" for text in self.last_outputs]
        self.symbols = all_different(names)

        symbols = every_combination(*map(range, self.sizes)).T
        if self.finishes:
            symbols = np.vstack([symbols, self.sizes])
        self.column_tokens = symbols + self.first_tokens  # (columns, inputs)
        # With empty outputs, only its text can tell the last output from the others.
        texts = [*self.outputs, *self.last_outputs] if "" in self.outputs else self.outputs
        self.between = joint([text for text in texts if text])
        self.unknown = "\ufffd" if "?" in [*self.outputs, *self.last_outputs] else "?"

    def recipe(self) -> dict[str, Any]:
        """A head with no work would never settle, and would spoil the proof. So there is a second
        head only if the state must be read off the column before."""
        depth = max(map(len, self.paths))
        return machine_recipe(2 if self.reads_back else 1, self.written.size, depth)

    @property
    def rule(self) -> str:
        states = len(self.table.states)
        return (
            f"the machine's table, of {states:,} states and {states * self.choices:,} transitions"
        )

    @property
    def state_name(self) -> str:
        word = self.table.state_word
        return word if word == "state" else f"state ({word})"

    @cached_property
    def lesson(self) -> Lesson:
        short, long = self._example(3), self._example(longer(self.max_len))
        return Lesson(
            f"{self.title}: a transformer runs a state machine",
            [
                "The model writes one token for each column of the input. What is right depends "
                f"on the {self.state_name}, which sums up the columns so far. "
                f"{self.notation.explanation}",
                beyond_training(self.max_len, self.unit),
            ],
            {"A short input": short, "Longer than in training": long},
        )

    def _example(self, length: int) -> str:
        """Of some random inputs, the one that changes the state most often teaches the most.
        A tie goes to one that ends in the start state, such as a difference with no borrow left."""
        prompts = self.sample(np.random.default_rng(0), 20, length)
        states = self._states_along(self._columns(self._symbols(prompts)))
        # No column reads the last state, so a change to it does not count.
        changes = np.count_nonzero(np.diff(states[:, :-1]), axis=1)
        best = max(range(len(prompts)), key=lambda i: (changes[i], states[i, -1] == 0))
        return self.format(prompts[best])

    def prompt_size(self, length: int) -> int:
        return len(self.sizes) * self.longest_answer(length)

    def longest_answer(self, length: int) -> int:
        return length + 1 if self.finishes else length

    def prompts(self, columns: Ids) -> Ids:
        if self.finishes:
            columns = np.pad(columns, [(0, 0), (0, 1)], constant_values=self.choices)
        return self.column_tokens[columns].transpose(0, 2, 1).reshape(len(columns), -1)

    def answers(self, prompts: Ids) -> Ids:
        columns = self._columns(self._symbols(prompts))
        if self.finishes:
            columns = np.pad(columns, [(0, 0), (0, 1)], constant_values=self.choices)
        return self.written[self._states_along(columns)[:, :-1], columns]

    def _states_along(self, columns: Ids) -> Ids:
        """(batch, length + 1): the start state, and then the state after each column."""
        states = [np.zeros(len(columns), np.int64)]
        for column in columns.T:
            states.append(self.next_state[states[-1], column])
        return np.column_stack(states)

    def position_ids(self, tokens: Ids) -> Ids:
        numbers = np.arange(1, 1 + self.longest_answer(self.answer_kind.length(tokens.shape[1])))
        return np.concatenate([np.tile(numbers, len(self.sizes)), [0], numbers[:-1]])

    def windows(self) -> Ids:
        """A window is a transition and the column after it, or else the very first column."""
        tokens, equals = self.column_tokens, len(self.symbols)
        first = np.arange(self.choices)
        start = np.full(self.choices, equals)
        nothing = np.full_like(tokens[first], ABSENT)
        opening = np.column_stack([start, tokens[first], nothing, start, self.written[0, first]])
        state, before, column = every_combination(
            range(len(self.written)), range(self.choices), range(len(tokens))
        )
        query, now = self.written[state, before], self.next_state[state, before]
        later = [query, tokens[column], tokens[before], query, self.written[now, column]]
        return np.vstack([opening, np.column_stack(later)])

    def sample_balanced(self, rng: Generator, size: int, length: int) -> Ids:
        """Each input goes straight to a state, all of them equally often, and then on at random."""
        paths = [path for path in self.paths if len(path) < max(1, length)]
        columns = rng.integers(self.choices, size=(size, length))
        for row, target in zip(columns, rng.integers(len(paths), size=size), strict=True):
            row[: len(paths[target])] = paths[target]
        return self.prompts(columns)

    @property
    def training_samplers(self) -> tuple[Sampler, Sampler]:
        return self.sample_balanced, self._sample_skewed if self.reads_back else self.sample

    def _sample_skewed(self, rng: Generator, size: int, length: int) -> Ids:
        """If the output is a parity of three tokens, then on uniform inputs no one of them says
        anything alone, and no head is drawn to it. So here the first symbols are more common."""
        return self.prompts(rng.integers(self.choices, size=(2, size, length)).min(0))

    def standard_rows(self, rows: Ids) -> Ids:
        symbols = self._symbols(self.answer_kind.inputs(rows))
        return self._columns(self.notation.standard(symbols, self.max_len))

    def parse(self, text: str) -> Ids:
        return self.prompts(self._columns(self.notation.turned(self.typing.read(text))[None]))[0]

    def format(self, tokens: Ids) -> str:
        return self.typing.write(self.notation.turned(self._symbols(tokens[None])[0]))

    def format_answer(self, answer: Ids) -> str:
        """The outputs without any state. A model may also write a token that is no output: ?."""

        def text(number: int, texts: list[str]) -> str:
            return texts[number] if 0 <= number < len(texts) else self.unknown

        numbers = (answer - self.first_written).tolist()
        last = text(numbers.pop() - len(self.outputs), self.last_outputs) if self.finishes else ""
        return self.notation.answer([text(x, self.outputs) for x in numbers], last, self.between)

    def format_working(self, prompt: Ids, answer: Ids) -> str | None:
        if self._shows_every_token:
            return None
        return " ".join(self.answer_kind.vocabulary[token].removeprefix(">") for token in answer)

    def _symbols(self, prompts: Ids) -> Ids:
        """(batch, inputs, length): each symbol's number in its alphabet."""
        tokens = prompts.reshape(len(prompts), len(self.sizes), -1)
        tokens = tokens[..., :-1] if self.finishes else tokens
        return tokens - np.array(self.first_tokens)[:, None]

    def _columns(self, symbols: Ids) -> Ids:
        return np.ravel_multi_index(tuple(symbols.transpose(1, 0, 2)), self.sizes)


def _settles(known: Ids, states: Ids) -> bool:
    """Whether transitions that agree in what is known also agree in the next state."""
    return len(np.unique(known)) == len(np.unique(known * len(states) + states))


def _slots(inputs: int) -> dict[str, tuple[int]]:
    names = [f", input {i + 1}" for i in range(inputs)] if inputs > 1 else [""]
    return {
        **{f"this column{name}": (1,) for name in names},
        **{f"the column before{name}": (0,) for name in names},
        "the token just written": (0,),
    }
