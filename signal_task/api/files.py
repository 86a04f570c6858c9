"""Scoring a run on a data file."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from torch import nn

from signal_task.analysis.file_scores import predictions, read_questions
from signal_task.api.changes import with_data
from signal_task.checkpoints import Checkpoint
from signal_task.errors import UserError, naming
from signal_task.results.predictions import FileScore
from signal_task.shares import Progress
from signal_task.tasks import Ids, NextTokenTask
from signal_task.tasks.batches import TrainingBatches
from signal_task.tasks.files.readers import read_lines


def evaluate_file(
    model: nn.Module, task: NextTokenTask, trained: Checkpoint, path: Path, progress: Progress
) -> FileScore:
    with naming(path):
        questions = read_questions(model, task, read_lines(path))
        found = predictions(model, task, questions, progress)
    with suppress(UserError):  # It may be the training file, under a new name.
        trained = with_data(trained, path)
    prompts = [question.prompt_tokens for question in questions]
    if seen := trained.task.source.trained_on(prompts, _drawn_again(trained, progress)):
        found = [replace(line, trained_on=x) for line, x in zip(found, seen, strict=True)]
    return FileScore(found)


def _drawn_again(run: Checkpoint, progress: Progress) -> Iterator[Ids]:
    """A run keeps no record of its batches."""
    batches = TrainingBatches(run.config, run.task)
    for step in range(run.step):
        progress("drawing the training batches again", step / run.step)
        yield batches[step][0]
