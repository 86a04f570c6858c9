"""The tasks, schemes, mixers and models that have been defined, by name."""

import sys
from collections.abc import Mapping
from inspect import isfunction
from typing import Any, ClassVar

TASKS: dict[str, Any] = {}
SCHEMES: dict[str, Any] = {}
MODELS: dict[str, Any] = {}  # beside the transformer
MIXERS: dict[str, Any] = {}
BY_SETTING = {"task": TASKS, "pos_enc": SCHEMES, "model": MODELS, "mixer": MIXERS}
OUR_NAMES: set[tuple[str, str]] = set()  # each with the setting that takes it


def built_in(thing: object) -> bool:
    """Whether a class or an object runs our code alone, and so may be relied on."""
    if isinstance(thing, type):
        return thing.__module__.startswith("signal_task.")
    replaced = any(isfunction(getattr(type(thing), name, None)) for name in vars(thing))
    return built_in(type(thing)) and not replaced


def overrides(kind: type, name: str) -> bool:
    """Whether the class has replaced what its base gives under that name."""
    return sum(name in vars(parent) for parent in kind.__mro__) > 1


def own_parts(settings: Mapping[str, Any]) -> list[Any]:
    """The users' classes that these settings name. The mixer may be a list, parted by commas."""
    names = {setting: [settings.get(setting, "")] for setting in BY_SETTING}
    names["mixer"] = list(dict.fromkeys(names["mixer"][0].split(",")))
    named = (BY_SETTING[setting].get(name) for setting in names for name in names[setting])
    return [kind for kind in named if kind and not built_in(kind)]


def sources(settings: Mapping[str, Any]) -> dict[str, str]:
    """The file of each of those, by its setting. A mixer's name follows the word."""
    files = {}
    for kind in own_parts(settings):
        setting = f"mixer {kind.name}" if kind._chosen_by == "mixer" else kind._chosen_by
        files[setting] = getattr(sys.modules.get(kind.__module__), "__file__", None) or "a notebook"
    return files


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


class Part:
    """A task, a scheme, a mixer or a model. A subclass with a `name` can be chosen by a setting."""

    name: str
    uses: tuple[str, ...] = ()  # the settings that it reads; any other is refused, and not ignored
    options: Any = {}  # noqa: RUF012 (its own settings and their defaults; then, their values)
    _chosen_by: ClassVar[str]
    _written: ClassVar[frozenset[str]]  # the names in the body of the class

    def __init_subclass__(cls) -> None:
        cls._written = frozenset(vars(cls))
        if "name" in vars(cls):
            BY_SETTING[cls._chosen_by][cls.name] = cls
            if built_in(cls):
                OUR_NAMES.add((cls._chosen_by, cls.name))

    @classmethod
    def _declared_options(cls) -> dict[str, Any]:
        pairs = cls.options.items() if isinstance(cls.options, dict) else ()
        return {name: value for name, value in pairs if type(value) in (bool, int, float, str)}

    def _take_options(self, chosen: Mapping[str, Any]) -> None:
        if own := {name: chosen[name] for name in self._declared_options() if name in chosen}:
            self.options = type(self).options | own


class NamedTask(Part):
    """What `--task` can name: a task, or a rule from which one is made."""

    _chosen_by = "task"

    def __init_subclass__(cls) -> None:
        """A user's `__init__` is given the config, and so may read more than its parent does."""
        super().__init_subclass__()
        if "uses" not in vars(cls) and "__init__" in vars(cls) and not built_in(cls):
            cls.uses = ("vocab_size", "num_signals")
        elif "uses" not in vars(cls) and "symbols" in vars(cls):
            cls.uses = ()

    def __init__(self, config: Any) -> None:
        self._take_options(config.options)

    def default_settings(self) -> dict[str, Any]:
        """Settings that suit this task. They apply where the user gives no others."""
        return {}

    @classmethod
    def _make(cls, config: Any) -> Any:
        return cls(config)

    @classmethod
    def _file(cls, config: Any) -> Any:
        """The `TaskFile` that the settings name, if the task comes from one."""
        return None


class SchemeTraits(Part):
    """What a positional scheme needs and costs. These values are those of no position at all."""

    _chosen_by = "pos_enc"
    defaults: ClassVar[Mapping[str, Any]] = {}  # settings that it brings
    aids: ClassVar[tuple[str, ...]] = ()  # of a task's recipe, those that were made for it
    hooks: dict[str, bool] = {}  # noqa: RUF012 (for each that it overrides: does it take `ids`?)
    needs_causal: ClassVar[bool] = False
    needs_signals: ClassVar[bool] = False
    needs_pairs: ClassVar[bool] = False  # of dimensions, in each head
    numbers_parts: ClassVar[bool] = False  # whether its ids start again from 0 at the blank slots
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
    def acts_in_layers_only(cls) -> bool:
        return bool(cls.hooks) and "vectors" not in cls.hooks

    @classmethod
    def takes_ids(cls) -> bool:
        return any(cls.hooks.values())


class MixerTraits(Part):
    """What a mixer needs and does. These values are those of softmax."""

    _chosen_by = "mixer"
    defaults: ClassVar[Mapping[str, Any]] = {}  # settings that it brings
    left_to_right: ClassVar[bool] = False  # whether its mask is causal, whatever `causal` says
    sees_order: ClassVar[bool] = False  # by itself, with no mask and no positional scheme
    gives_shares: ClassVar[bool] = True  # whether no weight is negative, nor a row's sum above 1
    owns_layer: ClassVar[bool] = False  # whether it has projections of its own in place of ours
    has_weights: ClassVar[bool] = True
    uses_heads: ClassVar[bool] = True
    uses_keys: ClassVar[bool] = True  # Without, it gets no projections for queries and keys.
    takes_rotation: ClassVar[bool] = True
    takes_scores: ClassVar[bool] = True

    @classmethod
    def values_per_pair(cls, config: Any) -> float:
        """The fewest numbers that training keeps for each pair of a query and a key."""
        return (config.heads or 1) if cls.uses_keys else 0

    @classmethod
    def takes(cls, scheme: Any) -> bool:
        """Whether each hook of that scheme can act in it."""
        can = {"vectors": True, "rotate": cls.takes_rotation}
        return all(can.get(hook, cls.takes_scores) for hook in scheme.hooks)
