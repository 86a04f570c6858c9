"""The tasks and positional schemes that have been defined, by name. Each class adds itself."""

import sys
from importlib import import_module
from typing import Any, ClassVar

TASKS: dict[str, Any] = {}
SCHEMES: dict[str, Any] = {}
PLUGIN_PREFIX = "signal_task_plugin_"  # of the module that a plugin's file becomes


class Portable:
    """Pickles with its plugin's file, which a new process, as under `ddp_spawn`, has not run."""

    def __reduce_ex__(self, protocol: Any) -> Any:
        kind, usual = type(self), super().__reduce_ex__(protocol)
        if not kind.__module__.startswith(PLUGIN_PREFIX):
            return usual
        return (_empty, (_Plugin(kind.__module__), kind), *usual[2:])


class _Plugin(str):
    """A module's name. Unpickling it runs the file, before any class in it is looked up."""

    def __reduce__(self) -> Any:
        return import_module("signal_task.plugins").load_plugin, (sys.modules[self].__file__,)

    def __deepcopy__(self, _memo: Any) -> str:
        return self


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

    @classmethod
    def sees_order(cls, layers: int) -> bool:
        return False


def traits_of(scheme: str) -> type[Traits]:
    if scheme == "none":  # so that the default settings are checked without waiting for torch
        return Traits
    import_module("signal_task.nn.positions")
    return SCHEMES[scheme]


def task_class(task: str) -> Any:
    """None for an unknown name."""
    import_module("signal_task.tasks")
    return TASKS.get(task)


def declared_options(kind: Any) -> dict[str, Any]:
    found = getattr(kind, "options", None)
    pairs = found.items() if isinstance(found, dict) else ()
    return {name: value for name, value in pairs if type(value) in (bool, int, float, str)}


def chosen_options(kind: Any, chosen: Any) -> dict[str, Any]:
    """The attribute by which an object of that class reads its options, if it has any."""
    own = {name: chosen[name] for name in declared_options(kind) if name in chosen}
    return {"options": kind.options | own} if own else {}
