"""The model, in plain torch. It is given sizes and knows no task."""

import signal_task.nn.schemes  # noqa: F401 (so that a user's scheme can replace one of these)
