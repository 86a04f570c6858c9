"""Everything that needs Lightning."""

from signal_task.training import no_tensorflow as no_tensorflow
