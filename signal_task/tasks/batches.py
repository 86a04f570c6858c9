"""Training batches, each a pure function of the seed and the step."""

from collections.abc import Iterator

import numpy as np

from signal_task.config import Config
from signal_task.config.seeds import stream
from signal_task.config.settings import SETTINGS
from signal_task.registry import TASKS
from signal_task.tasks.checks import training_labels
from signal_task.tasks.contract import Task
from signal_task.tasks.text import Ids

CHUNK_TOKENS = 100_000  # drawing many steps at once spreads numpy's cost per call
FIRST_SHARE = 0.15  # of the lengths, with which a curriculum starts
OF_THE_DATA = (
    "seed", "steps", "ramp_steps", "batchsize", "balanced", "curriculum", "readout",
    "random_positions",
)  # fmt: skip


class TrainingBatches:
    """Gives the rows and the labels of a step. The inputs of a batch have one length."""

    def __init__(self, config: Config, task: Task) -> None:
        self.config, self.task = config, task
        tokens = config.batchsize * task.answer_kind.usual_positions
        self.chunk_steps = min(100, max(1, CHUNK_TOKENS // tokens))
        self._drawn: dict[int, tuple[Ids, Ids]] = {}

    def __getitem__(self, step: int) -> tuple[Ids, Ids]:
        if step not in self._drawn:
            self._drawn = dict(self._draw(step // self.chunk_steps))
        return self._drawn[step]

    def _draw(self, chunk: int) -> Iterator[tuple[int, tuple[Ids, Ids]]]:
        config, rng = self.config, stream(self.config.seed, "train", chunk)
        balanced = round(config.balanced * config.batchsize)
        sizes = balanced, config.batchsize - balanced
        steps = chunk * self.chunk_steps + np.arange(self.chunk_steps)
        for offsets, rows in self.task.source.batches(rng, self._longest(steps), sizes):
            labels = training_labels(config, self.task, rows.reshape(-1, rows.shape[2]))
            batches = zip(rows, labels.reshape(*rows.shape[:2], -1), strict=True)
            yield from zip(steps[offsets].tolist(), batches, strict=True)

    def _longest(self, steps: Ids) -> Ids:
        """The longest length at each step. In a curriculum, the share of the lengths that is let in
        grows as the square of the time, so that short inputs get many steps."""
        lengths = np.asarray(self.task.lengths)
        span = self.config.curriculum * (self.config.ramp_steps or self.config.steps)
        done = np.minimum(1, steps / span) if span else np.ones(len(steps))
        share = FIRST_SHARE + (1 - FIRST_SHARE) * done**2
        return lengths[np.ceil(share * len(lengths)).astype(int).clip(1, len(lengths)) - 1]


def data_key(config: Config) -> str:
    """Runs with the same key train and validate on the same batches, whatever their models are."""
    own = TASKS[config.task]._declared_options()
    of_the_task = {k: v for k, v in config.flat("task").items() if k in own or k in SETTINGS}
    return repr([of_the_task, [getattr(config, name) for name in OF_THE_DATA]])
