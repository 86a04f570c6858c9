"""Tasks: token ids (batch, steps) in, whole-number labels (batch, outputs) out.

A *length* is the number of letters after the signals. An input has `signals + length` steps.
"""

import re
from string import ascii_uppercase
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from signal_task.config import MAX_LENGTH, Config
from signal_task.errors import UserError, did_you_mean, quoted

Ids = NDArray[np.int64]
BLANK = "_"
TASKS: dict[str, type["Task"]] = {}


class Task:
    """Subclass with a `name` and write `label`. That makes the task available to `--task`."""

    name: ClassVar[str]
    order_matters: ClassVar[bool] = True
    signals = 0  # leading steps that ask the question

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            TASKS[cls.name] = cls

    def __init__(self, config: Config) -> None:
        self.max_len = config.max_len
        self.symbols = ascii_uppercase[: config.vocab_size]  # a symbol's id is its index

    def label(self, tokens: Ids) -> Ids:
        """The right answers, each from 0 to the length."""
        raise NotImplementedError

    @property
    def output_names(self) -> list[str]:
        outputs = self.label(np.zeros((1, self.steps), dtype=np.int64)).shape[1]
        return [f"answer {i + 1}" for i in range(outputs)] if outputs > 1 else ["answer"]

    @property
    def steps(self) -> int:
        return self.signals + self.max_len

    @property
    def classes(self) -> int:
        return self.max_len + 1

    @property
    def num_inputs(self) -> int:
        return int(len(self.symbols) ** self.steps)

    def enumerate(self, start: int, stop: int) -> Ids:
        """Inputs number `start` to `stop - 1` of full length, in alphabetical order."""
        numbers = np.arange(start, min(stop, self.num_inputs))
        tokens = np.empty((len(numbers), self.steps), dtype=np.int64)
        for step in reversed(range(self.steps)):
            numbers, tokens[:, step] = np.divmod(numbers, len(self.symbols))
        return tokens

    def sample(self, rng: Generator, size: int, length: int) -> Ids:
        """Inputs whose symbols are uniform and independent."""
        return rng.integers(len(self.symbols), size=(size, self.signals + length))

    def sample_balanced(self, rng: Generator, size: int, length: int) -> Ids:
        """Inputs in which one symbol, a signal if there is any, has each count equally often.

        Uniform inputs almost never show the highest counts: 3 of 177,147 have a count of 10.
        """
        symbols = len(self.symbols)
        signals = self.sample(rng, size, 0)
        if self.signals:
            chosen = np.take_along_axis(signals, rng.integers(self.signals, size=(size, 1)), 1)
        else:
            chosen = rng.integers(symbols, size=(size, 1))
        # A uniform chance of a match makes the number of matches uniform on 0..length.
        matches = rng.random((size, length)) < rng.random((size, 1))
        # The other symbols get random shares as well, so that lopsided inputs are common too.
        cuts, draws = rng.random((symbols - 2, size, 1)), rng.random((size, length))
        others = (chosen + 1 + sum(draws > cut for cut in cuts)) % symbols
        return np.concatenate([signals, np.where(matches, chosen, others)], axis=1)

    def format(self, tokens: Ids) -> str:
        return "".join(self.symbols[token] for token in tokens)

    def parse(self, text: str) -> Ids:
        """Ids from `BABC`, `b a b c` or a pasted `['B'], ['A']`."""
        if BLANK in self.symbols:
            text = re.sub(r"""(['"]) \1""", BLANK, text)  # the tutorial prints a blank as ' '
        typed = re.sub(r"""[\s,;\[\]()'"‘’“”\ufeff\u200b]""", "", text)
        if len(typed) > self.signals + MAX_LENGTH:
            raise UserError(f"an input has at most {MAX_LENGTH:,} letters after the signals")
        known = set(self.symbols + self.symbols.lower())
        for symbol in typed:
            if symbol not in known:
                raise UserError(
                    f"unknown letter {quoted(symbol)}: this model knows {', '.join(self.symbols)}"
                )
        return np.array([self.symbols.index(symbol) for symbol in typed.upper()], dtype=np.int64)


class Signal(Task):
    """How often does each signal's letter occur after the signals? `CBB BABC` gives 1, 2, 2."""

    name = "signal"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.signals = config.num_signals

    @property
    def output_names(self) -> list[str]:
        return [f"signal {i + 1}" for i in range(self.signals)] if self.signals > 1 else ["count"]

    def label(self, tokens: Ids) -> Ids:
        signals, letters = tokens[:, : self.signals], tokens[:, self.signals :]
        return (signals[:, :, None] == letters[:, None, :]).sum(-1)


class Counting(Task):
    """How often does each letter occur, among letters and blanks? `AB_A` gives 2, 1, 0."""

    name = "counting"
    order_matters = False

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.letters = self.symbols
        self.symbols += BLANK

    @property
    def output_names(self) -> list[str]:
        return list(self.letters)

    def label(self, tokens: Ids) -> Ids:
        return (np.arange(len(self.letters))[:, None] == tokens[:, None, :]).sum(-1)


class Difference(Counting):
    """The counts, then |A − B|. `AB_A` gives 2, 1, 0, 1."""

    name = "difference"

    @property
    def output_names(self) -> list[str]:
        return [*self.letters, "|A-B|"]

    def label(self, tokens: Ids) -> Ids:
        counts = super().label(tokens)
        return np.concatenate([counts, np.abs(counts[:, :1] - counts[:, 1:2])], axis=1)


def make_task(config: Config) -> Task:
    if config.task not in TASKS:
        hint = did_you_mean(config.task, TASKS) or "; run your own task from the script defining it"
        raise UserError(f"task must be one of {', '.join(TASKS)}, not {quoted(config.task)}{hint}")
    task = TASKS[config.task](config)
    if not task.signals and config.num_signals != 1:
        raise UserError(f"num_signals does not apply: the {task.name} task has no signal")
    if not task.signals and config.pos_enc == "marker":
        raise UserError(f"pos_enc marker marks the signals, and the {task.name} task has none")
    return task
