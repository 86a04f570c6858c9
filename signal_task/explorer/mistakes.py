"""The search behind *Find a mistake*. It goes a batch at a time, so that it can be cancelled."""

import copy
from collections.abc import Iterator

import torch
from numpy.random import Generator

from signal_task.analysis.batching import batch_rows
from signal_task.analysis.causality import check_no_peeking
from signal_task.checkpoints import Checkpoint
from signal_task.labels import missed
from signal_task.nn.shapes import likeliest
from signal_task.tasks import Ids
from signal_task.tasks.sources import MAX_EXHAUSTIVE

SAMPLED = 2000  # random inputs come first, so that a model with many mistakes shows a new one


class Search:
    def __init__(self, name: str, checkpoint: Checkpoint, length: int, rng: Generator) -> None:
        self.name, self.task, self.rng = f"{name} at step {checkpoint.step}", checkpoint.task, rng
        self.model = copy.deepcopy(checkpoint.model).eval()  # other requests hook the original
        source = self.task.source
        chosen = source.select_at(lambda: rng, min(SAMPLED // 2, source.default_samples()), length)
        self.parts = list(chosen.values())
        if (source.count(length) or MAX_EXHAUSTIVE + 1) <= MAX_EXHAUSTIVE:
            self.parts.append(source.select(rng, 1, length, MAX_EXHAUSTIVE))
        self.about = f"of length {length}" + (" after the signal" if self.task.signals else "")
        self.total, self.done = sum(part.total for part in self.parts), 0
        self.cancelled = False

    @torch.no_grad()
    def run(self) -> Ids | str:
        """An input that the model gets wrong, or else what the search has shown."""
        kind, last = self.task.answer_kind, self.parts[-1]
        tried: set[bytes] = set()
        for rows in self._batches():
            if self.cancelled:
                return "The search was cancelled."
            if not self.done:
                check_no_peeking(self.model, self.task, rows)
            answers = likeliest(self.model(torch.from_numpy(rows))).numpy()
            if len(wrong := rows[missed(answers, kind.labels(rows))]):
                return kind.inputs(self.rng.choice(wrong))
            self.done += len(rows)
            tried.update([] if last.exhaustive else (row.tobytes() for row in rows))
        if last.exhaustive:
            return f"There is none: {self.name} is right on all {last.total:,} inputs {self.about}."
        inputs = f"{len(tried):,} {self.task.source.name} {self.about}"
        return f"None found: {self.name} was right on {inputs}."

    def _batches(self) -> Iterator[Ids]:
        for block in (block for part in self.parts for block in part.blocks):
            size = batch_rows(self.model, block.shape[1])
            yield from (block[start : start + size] for start in range(0, len(block), size))
