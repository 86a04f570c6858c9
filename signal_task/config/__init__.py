"""The settings of a run, their typed forms and their files."""

from signal_task.config.settings import ENCODINGS, SETTINGS, Config

__all__ = ["ENCODINGS", "SETTINGS", "Config"]
