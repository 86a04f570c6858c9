"""The model, in plain torch. It is given sizes and knows no task."""

# These are registered first, so that a user's class of the same name is noticed.
import signal_task.nn.mixers
import signal_task.nn.recurrent
import signal_task.nn.schemes  # noqa: F401
