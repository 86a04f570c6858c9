"""The model, in plain torch. It is given sizes and knows no task."""

# These are registered first, so that a user's class can replace one of them.
import signal_task.nn.recurrent
import signal_task.nn.schemes  # noqa: F401
