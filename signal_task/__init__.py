"""See, and check, how attention and positional encodings work."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from signal_task.config import Config
from signal_task.plugins import load_plugin
from signal_task.runs.config_files import load_config

# These need no torch. Importing them registers the built-in tasks, so that a `Config` finds them.
from signal_task.tasks import (
    DIGITS,
    BlankSlotTask,
    GridTask,
    Lesson,
    Machine,
    NextTokenTask,
    Numbers,
    Symbols,
    Task,
    TuringMachine,
    WindowTask,
    make_task,
)

if TYPE_CHECKING:
    from signal_task.analysis.evaluate import evaluate
    from signal_task.api import open_run, train
    from signal_task.api.run import Run
    from signal_task.checkpoints import load
    from signal_task.nn.attention import MultiHeadAttention, attend, causal_mask
    from signal_task.nn.mixers.base import Mixer
    from signal_task.nn.named import Model
    from signal_task.nn.positions import Positions
    from signal_task.nn.taps import Tap, patch, record, tap_names
    from signal_task.sweeps.comparing import compare
    from signal_task.sweeps.running import sweep
    from signal_task.training.data import SignalData
    from signal_task.training.heatmaps import Heatmaps
    from signal_task.training.module import SignalModule

# These are imported on first use, so that --help and mistyped flags never wait for torch.
_HOMES = {
    "analysis.evaluate": ["evaluate"],
    "api": ["open_run", "train"],
    "api.run": ["Run"],
    "checkpoints": ["load"],
    "nn.attention": ["MultiHeadAttention", "attend", "causal_mask"],
    "nn.mixers.base": ["Mixer"],
    "nn.named": ["Model"],
    "nn.positions": ["Positions"],
    "nn.taps": ["Tap", "patch", "record", "tap_names"],
    "sweeps.comparing": ["compare"],
    "sweeps.running": ["sweep"],
    "training.data": ["SignalData"],
    "training.heatmaps": ["Heatmaps"],
    "training.module": ["SignalModule"],
}
__all__ = [
    "DIGITS", "BlankSlotTask", "Config", "GridTask", "Heatmaps", "Lesson", "Machine", "Mixer",
    "Model", "MultiHeadAttention", "NextTokenTask", "Numbers", "Positions", "Run", "SignalData",
    "SignalModule", "Symbols", "Tap", "Task", "TuringMachine", "WindowTask", "attend",
    "causal_mask", "compare", "evaluate", "load", "load_config", "load_plugin", "make_task",
    "open_run", "patch", "record", "sweep", "tap_names", "train",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
