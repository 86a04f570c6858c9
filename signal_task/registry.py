"""The tasks, schemes and models that have been defined, by name. Each class adds itself."""

import sys
from inspect import isfunction
from typing import Any, ClassVar

TASKS: dict[str, Any] = {}
SCHEMES: dict[str, Any] = {}
MODELS: dict[str, Any] = {}  # beside the transformer
BY_SETTING = {"task": TASKS, "pos_enc": SCHEMES, "model": MODELS}


def built_in(thing: object) -> bool:
    """Whether a class or an object runs our code alone, and so may be relied on."""
    if isinstance(thing, type):
        return thing.__module__.startswith("signal_task.")
    replaced = any(isfunction(getattr(type(thing), name, None)) for name in vars(thing))
    return built_in(type(thing)) and not replaced


def overrides(kind: type, name: str) -> bool:
    """Whether the class has replaced what its base gives under that name."""
    return sum(name in vars(parent) for parent in kind.__mro__) > 1


def plugin_of(kind: type) -> object:
    """Something that runs the class's plugin when it is unpickled, or None if it has no plugin."""
    return getattr(sys.modules.get(kind.__module__), "__plugin__", None)


class Portable:
    """Pickles with its plugin's file, which a new process, as under `ddp_spawn`, has not run."""

    def __reduce_ex__(self, protocol: Any) -> Any:
        usual, plugin = super().__reduce_ex__(protocol), plugin_of(type(self))
        return usual if plugin is None else (_empty, (plugin, type(self)), *usual[2:])


def _empty(_loaded: object, kind: Any) -> Any:
    return kind.__new__(kind)


class NamedTask:
    """What `--task` can name: a task, or a rule from which one is made. The private names here
    are all that the settings ask of it, so its author is free to use any others."""

    name: str
    options: Any = {}  # noqa: RUF012 (its own settings and their defaults; then, their values)
    _needs_causal: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            TASKS[cls.name] = cls

    def __init__(self, config: Any) -> None:
        vars(self).update(chosen_options(type(self), config.options))

    def default_settings(self) -> dict[str, Any]:
        """Settings that suit this task. They apply where the user gives no others."""
        return {}

    @classmethod
    def _make(cls, config: Any) -> Any:
        return cls(config)

    @classmethod
    def _recipe(cls, config: Any) -> dict[str, Any]:
        return cls(config).default_settings() if overrides(cls, "default_settings") else {}

    @classmethod
    def _file(cls, config: Any) -> Any:
        """The `TaskFile` that the settings name, if the task comes from one."""
        return None


class Traits:
    """What a positional scheme needs and costs. These values are those of no position at all."""

    needs_causal: ClassVar[bool] = False
    needs_signals: ClassVar[bool] = False
    needs_pairs: ClassVar[bool] = False  # of dimensions, in each head
    numbers_parts: ClassVar[bool] = False  # whether its ids start again from 0 at the blank slots
    tunable: ClassVar[tuple[str, ...]] = ()  # its attributes that settings of that name replace
    options: Any = {}  # noqa: RUF012 (its own settings and their defaults; then, their values)
    squares: ClassVar[int] = 0  # the least memory that it takes, in multiples of a layer's maps
    takes_two_axes: ClassVar[bool] = False  # whether its hooks also understand ids of shape (n, 2)

    @classmethod
    def with_two_axes(cls) -> Any:
        """The class that serves a task with rows and columns, or None."""
        return cls if cls.takes_two_axes else None

    @classmethod
    def with_lines(cls) -> Any:
        """The class that serves a text whose lines differ from input to input, or None."""
        return None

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
