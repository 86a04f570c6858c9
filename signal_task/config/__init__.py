"""The settings of a run. `resolve.py` turns what a user gave into a finished `Config`."""

from signal_task.config.resolve import Config

__all__ = ["Config"]
