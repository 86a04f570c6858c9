"""A state machine as a whole task. Its author writes a start and a step, and the rest follows.

The model reads each input in turn, numbered 1, 2, …, then `=` with the id 0, and writes one token
for each column, numbered 1, 2, … So the column to work on is always at offset +1, and the column
before it and the token that was written for that are at offset 0.
"""

import inspect
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from signal_task.errors import UserError
from signal_task.labels import ABSENT
from signal_task.tasks.contract import Ids, Sampler
from signal_task.tasks.lessons import Lesson, longer, longer_is_the_point
from signal_task.tasks.notations import Numbers, Symbols
from signal_task.tasks.recipes import machine_recipe
from signal_task.tasks.text import joint, unused_name
from signal_task.tasks.transitions import tabulate
from signal_task.tasks.windows import WindowTask, every_combination

MAX_WRITTEN = 2000  # different tokens


class Machine(WindowTask):
    """Subclass with a `name`, `inputs` and a `start`, and write `step`."""

    inputs: Sequence[Any]  # an alphabet for each input, such as (DIGITS, DIGITS) or ("ab",)
    start: Hashable
    # It gives the next state and the output, from a state and one symbol of each input.
    step: Callable[..., tuple[Hashable, Hashable]]
    notation: Symbols = Symbols()
    nouns = ("inputs", "column")
    authored = WindowTask.authored | {"inputs", "start", "step", "finish", "notation"}

    def finish(self, state: Any) -> Hashable:
        """Define this for one more output after the last column, such as a remainder."""
        return None

    def __post_init__(self) -> None:
        if not all(hasattr(self, name) for name in ("inputs", "start", "step")):
            raise UserError(f"the {self.name} machine needs inputs, a start and a step")
        alphabets = _alphabets(self.name, self.inputs)
        self.alphabets = [[str(symbol) for symbol in alphabet] for alphabet in alphabets]
        self.notation.check(self.alphabets)
        self.table = tabulate(self.name, self.start, alphabets, self.step)
        self.choices, self.sharing = self.table.output.shape[1], len(alphabets) + 1
        self.finishes = type(self).finish is not Machine.finish
        self.writes_state = not self.table.column_and_output_settle_state
        self.reads_back = not (self.writes_state or self.table.output_settles_state)
        self._number_tokens()
        self.slots = _slots(len(alphabets))
        if isinstance(self.notation, Numbers):
            vars(self).setdefault("unit", "digits")
        if self.writes_state:
            self.training_notice = (
                "A column and its output do not show this machine's state, so the model writes "
                "the state beside each output, as a chain of thought. Answers are given without it."
            )
        super().__post_init__()

    def _number_tokens(self) -> None:
        """Each input has tokens of its own, and so have the outputs: keys that share an id can be
        told apart only by their content. With `finish`, one more column marks the inputs' end."""
        table = self.table
        names: list[str] = []
        self.first_tokens = []  # of each input
        for i, alphabet in enumerate(self.alphabets):
            self.first_tokens.append(len(names))
            names += [x + "'" * i for x in ([*alphabet, "end"] if self.finishes else alphabet)]
        self.first_written = len(names)
        shown = table.next_state if self.writes_state else np.zeros_like(table.next_state)
        pairs, token = np.unique([table.output.ravel(), shown.ravel()], axis=1, return_inverse=True)
        if len(pairs.T) > MAX_WRITTEN:
            raise UserError(f"the {self.name} machine would write over {MAX_WRITTEN:,} tokens")
        self.outputs = [str(table.outputs[output]) for output in pairs[0]]  # of each written token
        self.between = joint(self.outputs)
        for output, state in zip(self.outputs, pairs[1], strict=True):
            names.append(f">{output}/{table.states[state]}" if self.writes_state else f">{output}")
        self.written = self.first_written + token.reshape(shown.shape)  # (states, columns)
        self.next_state = table.next_state
        if self.finishes:
            last = [str(self.finish(state)) for state in table.states]
            different = list(dict.fromkeys(last))
            tokens = [len(names) + different.index(output) for output in last]
            self.written = np.column_stack([self.written, tokens])
            self.next_state = np.column_stack([self.next_state, range(len(last))])
            self.outputs += different
            names += [f">{output or 'end'}" for output in different]
        self.symbols = _all_different(names)
        symbols = every_combination(*(range(len(alphabet)) for alphabet in self.alphabets)).T
        if self.finishes:
            symbols = np.vstack([symbols, [len(alphabet) for alphabet in self.alphabets]])
        self.column_tokens = symbols + self.first_tokens  # (columns, inputs)

    def default_settings(self) -> dict[str, Any]:
        """A head with no work would never settle, and would spoil the proof. So there is a second
        head only if the state must be read off the column before."""
        depth = max(map(len, self.table.paths))
        return machine_recipe(2 if self.reads_back else 1, self.written.size, depth)

    @property
    def rule(self) -> str:
        states, columns = self.table.output.shape
        return f"the machine's table, of {states:,} states and {states * columns:,} transitions"

    @property
    def state_name(self) -> str:
        """The word that `step` uses for the state, such as borrow, says what it means."""
        name = next(iter(inspect.signature(self.step).parameters)).replace("_", " ")
        return "state" if name in ("state", "args") or len(name) < 3 else f"state ({name})"

    @property
    def lesson(self) -> Lesson:
        short, long = self._example(3), self._example(longer(self.max_len))
        return Lesson(
            f"{self.name.replace('_', ' ').capitalize()}: a transformer runs a state machine",
            [
                "The model writes one token for each column of the input. What is right depends "
                f"on the {self.state_name}, which sums up the columns so far. "
                f"{self.notation.explanation}",
                longer_is_the_point(self.max_len, self.unit),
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
        return len(self.alphabets) * self.longest_answer(length)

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
        return np.concatenate([np.tile(numbers, len(self.alphabets)), [0], numbers[:-1]])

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
        paths = [path for path in self.table.paths if len(path) < length]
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
        return self.prompts(self._columns(self.notation.read(text, self.alphabets)[None]))[0]

    def format(self, tokens: Ids) -> str:
        return self.notation.write(self._symbols(tokens[None])[0], self.alphabets)

    def format_answer(self, answer: Ids) -> str:
        """The outputs without any state. A model may also write a token that is no output: ?."""
        numbers = answer - self.first_written
        outputs = [self.outputs[i] if 0 <= i < len(self.outputs) else "?" for i in numbers]
        last = outputs.pop() if self.finishes else ""
        return f"{self.notation.answer(outputs, self.between)} {last}".strip()

    def format_working(self, prompt: Ids, answer: Ids) -> str | None:
        if not (self.writes_state or self.notation.last_only):
            return None
        return " ".join(self.answer_kind.vocabulary[token].removeprefix(">") for token in answer)

    def _symbols(self, prompts: Ids) -> Ids:
        """(batch, inputs, length): each symbol's number in its alphabet."""
        tokens = prompts.reshape(len(prompts), len(self.alphabets), -1)
        tokens = tokens[..., :-1] if self.finishes else tokens
        return tokens - np.array(self.first_tokens)[:, None]

    def _columns(self, symbols: Ids) -> Ids:
        sizes = [len(alphabet) for alphabet in self.alphabets]
        return np.ravel_multi_index(tuple(symbols.transpose(1, 0, 2)), sizes)


def _alphabets(name: str, inputs: Sequence[Any]) -> list[Sequence[Any]]:
    """One alphabet may be given bare, as a string or a range."""
    alphabets = [inputs] if isinstance(inputs, str | range) else list(inputs)
    for alphabet in alphabets or [None]:
        if not isinstance(alphabet, Sequence) or not len(alphabet):
            raise UserError(f"the {name} machine's inputs are alphabets, such as (DIGITS, 'ab')")
        names = {str(symbol) for symbol in alphabet[:MAX_WRITTEN]}
        if len(names) < len(alphabet[:MAX_WRITTEN]) or "" in names:
            raise UserError(f"the {name} machine needs different symbols in each alphabet")
        if len(alphabet) > MAX_WRITTEN:
            raise UserError(f"the {name} machine has an alphabet of over {MAX_WRITTEN:,} symbols")
    return alphabets


def _slots(inputs: int) -> dict[str, tuple[int]]:
    names = [f", input {i + 1}" for i in range(inputs)] if inputs > 1 else [""]
    return {
        **{f"this column{name}": (1,) for name in names},
        **{f"the column before{name}": (0,) for name in names},
        "the token just written": (0,),
    }


def _all_different(names: Iterable[str]) -> list[str]:
    found: dict[str, None] = {}
    for name in names:
        found[unused_name(name, found)] = None
    return list(found)
