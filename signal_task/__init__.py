"""See, and check, how attention and positional encodings work."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from signal_task.checkpoints import load
    from signal_task.nn.attention import MultiHeadAttention, attend, causal_mask
    from signal_task.nn.taps import patch, record, tap_names
    from signal_task.tasks import Task

__all__ = [
    "MultiHeadAttention",
    "Task",
    "attend",
    "causal_mask",
    "load",
    "patch",
    "record",
    "tap_names",
]

# Imported on first use, so that --help and mistyped flags never wait for torch.
_HOMES = {
    "load": "checkpoints",
    "Task": "tasks",
    **dict.fromkeys(["MultiHeadAttention", "attend", "causal_mask"], "nn.attention"),
    **dict.fromkeys(["patch", "record", "tap_names"], "nn.taps"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
