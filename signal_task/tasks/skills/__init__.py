"""Six tests of one skill each, for `compare`. None has a chain of thought."""

from signal_task.tasks.skills import memory, states

__all__ = ["memory", "states"]
