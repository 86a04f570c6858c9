"""Scoring a next-token model on the lines of a file, by generating each answer."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import nn

from signal_task.analysis.batching import answers, batch_rows
from signal_task.analysis.causality import ROWS, check_causal
from signal_task.analysis.example import length_problem
from signal_task.analysis.generating import generate_batch
from signal_task.errors import UserError
from signal_task.predictions import Prediction
from signal_task.results import Progress
from signal_task.tasks import Ids
from signal_task.tasks.checks import some_rows
from signal_task.tasks.data_files import Lines

CACHED_BATCHES = 16  # A step of generating reads one position of each row, so many rows fit.


@dataclass(frozen=True)
class Question:
    line: int
    prompt: str
    answer: str
    prompt_tokens: Ids
    answer_tokens: list[int] | None  # with the end mark; None if the task cannot write this text


def read_questions(model: nn.Module, task: Any, lines: Lines) -> list[Question]:
    """Every line is checked before the first is scored."""
    kind, found = task.answer_kind, []
    problem_at = cache(lambda size: length_problem(model, task, kind.input_length(size)))
    ending = [kind.end] if task.ends else []
    for number, prompt, answer in zip(lines.numbers, lines.prompts, lines.answers, strict=True):
        try:
            tokens = task.parse(prompt)
            if problem := problem_at(len(tokens)):
                raise UserError(problem)
            written = task.parse_answer(tokens, answer)
        except UserError as error:
            raise UserError(f"line {number}: {error}") from None
        written = None if written is None else [*written.tolist(), *ending]
        found.append(Question(number, prompt, answer, tokens, written))
    return found


def predictions(
    model: nn.Module, task: Any, questions: list[Question], progress: Progress
) -> list[Prediction]:
    check_causal(model, task, some_rows(task, ROWS))
    kind = task.answer_kind
    found: list[Prediction] = []
    by_size: dict[int, list[Question]] = {}
    for question in questions:
        by_size.setdefault(len(question.prompt_tokens), []).append(question)
    for size, group in by_size.items():
        positions = kind.positions(kind.input_length(size))
        rows = batch_rows(model, positions) * (CACHED_BATCHES if positions < 256 else 1)
        for start in range(0, len(group), rows):
            progress(f"answering {len(questions):,} lines", len(found) / len(questions))
            found += _answered(model, task, group[start : start + rows])
    return sorted(found, key=lambda prediction: prediction.line)


def _answered(model: nn.Module, task: Any, questions: list[Question]) -> list[Prediction]:
    """Exact match comes from generating, and token accuracy from one pass over true answers."""
    kind, prompts = task.answer_kind, np.stack([x.prompt_tokens for x in questions])
    rows, labels = kind.rows_with(prompts, [x.answer_tokens or [] for x in questions])
    right_tokens = (answers(model, torch.from_numpy(rows)).numpy() == labels).sum(1).tolist()
    length, found = kind.input_length(prompts.shape[1]), []
    for question, written, right in zip(
        questions, generate_batch(model, task, prompts), right_tokens, strict=True
    ):
        said, truth = kind.text(written), question.answer_tokens
        finished = not task.ends or written[-1] == kind.end
        found.append(
            Prediction(
                line=question.line,
                prompt=question.prompt,
                answer=question.answer,
                prediction=said,
                right=finished and said == (kind.text(truth) if truth else question.answer),
                length=length,
                tokens=len(truth or []),
                right_tokens=right,
            )
        )
    return found
