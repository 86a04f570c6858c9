"""The tasks and positional schemes that have been defined, by name. Each class adds itself."""

from importlib import import_module
from typing import Any, ClassVar

TASKS: dict[str, Any] = {}
SCHEMES: dict[str, Any] = {}


class Traits:
    """What a positional scheme needs and costs. These values are those of no position at all."""

    needs_causal: ClassVar[bool] = False
    needs_signals: ClassVar[bool] = False
    needs_pairs: ClassVar[bool] = False  # of dimensions, in each head
    squares: ClassVar[int] = 0  # its memory, in multiples of all the attention maps

    @classmethod
    def sees_order(cls, layers: int) -> bool:
        return False


def traits_of(scheme: str) -> type[Traits]:
    if scheme == "none":  # so that the default settings are checked without waiting for torch
        return Traits
    import_module("signal_task.nn.positions")
    return SCHEMES[scheme]
