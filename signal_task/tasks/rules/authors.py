"""The classes in which an author writes a rule. Each is read once, into a frozen table, and is
never called again. So its author may use any name that is not given a meaning here."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from signal_task.config import Config
from signal_task.errors import UserError
from signal_task.registry import NamedTask, plugin_of
from signal_task.tasks.rules.grid_layout import GridLayout
from signal_task.tasks.rules.grid_table import tabulate_grid
from signal_task.tasks.rules.layout import About, Layout
from signal_task.tasks.rules.machine_layout import MachineLayout
from signal_task.tasks.rules.machine_table import tabulate_machine
from signal_task.tasks.rules.notations import Symbols
from signal_task.tasks.rules.turing_layout import TuringLayout
from signal_task.tasks.rules.turing_table import tabulate_turing

# A task may define these methods. On a rule they would do nothing, so they are refused.
FROM_THE_TABLE = (
    "sample",
    "sample_balanced",
    "position_ids",
    "answers",
    "windows",
    "format_answer",
)


class Rule(NamedTask):
    """A subclass may also have `options`, `lengths`, `lesson` and `default_settings`."""

    _needs: tuple[str, ...]

    def _layout(self, config: Config, about: About) -> Layout:
        raise NotImplementedError

    @classmethod
    def _make(cls, config: Config) -> Layout:
        rule = cls(config)
        if not all(hasattr(rule, name) for name in cls._needs):
            raise UserError(f"the {cls.name} rule needs {', '.join(cls._needs)}")
        if methods := [name for name in FROM_THE_TABLE if callable(getattr(rule, name, None))]:
            raise UserError(
                f"the {cls.name} rule cannot define {methods[0]}, which follows from its table; "
                "rename that, or subclass WindowTask"
            )
        question = getattr(rule, "question", None)
        about = About(
            name=cls.name,
            question=question if isinstance(question, str) else cls.__doc__ or "",
            lengths=getattr(rule, "lengths", None),
            lesson=getattr(rule, "lesson", None),
            settings=rule.default_settings(),
            plugin=plugin_of(cls),
            uses=cls.uses if isinstance(cls.uses, tuple) else (),
        )
        return rule._layout(config, about)


class Machine(Rule):
    """Subclass with a `name`, `inputs` and a `start`, and write `step`. Write `finish(state)` too
    for one more output after the last column, such as a remainder."""

    inputs: Sequence[Any]  # an alphabet for each input, such as (DIGITS, DIGITS) or ("ab",)
    start: Hashable
    # It gives the next state and the output, from a state and one symbol of each input.
    step: Callable[..., tuple[Hashable, Hashable]]
    notation: Symbols = Symbols()
    _needs = ("inputs", "start", "step")

    def _layout(self, config: Config, about: About) -> Layout:
        finish = getattr(self, "finish", None)
        table = tabulate_machine(self.name, self.inputs, self.start, self.step, finish)
        return MachineLayout(config, about, table, self.notation)


class TuringMachine(Rule):
    """Subclass with a `name`, the tape's `symbols`, its `blank` and a `start`, and write `step`.
    If you name states in `accept`, the machine halts in those, and answers accept or reject."""

    symbols: Sequence[Hashable]
    blank: Hashable = "_"
    start: Hashable
    accept: Sequence[Hashable] | None = None
    # From the state and the symbol under the head, it gives the symbol to write, the move L, R or
    # S, and the next state. With None, the machine halts.
    step: Callable[..., tuple[Hashable, str, Hashable] | None]
    _needs = ("symbols", "start", "step")

    def _layout(self, config: Config, about: About) -> Layout:
        parts = self.symbols, self.blank, self.start, self.step, self.accept
        return TuringLayout(config, about, tabulate_turing(self.name, *parts))


class GridTask(Rule):
    """Subclass with a `name`, the cells' `values` and the neighbours that a cell `reads`, and write
    `cell`. Beyond the edges, a neighbour has the first of the values."""

    values: Sequence[Any]
    reads: Sequence[tuple[int, int]]  # (row, column) offsets from the cell that is being written
    cell: Callable[..., Any]  # It gives a cell's value, from those of its neighbours in that order.
    _needs = ("values", "reads", "cell")

    def _layout(self, config: Config, about: About) -> Layout:
        return GridLayout(
            config, about, tabulate_grid(self.name, self.values, self.reads, self.cell)
        )
