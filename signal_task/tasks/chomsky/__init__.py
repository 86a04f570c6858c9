"""The 15 tasks of Delétang et al. (2023), with their token ids and their way of drawing inputs."""

from signal_task.tasks.chomsky import context_free, context_sensitive, regular

__all__ = ["context_free", "context_sensitive", "regular"]
