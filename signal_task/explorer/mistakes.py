"""The search behind *Find a mistake*. It goes a batch at a time, so that it can be cancelled."""

import copy
from collections.abc import Iterator

import torch
from numpy.random import Generator

from signal_task.analysis.batching import batch_rows
from signal_task.analysis.causality import check_causal
from signal_task.analysis.evaluate import is_exhaustive
from signal_task.checkpoints import Checkpoint
from signal_task.explorer.timeline import MAX_POSITIONS
from signal_task.labels import missed
from signal_task.tasks import Ids
from signal_task.tasks.checks import draw

SAMPLED = 2000  # random inputs come first, so that a model with many mistakes shows a new one


class Search:
    def __init__(self, name: str, checkpoint: Checkpoint, rng: Generator) -> None:
        self.name, self.task, self.rng = f"{name} at step {checkpoint.step}", checkpoint.task, rng
        self.model = copy.deepcopy(checkpoint.model).eval()  # other requests hook the original
        self.length = min(self.task.typical_length, self.task.answer_kind.length(MAX_POSITIONS))
        self.every = self.length == self.task.max_len and is_exhaustive(self.task)
        self.total, self.done = SAMPLED + (self.task.num_inputs if self.every else 0), 0
        self.cancelled = False

    @torch.no_grad()
    def run(self) -> Ids | str:
        """An input that the model gets wrong, or else what the search has shown."""
        for tokens in self._batches():
            if self.cancelled:
                return "The search was cancelled."
            if not self.done:
                check_causal(self.model, self.task, tokens)
            answers = self.model(torch.from_numpy(tokens)).argmax(-1).numpy()
            if len(wrong := tokens[missed(answers, self.task.labels(tokens))]):
                return wrong[0]
            self.done += len(tokens)
        inputs = f"inputs of length {self.length}"
        if self.task.signals:
            inputs += " after the signal"
        if self.every:
            return f"There is none: {self.name} is right on all {self.task.num_inputs:,} {inputs}."
        return f"None found: {self.name} was right on {SAMPLED:,} random {inputs}."

    def _batches(self) -> Iterator[Ids]:
        task, rows = self.task, batch_rows(self.model, self.task.answer_kind.positions(self.length))
        for sampler in (task.sample, task.sample_balanced):
            drawn = draw(task, sampler, self.rng, SAMPLED // 2, self.length)
            yield from (drawn[start : start + rows] for start in range(0, len(drawn), rows))
        starts = range(0, task.num_inputs if self.every else 0, rows)
        for start in self.rng.permutation(starts):
            yield task.answer_kind.rows(task.enumerate(start, start + rows))
