"""Scoring a run on a data file."""

from dataclasses import replace
from pathlib import Path

from torch import nn

from signal_task.analysis.file_scores import predictions, read_questions
from signal_task.checkpoints import Checkpoint
from signal_task.config.files import naming
from signal_task.errors import UserError
from signal_task.predictions import FileScore
from signal_task.results import Progress
from signal_task.tasks import Task
from signal_task.tasks.data_files import read_lines
from signal_task.training.seen import trained_on


def evaluate_file(
    model: nn.Module, task: Task, trained: Checkpoint, path: Path, progress: Progress
) -> FileScore:
    if not task.answer_kind.generated:
        raise UserError(f"a data file needs a next-token model, and {task.name} is no such task")
    lines = read_lines(path)
    with naming(path):
        questions = read_questions(model, task, lines)
    found = predictions(model, task, questions, progress)
    prompts = [question.prompt_tokens for question in questions]
    if seen := trained_on(trained.config, trained.task, trained.step, prompts, progress):
        found = [replace(line, trained_on=x) for line, x in zip(found, seen, strict=True)]
    return FileScore(found)
