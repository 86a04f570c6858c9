"""The built-in positional schemes. Each registers itself under its name."""

from signal_task.nn.schemes import absolute, clipped, ends, relative

__all__ = ["absolute", "clipped", "ends", "relative"]
