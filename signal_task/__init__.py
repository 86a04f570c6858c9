"""See, and check, how attention and positional encodings work."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# The built-in tasks register themselves, so that every `Config` can find them. They need no torch.
from signal_task import tasks as tasks

if TYPE_CHECKING:
    from signal_task.analysis.evaluate import evaluate as evaluate
    from signal_task.api import Run as Run
    from signal_task.api import open_run as open_run
    from signal_task.api import train as train
    from signal_task.checkpoints import load as load
    from signal_task.config.files import load_config as load_config
    from signal_task.config.settings import Config as Config
    from signal_task.nn.attention import MultiHeadAttention as MultiHeadAttention
    from signal_task.nn.attention import attend as attend
    from signal_task.nn.attention import causal_mask as causal_mask
    from signal_task.nn.positions import Positions as Positions
    from signal_task.nn.taps import patch as patch
    from signal_task.nn.taps import record as record
    from signal_task.nn.taps import tap_names as tap_names
    from signal_task.plugins import load_plugin as load_plugin
    from signal_task.sweeps.running import sweep as sweep
    from signal_task.tasks import DIGITS as DIGITS
    from signal_task.tasks import BlankSlotTask as BlankSlotTask
    from signal_task.tasks import GridTask as GridTask
    from signal_task.tasks import Lesson as Lesson
    from signal_task.tasks import Machine as Machine
    from signal_task.tasks import NextTokenTask as NextTokenTask
    from signal_task.tasks import Numbers as Numbers
    from signal_task.tasks import Symbols as Symbols
    from signal_task.tasks import Task as Task
    from signal_task.tasks import WindowTask as WindowTask
    from signal_task.tasks import make_task as make_task
    from signal_task.training.data import SignalData as SignalData
    from signal_task.training.heatmaps import Heatmaps as Heatmaps
    from signal_task.training.module import SignalModule as SignalModule

# Imported on first use, so that --help and mistyped flags never wait for torch.
_HOMES = {
    name: home
    for home, names in {
        "analysis.evaluate": ["evaluate"],
        "api": ["Run", "open_run", "train"],
        "checkpoints": ["load"],
        "config": ["Config"],
        "config.files": ["load_config"],
        "nn.attention": ["MultiHeadAttention", "attend", "causal_mask"],
        "nn.positions": ["Positions"],
        "nn.taps": ["patch", "record", "tap_names"],
        "plugins": ["load_plugin"],
        "sweeps.running": ["sweep"],
        "tasks": [
            "DIGITS",
            "BlankSlotTask",
            "GridTask",
            "Lesson",
            "Machine",
            "NextTokenTask",
            "Numbers",
            "Symbols",
            "Task",
            "WindowTask",
            "make_task",
        ],
        "training.data": ["SignalData"],
        "training.heatmaps": ["Heatmaps"],
        "training.module": ["SignalModule"],
    }.items()
    for name in names
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
