"""A task of one's own: how often is a letter the same as the one before it?"""

from signal_task.cli import main
from signal_task.tasks import Ids, Task


class Repeats(Task):
    """`AABBBC` gives 3."""

    name = "repeats"

    def label(self, tokens: Ids) -> Ids:  # (batch, steps) -> (batch, outputs)
        return (tokens[:, 1:] == tokens[:, :-1]).sum(axis=1, keepdims=True)


if __name__ == "__main__":
    raise SystemExit(main())
