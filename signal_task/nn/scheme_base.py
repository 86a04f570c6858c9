"""What happens when a positional scheme is defined: it is named, and its hooks are noted."""

import inspect
from collections.abc import Mapping
from typing import Any, ClassVar

from torch import nn

from signal_task.registry import SCHEMES, Portable, Traits, chosen_options

HOOKS = ("vectors", "rotate", "bias", "rescore")


class Scheme(nn.Module, Traits, Portable):
    """The bookkeeping under `Positions`: which hooks a scheme has, and which of them take `ids`."""

    name: ClassVar[str]
    # For each hook that the scheme overrides, whether it takes `ids`. `Placed` reads this.
    hooks: dict[str, bool] = {}  # noqa: RUF012

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            SCHEMES[cls.name] = cls
        cls.hooks = {}
        for name in HOOKS:
            owner = next(parent for parent in cls.__mro__ if name in vars(parent))
            if Scheme in owner.__bases__:  # This is `Positions` itself, whose hooks do nothing.
                continue
            cls.hooks[name] = _takes_ids(getattr(cls, name))
            declared = owner is not cls and issubclass(owner, Scheme)
            if name in ("bias", "rescore") and not (declared or "squares" in vars(cls)):
                cls.squares = 1

    def __setattr__(self, name: str, value: Any) -> None:
        """A hook may also be a function that is set in `__init__`."""
        if name in HOOKS and callable(value) and not isinstance(value, nn.Module):
            self.hooks = self.hooks | {name: _takes_ids(value)}
        super().__setattr__(name, value)

    @classmethod
    def made(cls, options: Mapping[str, Any], *sizes: Any) -> Any:
        """Makes a scheme whose `__init__` can already read its options."""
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


def _takes_ids(hook: Any) -> bool:
    return "ids" in inspect.signature(hook).parameters
