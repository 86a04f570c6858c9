"""What a task is: its symbols, its inputs and their labels."""

from collections.abc import Sequence
from functools import cached_property, partial, wraps
from typing import Any

from numpy.random import Generator

from signal_task.config import Config
from signal_task.config.parts import scheme_of
from signal_task.config.settings import OPTION
from signal_task.errors import UserError, quoted
from signal_task.registry import TASKS, NamedTask, Portable, overrides
from signal_task.tasks.answers import Answers, EachPosition
from signal_task.tasks.lessons import Lesson
from signal_task.tasks.sources import Source, even_counts
from signal_task.tasks.text import BLANK, Ids, alphabet
from signal_task.tasks.typed import TypedLetters, TypedSymbols


class Task(NamedTask, Portable):
    """Subclass with a `name` and write `label`. That makes the task available to `--task`.

    The attributes may be set on the class or in `__init__`. A task may also define `label_bags` or
    `counted`; see docs/extending.md. All else is done by its three parts, at the end of the class.
    """

    symbols: Sequence[str]  # a symbol's id is its index
    lengths: Sequence[int]  # those to train on; scores are at the longest
    shortest = 1  # the least length that an input can have
    signals = 0  # leading positions that ask the question
    per_position = False  # one answer for each position, at any length
    class_names: Sequence[str] | None = None  # how answers are shown, if not as numbers
    order_matters = True
    uses: tuple[str, ...] = ("vocab_size",)  # beside those of `_settings_read`
    _config: Config | None = None
    _needs_causal = False

    def __init_subclass__(cls) -> None:
        """As in a dataclass, `__post_init__` ends construction, after any subclass's `__init__`."""
        super().__init_subclass__()
        own = vars(cls).get("__init__")

        @wraps(cls.__init__)
        def construct(self: "Task", *args: Any, **named: Any) -> None:
            begin = partial(own, self) if own else super(cls, self).__init__
            begin(*args, **named)
            if type(self) is cls:
                self.__post_init__()

        cls.__init__ = construct  # type: ignore[method-assign]

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._config, self.max_len = config, config.max_len
        if not hasattr(self, "symbols"):
            self.symbols = alphabet(config.vocab_size)

    def __post_init__(self) -> None:
        asked = self._config or Config
        self._sets_lengths = hasattr(self, "lengths")
        self._sets_classes = "classes" in vars(self) or overrides(type(self), "classes")
        if self._sets_lengths:
            lengths = vars(self)["lengths"] = sorted(map(int, self.lengths))
            if not lengths or lengths[0] < 1:
                raise UserError(f"the {self.name} task's lengths must be 1 or more")
            self.max_len = lengths[-1]
        else:
            self.lengths = range(min(asked.min_len or self.max_len, self.max_len), self.max_len + 1)
        if not all(isinstance(symbol, str) for symbol in self.symbols):
            self.symbols = [str(symbol) for symbol in self.symbols]
        if len(set(self.symbols)) < max(2, len(self.symbols)) or "" in list(self.symbols):
            raise UserError(f"the {self.name} task needs two or more symbols, all different")

    def _settings_read(self, config: Config) -> set[str]:
        """A task with lengths of its own reads those settings only if it made them from these."""
        asked = self._config or config
        several = config.min_len not in (None, config.max_len)
        reads = {
            "min_len": not self._sets_lengths or self.lengths[0] == asked.min_len,
            "max_len": not self._sets_lengths or self.max_len == asked.max_len,
            "num_signals": "num_signals" in self.uses and self.signals > 0,
            "curriculum": len(self.lengths) > 1 if self._sets_lengths else several,
            "max_tokens": self.answer_kind.open_ended,
            "balanced": self._has_rare_inputs or not config.balanced,
        }
        options = {OPTION + name for name in TASKS[config.task]._declared_options()}
        read = {"holdout", *self.uses, *options, *reads}
        return read - {name for name, condition in reads.items() if not condition}

    def label(self, tokens: Ids) -> Ids:
        """The right answers (batch, outputs), each from 0 to `classes` − 1, or −100 for none."""
        raise NotImplementedError(f"{type(self).__name__} must define label")

    def sample(self, rng: Generator, size: int, length: int) -> Ids:
        """Inputs whose symbols are uniform and independent."""
        return rng.integers(len(self.symbols), size=(size, self.signals + length))

    def sample_balanced(self, rng: Generator, size: int, length: int) -> Ids:
        """Draws rare cases. Uniform inputs almost never show the highest counts: 3 of 177,147 have
        10."""
        if not self._has_shares_to_skew:
            return self.sample(rng, size, length)
        return even_counts(rng, self.sample(rng, size, 0), len(self.symbols), length)

    @property
    def _has_shares_to_skew(self) -> bool:
        return not overrides(type(self), "sample") and len(self.symbols) <= 27

    @property
    def _has_rare_inputs(self) -> bool:
        return self._has_shares_to_skew or overrides(type(self), "sample_balanced")

    def exam(self, rng: Generator, size: int, length: int) -> tuple[Ids, Ids]:
        """The rows on which `compare` scores a length, and those of their labels that count."""
        rows = self.source.draw(rng, size, length)
        return rows, self.answer_kind.labels(rows)

    def shortcuts(self, rows: Ids) -> list[Ids]:
        """Answers that need none of the skill that the task tests, each shaped like the labels.
        In `compare`, the best of them scores 0."""
        return []

    def position_ids(self, tokens: Ids) -> Ids | None:
        """(n,): position numbers for a batch of one length, in place of 0, 1, 2, …

        Or (n, 2): a row and a column for each token, with −1 where it has none."""
        return None

    @cached_property
    def classes(self) -> int:
        return self.max_len + 1

    @cached_property
    def output_names(self) -> list[str]:
        return self.answer_kind._default_names()

    @cached_property
    def lesson(self) -> Lesson | None:
        """What the task's page teaches. With None, the page makes do with the docstring."""
        return None

    @property
    def steps(self) -> int:
        return self.answer_kind.usual_positions

    def parse(self, text: str) -> Ids:
        return self.typing.read(text)[0]

    def parse_in_file(self, text: str) -> Ids:
        """As `parse`, but a row of a file has none of the short forms of our letters."""
        tokens = self.parse(text)
        if isinstance(self.typing, TypedLetters) and self.format(tokens) != text:
            raise UserError(
                f"{quoted(text)} is a short form, and a file is read as it stands; "
                f"write {quoted(self.format(tokens))}"
            )
        return tokens

    def format(self, tokens: Ids) -> str:
        return self.typing.write([tokens])

    @cached_property
    def answer_kind(self) -> Answers:
        """The rows that the model reads, their labels, the decoder, and how answers are shown."""
        return (EachPosition if self.per_position else Answers)(self)

    @cached_property
    def source(self) -> Source:
        """Where the inputs come from, and which of them are held out."""
        return Source(self, self._config)

    @cached_property
    def typing(self) -> TypedSymbols:
        """How an input is typed."""
        letters = [symbol for symbol in self.symbols if symbol != BLANK]
        ours = letters == list(alphabet(len(letters)))
        return (TypedLetters if ours else TypedSymbols)([self.symbols])


def declares(task: Task, method: str) -> bool:
    """A subclass that changes `label` does not inherit what its parent declared of labels."""
    for owner in (task, *type(task).__mro__):
        if method in vars(owner):
            return True
        if "label" in vars(owner):
            break
    return False


def make_task(config: Config) -> Task:
    task: Task = TASKS[config.task]._make(config)
    kind = task.answer_kind
    if task.lengths[0] < kind.shortest:
        raise UserError(f"the {task.name} task needs a length of {kind.shortest} or more")
    if task.source.holdout != config.holdout:
        raise UserError(f"holdout needs the {task.name} task to call super().__init__(config)")
    if not task.signals and scheme_of(config).needs_signals:
        raise UserError(
            f"pos_enc {config.pos_enc} marks the signals, and the {task.name} task has none"
        )
    numbered = config.random_positions or overrides(type(task), "position_ids")
    if scheme_of(config).numbers_parts and (numbered or task._needs_causal):
        raise UserError(
            f"pos_enc {config.pos_enc} counts from both ends, so it goes with no other position "
            "ids, and with no answer that is written token by token"
        )
    if config.random_positions and config.random_positions < kind.most_positions:
        raise UserError(
            f"random_positions must be at least the input's length, {kind.most_positions}"
        )
    return task
