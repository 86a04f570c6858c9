"""Tests of one skill each, for `compare`. None has a chain of thought."""

from signal_task.tasks.skills import lookups, memory, states

__all__ = ["lookups", "memory", "states"]
