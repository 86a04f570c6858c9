"""What happens when a positional scheme is defined: it is named, and its hooks are noted."""

import inspect
from collections.abc import Mapping
from functools import partial, partialmethod
from typing import Any, ClassVar

from torch import Tensor, nn

from signal_task.registry import SCHEMES, Portable, Traits, chosen_options

HOOKS = ("vectors", "rotate", "bias", "rescore")


class Scheme(nn.Module, Traits, Portable):
    """The bookkeeping under `Positions`. Every hook is made to accept `ids`, once, here."""

    name: ClassVar[str]
    hooks: dict[str, bool] = {}  # noqa: RUF012 (those that it overrides: does each use `ids`?)

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            SCHEMES[cls.name] = cls
        if Scheme in cls.__bases__:  # `Positions` itself, whose hooks do nothing
            return
        cls.hooks = {}
        for name in HOOKS:
            owner = next(parent for parent in cls.__mro__ if name in vars(parent))
            if Scheme in owner.__bases__:
                continue
            hook = vars(owner)[name]
            cls.hooks[name] = not isinstance(hook, _Adapted) and _takes_ids(getattr(cls, name))
            if not (cls.hooks[name] or isinstance(hook, _Adapted)):
                setattr(cls, name, _Adapted(_call_method, hook))
            declared = owner is not cls and issubclass(owner, Scheme)
            if name in ("bias", "rescore") and not (declared or "squares" in vars(cls)):
                cls.squares = 3  # it may be trained, which the fused kernel cannot serve

    def __setattr__(self, name: str, value: Any) -> None:
        """A hook may also be a function that is set in `__init__`."""
        if name in HOOKS and callable(value) and not isinstance(value, nn.Module):
            self.hooks = self.hooks | {name: _takes_ids(value)}
            value = value if self.hooks[name] else partial(_call_function, value)
        super().__setattr__(name, value)

    @classmethod
    def made(cls, options: Mapping[str, Any], *sizes: Any) -> Any:
        """Its `__init__` can already read its options."""
        scheme = cls.__new__(cls)
        vars(scheme).update(chosen_options(cls, options))
        cls.__init__(scheme, *sizes)
        return scheme

    @classmethod
    def sees_order(cls, layers: int) -> bool:
        acts_in_layers_only = cls.hooks and "vectors" not in cls.hooks
        return layers > 0 if acts_in_layers_only else Scheme not in cls.__bases__

    @property
    def adds_vectors(self) -> bool:
        return "vectors" in self.hooks

    @property
    def changes_scores(self) -> bool:
        return bool(self.hooks.keys() - {"vectors"})


class _Adapted(partialmethod):
    """A hook that was written without `ids`."""


def _takes_ids(hook: Any) -> bool:
    return "ids" in inspect.signature(hook).parameters


def _call_method(scheme: Scheme, hook: Any, *values: Any, ids: Any = None, **named: Any) -> Tensor:
    return hook.__get__(scheme, type(scheme))(*values, **named)


def _call_function(hook: Any, *values: Tensor, ids: Tensor | None = None) -> Tensor:
    return hook(*values)
