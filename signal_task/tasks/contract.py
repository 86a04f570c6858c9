"""What a task is: its symbols, its inputs and their labels."""

from abc import ABCMeta
from collections.abc import Callable, Sequence
from functools import cached_property
from inspect import getattr_static
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from signal_task.config import Config
from signal_task.config.settings import PLUGIN_HINT
from signal_task.config.traits import traits_of
from signal_task.errors import UserError, did_you_mean, quoted
from signal_task.labels import IGNORED
from signal_task.registry import TASKS, Portable, chosen_options
from signal_task.tasks.answers import Answers, EachPosition
from signal_task.tasks.draws import Ids as Ids
from signal_task.tasks.draws import even_counts, lots
from signal_task.tasks.lessons import Lesson
from signal_task.tasks.text import alphabet, joint, parse

Sampler = Callable[[Generator, int, int], Ids]


class NoSuchInputs(UserError):
    """The task has no input of the length that was asked for."""


class _Whole(ABCMeta):
    """As in a dataclass, `__post_init__` ends construction, after any subclass's `__init__`."""

    def __call__(cls, *args: Any, **named: Any) -> Any:
        task = super().__call__(*args, **named)
        task.__post_init__()
        return task


class Task(Portable, metaclass=_Whole):
    """Subclass with a `name` and write `label`. That makes the task available to `--task`.

    `symbols`, `lengths`, `classes` and `output_names` may be set on the class or in `__init__`.
    """

    name: ClassVar[str]
    order_matters: ClassVar[bool] = True
    per_position: ClassVar[bool] = False  # one answer for each position, at any length
    needs_causal: ClassVar[bool] = False
    options: Any = {}  # noqa: RUF012 (its own settings and their defaults; then, their values)
    signals = 0  # leading positions that ask the question
    symbols: Sequence[str]  # a symbol's id is its index
    lengths: Sequence[int]  # those to train on; scores are at the longest
    class_names: Sequence[str] | None = None  # how answers are shown, if not as numbers
    fixed_length = False  # whether it declares one length, and so has no inputs of another
    training_notice: str | None = None  # It is printed once, when training starts.
    holdout, _seed = 0.0, 0
    _asked: tuple[int | None, int] = None, Config.max_len

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            TASKS[cls.name] = cls

    def __init__(self, config: Config) -> None:
        self.max_len, self.holdout, self._seed = config.max_len, config.holdout, config.seed
        self._asked = config.min_len, config.max_len
        vars(self).update(chosen_options(type(self), config.options))
        if not hasattr(self, "symbols"):
            self.symbols = alphabet(config.vocab_size)

    def __post_init__(self) -> None:
        shortest, longest = self._asked
        if not hasattr(self, "lengths"):
            self.lengths = range(min(shortest or self.max_len, self.max_len), self.max_len + 1)
        else:
            lengths = vars(self)["lengths"] = sorted(map(int, self.lengths))
            if not lengths or lengths[0] < 1:
                raise UserError(f"the {self.name} task's lengths must be 1 or more")
            if longest not in (Config.max_len, lengths[-1]) or shortest not in (None, lengths[0]):
                raise UserError(
                    f"min_len and max_len do not apply: {self.name} sets its own lengths"
                )
            self.max_len, self.fixed_length = lengths[-1], len(lengths) == 1
        if not all(isinstance(symbol, str) for symbol in self.symbols):
            self.symbols = [str(symbol) for symbol in self.symbols]
        if len(set(self.symbols)) < max(2, len(self.symbols)) or "" in list(self.symbols):
            raise UserError(f"the {self.name} task needs two or more symbols, all different")

    def default_settings(self) -> dict[str, Any]:
        """Settings that suit this task. They apply where the user gives no others."""
        return {}

    @classmethod
    def read_file(cls, config: Config) -> dict[str, Any]:
        """What a task that comes from a file stores of it, so that a run does without the file."""
        return {}

    def label(self, tokens: Ids) -> Ids:
        """The right answers (batch, outputs), each from 0 to `classes` − 1, or −100 for none."""
        raise NotImplementedError(f"{type(self).__name__} must define label")

    def label_bags(self, signals: Ids, counts: Ids) -> Ids:
        """Define this beside `label` to declare that order after the signals never matters.
        It gives the labels from the signals (batch, signals) and counts (batch, symbols)."""
        return np.einsum("bos,bs->bo", self.counted(signals), counts)

    def counted(self, signals: Ids) -> Ids:
        """Define this beside `label` to declare more: that each label is a sum of counts.
        (batch, outputs, symbols) holds 1 for each symbol that an output counts, else 0."""
        raise NotImplementedError

    def position_ids(self, tokens: Ids) -> Ids | None:
        """(n,): position numbers for a batch of one length, in place of 0, 1, 2, …
        Or (n, 2): a row and a column for each token, with −1 where it has none."""
        return None

    def declares(self, method: str) -> bool:
        """A subclass that changes `label` does not inherit what its parent declared of labels."""
        for owner in (self, *type(self).__mro__):
            if owner is not Task and method in vars(owner):
                return True
            if "label" in vars(owner):
                break
        return False

    @classmethod
    def overrides(cls, method: str) -> bool:
        return getattr_static(cls, method) is not getattr_static(Task, method)

    @cached_property
    def answer_kind(self) -> Answers:
        return (EachPosition if self.per_position else Answers)(self)

    @cached_property
    def output_names(self) -> list[str]:
        return self.answer_kind.default_names()

    @cached_property
    def classes(self) -> int:
        return self.max_len + 1

    @cached_property
    def counts(self) -> bool:
        """Whether an answer is a count, and may be called one."""
        return self.answer_kind.may_be_counts

    @cached_property
    def unit(self) -> str:
        """What a length is a number of."""
        return "letters" if isinstance(self.symbols, str) else "symbols"

    @property
    def typical_length(self) -> int:
        """The length of the examples that are drawn to be shown or explained."""
        return self.max_len

    @property
    def lesson(self) -> Lesson | None:
        """What the task's page teaches. With None, the page makes do with the docstring."""
        return None

    @property
    def scored_on(self) -> str | None:
        """A name for the inputs of `scored_inputs`, if the task has such a list."""
        return None

    @property
    def num_positions(self) -> int:
        return self.answer_kind.positions(self.max_len)

    steps = num_positions

    @property
    def num_inputs(self) -> int:
        return int(len(self.symbols) ** (self.signals + self.max_len))

    @property
    def enumerable(self) -> bool:
        """A task with a sampler of its own may not count every string as an input."""
        return self.overrides("enumerate") or not self.overrides("sample")

    def labels(self, tokens: Ids) -> Ids:
        """`label`, as torch can take it, whatever kind of array that returns."""
        found = np.asarray(self.label(tokens))
        kept = found[found != IGNORED]
        shaped = found[:, None] if found.shape == (len(tokens),) else found
        if shaped.shape != (wanted := self.answer_kind.label_shape(tokens, shaped)):
            problem = f"has shape {found.shape} for tokens {tokens.shape}, and must have {wanted}"
        elif found.dtype.kind not in "biuf":
            problem = f"holds {found.dtype} values, and must hold whole numbers"
        elif (bad := kept[~(np.isfinite(kept) & (kept >= 0)) | (np.floor(kept) != kept)]).size:
            problem = f"holds {bad[0]}, and must hold whole numbers from 0, or {IGNORED}"
        else:
            return np.array(shaped, dtype=np.int64, order="C")
        raise UserError(f"the {self.name} task's label {problem}")

    def held_out(self, tokens: Ids) -> NDArray[np.bool_]:
        """(batch,): which inputs are set aside."""
        return lots(self._seed, self.standard_rows(tokens)) < self.holdout

    def standard_rows(self, rows: Ids) -> Ids:
        """If one question can be written in several ways, this picks one of them. So a question
        that is held out is held out in every form."""
        return rows

    def enumerate(self, start: int, stop: int) -> Ids:
        """Inputs number `start` to `stop - 1` of full length, in alphabetical order."""
        numbers = np.arange(start, min(stop, self.num_inputs))
        tokens = np.empty((len(numbers), self.signals + self.max_len), dtype=np.int64)
        for position in reversed(range(tokens.shape[1])):
            numbers, tokens[:, position] = np.divmod(numbers, len(self.symbols))
        return tokens

    def sample(self, rng: Generator, size: int, length: int) -> Ids:
        """Inputs whose symbols are uniform and independent."""
        return rng.integers(len(self.symbols), size=(size, self.signals + length))

    def sample_balanced(self, rng: Generator, size: int, length: int) -> Ids:
        """Draws rare cases. Uniform inputs almost never show the highest counts: 3 of 177,147 have
        10."""
        if self.overrides("sample") or len(self.symbols) > 27:  # no shares are worth skewing
            return self.sample(rng, size, length)
        return even_counts(rng, self.sample(rng, size, 0), len(self.symbols), length)

    @property
    def training_samplers(self) -> tuple[Sampler, Sampler]:
        """The first sampler fills the `balanced` share of a training batch, and the second fills
        the rest."""
        return self.sample_balanced, self.sample

    def draw_lengths(self, rng: Generator, size: int) -> Ids:
        """The lengths of so many training batches."""
        return np.array([self.lengths[i] for i in rng.integers(len(self.lengths), size=size)])

    def scored_inputs(self, most: int | None = None, length: int | None = None) -> list[Ids]:
        """A task may list the inputs to score, in blocks of one length. If it lists none, they
        are enumerated or drawn at the longest length."""
        return []

    def in_training_lines(self, prompts: Sequence[Ids]) -> list[bool] | None:
        """A task that trains on a list says here which of these are in it, if it can."""
        return None

    def format(self, tokens: Ids) -> str:
        return self._joint.join(self.symbols[token] for token in tokens)

    def parse(self, text: str) -> Ids:
        """Ids from `BABC`, `b a b c`, a pasted `['B'], ['A']`, or `B A*3` for `BAAA`."""
        return np.array(parse(text, self.symbols, self.signals), dtype=np.int64)

    @cached_property
    def _joint(self) -> str:
        return joint(self.symbols)


def make_task(config: Config) -> Task:
    if config.task not in TASKS:
        hint = did_you_mean(config.task, TASKS) or PLUGIN_HINT
        raise UserError(f"task must be one of {', '.join(TASKS)}, not {quoted(config.task)}{hint}")
    task = TASKS[config.task](config)
    if task.lengths[0] < task.answer_kind.shortest:
        raise UserError(
            f"the {task.name} task needs a length of {task.answer_kind.shortest} or more"
        )
    if task.holdout != config.holdout:
        raise UserError(f"holdout needs the {task.name} task to call super().__init__(config)")
    if not task.signals and config.num_signals != 1:
        raise UserError(f"num_signals does not apply: the {task.name} task has no signal")
    if not task.signals and traits_of(config.pos_enc).needs_signals:
        raise UserError(
            f"pos_enc {config.pos_enc} marks the signals, and the {task.name} task has none"
        )
    if config.random_positions and config.random_positions < task.num_positions:
        raise UserError(
            f"random_positions must be at least the input's length, {task.num_positions}"
        )
    return task
