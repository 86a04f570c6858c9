"""The tasks and positional schemes that have been defined, by name. Each class adds itself."""

import sys
from typing import Any, ClassVar

TASKS: dict[str, Any] = {}
SCHEMES: dict[str, Any] = {}


class Portable:
    """Pickles with its plugin's file, which a new process, as under `ddp_spawn`, has not run."""

    def __reduce_ex__(self, protocol: Any) -> Any:
        kind, usual = type(self), super().__reduce_ex__(protocol)
        plugin = getattr(sys.modules.get(kind.__module__), "__plugin__", None)
        return usual if plugin is None else (_empty, (plugin, kind), *usual[2:])


def _empty(_loaded: object, kind: Any) -> Any:
    return kind.__new__(kind)


class Traits:
    """What a positional scheme needs and costs. These values are those of no position at all."""

    needs_causal: ClassVar[bool] = False
    needs_signals: ClassVar[bool] = False
    needs_pairs: ClassVar[bool] = False  # of dimensions, in each head
    tunable: ClassVar[tuple[str, ...]] = ()  # its attributes that settings of that name replace
    options: Any = {}  # noqa: RUF012 (its own settings and their defaults; then, their values)
    squares: ClassVar[int] = 0  # its memory, in multiples of all the attention maps
    takes_two_axes: ClassVar[bool] = False  # whether its hooks also understand ids of shape (n, 2)

    @classmethod
    def with_two_axes(cls) -> Any:
        """The class that serves a task with rows and columns, or None."""
        return cls if cls.takes_two_axes else None

    @classmethod
    def sees_order(cls, layers: int) -> bool:
        return False


def declared_options(kind: Any) -> dict[str, Any]:
    found = getattr(kind, "options", None)
    pairs = found.items() if isinstance(found, dict) else ()
    return {name: value for name, value in pairs if type(value) in (bool, int, float, str)}


def chosen_options(kind: Any, chosen: Any) -> dict[str, Any]:
    """The attribute by which an object of that class reads its options, if it has any."""
    own = {name: chosen[name] for name in declared_options(kind) if name in chosen}
    return {"options": kind.options | own} if own else {}
