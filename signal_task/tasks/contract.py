"""What a task is: its symbols, its inputs and their labels."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from signal_task.config import Config
from signal_task.config.seeds import stream
from signal_task.config.settings import PLUGIN_HINT
from signal_task.errors import UserError, did_you_mean, quoted
from signal_task.registry import TASKS
from signal_task.tasks.text import alphabet, joint, parse

Ids = NDArray[np.int64]


class Task:
    """Subclass with a `name` and write `label`. That makes the task available to `--task`.

    `symbols`, `lengths`, `classes` and `output_names` may be set on the class or in `__init__`.
    """

    name: ClassVar[str]
    order_matters: ClassVar[bool] = True
    per_position: ClassVar[bool] = False  # one answer for each position, at any length
    signals = 0  # leading positions that ask the question
    symbols: Sequence[str]  # a symbol's id is its index
    lengths: Sequence[int]  # those to train on; scores are at the longest
    class_names: Sequence[str] | None = None  # how answers are shown, if not as numbers
    fixed_length = False  # whether it declares one length, and so has no inputs of another
    holdout, _seed = 0.0, 0

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            TASKS[cls.name] = cls

    def __init__(self, config: Config) -> None:
        self.max_len = config.max_len
        if not hasattr(self, "symbols"):
            self.symbols = alphabet(config.vocab_size)

    def label(self, tokens: Ids) -> Ids:
        """The right answers (batch, outputs), each from 0 to `classes` − 1."""
        raise NotImplementedError(f"{type(self).__name__} must define label")

    def label_bags(self, signals: Ids, counts: Ids) -> Ids:
        """Define this beside `label` to declare that order after the signals never matters.
        It gives the labels from the signals (batch, signals) and counts (batch, symbols)."""
        return np.einsum("bos,bs->bo", self.counted(signals), counts)

    def counted(self, signals: Ids) -> Ids:
        """Define this beside `label` to declare more: that each label is a sum of counts.
        (batch, outputs, symbols) holds 1 for each symbol that an output counts, else 0."""
        raise NotImplementedError

    def declares(self, method: str) -> bool:
        """A subclass that changes `label` does not inherit what its parent declared of labels."""
        for owner in (self, *type(self).__mro__):
            if owner is not Task and method in vars(owner):
                return True
            if "label" in vars(owner):
                break
        return False

    def overrides(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(Task, method)

    @cached_property
    def output_names(self) -> list[str]:
        if self.per_position:
            return [f"position {i}" for i in range(self.steps)]
        outputs = self.labels(self.sample(stream(0, "example"), 2, self.max_len)).shape[1]
        return [f"answer {i + 1}" for i in range(outputs)] if outputs > 1 else ["answer"]

    @cached_property
    def classes(self) -> int:
        return self.max_len + 1

    @cached_property
    def counts(self) -> bool:
        """Whether an answer is a count, and may be called one."""
        return not self.per_position and self.classes == self.max_len + 1

    @property
    def steps(self) -> int:
        return self.signals + self.max_len

    @property
    def num_inputs(self) -> int:
        return int(len(self.symbols) ** self.steps)

    @property
    def enumerable(self) -> bool:
        """A task with a sampler of its own may not count every string as an input."""
        return self.overrides("enumerate") or not self.overrides("sample")

    def labels(self, tokens: Ids) -> Ids:
        """`label`, as torch can take it, whatever kind of array that returns."""
        found = np.asarray(self.label(tokens))
        rows, steps = tokens.shape
        if found.shape == (rows,) and not self.per_position:
            found = found[:, None]
        right = (rows, steps if self.per_position else max([1, *found.shape[1:2]]))
        if found.shape != right:
            wanted = right if self.per_position else f"({rows}, outputs)"
            problem = f"has shape {found.shape} for tokens {tokens.shape}, and must have {wanted}"
        elif found.dtype.kind not in "biuf":
            problem = f"holds {found.dtype} values, and must hold whole numbers"
        elif (bad := found[~(np.isfinite(found) & (found >= 0)) | (np.floor(found) != found)]).size:
            problem = f"holds {bad[0]}, and must hold whole numbers from 0"
        else:
            return np.array(found, dtype=np.int64, order="C")
        raise UserError(f"the {self.name} task's label {problem}")

    def held_out(self, tokens: Ids) -> NDArray[np.bool_]:
        """(batch,): which inputs are set aside. A seeded hash decides, so there is no table."""
        keys = stream(self._seed, "holdout").integers(2**64, size=tokens.shape[1], dtype=np.uint64)
        mixed = _scramble(tokens.astype(np.uint64) + keys).sum(1, dtype=np.uint64)
        return _scramble(mixed) / 2.0**64 < self.holdout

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
        if self.overrides("sample") or symbols > 27:  # there are then no shares worth skewing
            return self.sample(rng, size, length)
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
        return self._joint.join(self.symbols[token] for token in tokens)

    def parse(self, text: str) -> Ids:
        """Ids from `BABC`, `b a b c`, a pasted `['B'], ['A']`, or `B A*3` for `BAAA`."""
        return np.array(parse(text, self.symbols, self.signals), dtype=np.int64)

    @cached_property
    def _joint(self) -> str:
        return joint(self.symbols)


def _scramble(x: Any) -> Any:
    """The finishing step of SplitMix64 (Steele et al. 2014): each bit comes to depend on all."""
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB
    return x ^ (x >> 31)


def make_task(config: Config) -> Task:
    if config.task not in TASKS:
        hint = did_you_mean(config.task, TASKS) or PLUGIN_HINT
        raise UserError(f"task must be one of {', '.join(TASKS)}, not {quoted(config.task)}{hint}")
    task = TASKS[config.task](config)
    _settle(task, config)
    if not task.signals and config.num_signals != 1:
        raise UserError(f"num_signals does not apply: the {task.name} task has no signal")
    if not task.signals and config.pos_enc == "marker":
        raise UserError(f"pos_enc marker marks the signals, and the {task.name} task has none")
    if config.random_positions and config.random_positions < task.steps:
        raise UserError(f"random_positions must be at least the input's length, {task.steps}")
    return task


def _settle(task: Any, config: Config) -> None:
    """Fills in what the task left open, once its own `__init__` has run."""
    task.holdout, task._seed = config.holdout, config.seed
    if not hasattr(task, "lengths"):
        task.lengths = range(min(config.min_len or task.max_len, task.max_len), task.max_len + 1)
    elif not len(task.lengths) or min(task.lengths) < 1:
        raise UserError(f"the {task.name} task's lengths must be 1 or more")
    else:
        lengths = sorted(map(int, task.lengths))
        if config.max_len not in (Config.max_len, lengths[-1]) or config.min_len not in (
            None, lengths[0]
        ):  # fmt: skip
            raise UserError(f"min_len and max_len do not apply: {task.name} sets its own lengths")
        vars(task)["lengths"], task.max_len = lengths, lengths[-1]
        task.fixed_length = len(lengths) == 1
    if not all(isinstance(symbol, str) for symbol in task.symbols):
        task.symbols = [str(symbol) for symbol in task.symbols]
    if len(set(task.symbols)) < max(2, len(task.symbols)) or "" in list(task.symbols):
        raise UserError(f"the {task.name} task needs two or more symbols, all different")
