"""Training batches, each a pure function of the seed and the step."""

from collections.abc import Iterator

from signal_task.config import Config
from signal_task.config.seeds import stream
from signal_task.tasks.checks import training_labels
from signal_task.tasks.contract import Task
from signal_task.tasks.text import Ids

CHUNK_TOKENS = 100_000  # drawing many steps at once spreads numpy's cost per call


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
        for offsets, rows in self.task.source.batches(rng, self.chunk_steps, sizes):
            labels = training_labels(config, self.task, rows.reshape(-1, rows.shape[2]))
            batches = zip(rows, labels.reshape(*rows.shape[:2], -1), strict=True)
            yield from zip((chunk * self.chunk_steps + offsets).tolist(), batches, strict=True)
