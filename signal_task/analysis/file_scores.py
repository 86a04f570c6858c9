"""Scoring a next-token model on the lines of a file, by generating each answer."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import nn

from signal_task.analysis.batching import answers, batch_rows
from signal_task.analysis.causality import check_no_peeking
from signal_task.analysis.example import length_problem
from signal_task.analysis.generating import generate_batch
from signal_task.analysis.reading import can_cache
from signal_task.errors import UserError, quoted
from signal_task.nn.wrappers import is_ours
from signal_task.results.predictions import Prediction
from signal_task.shares import Progress
from signal_task.tasks import Ids, NextTokenTask
from signal_task.tasks.files.readers import Lines
from signal_task.tasks.typed import TypedText

CACHED_BATCHES = 128  # A step of generating reads one position of each row, so many rows fit.


@dataclass(frozen=True)
class Question:
    line: int
    prompt: str
    answer: str
    prompt_tokens: Ids
    answer_tokens: list[int] | None  # with the end mark; None if the task cannot write this text
    rule_gives: str | None  # the task's own answer, if it has one and the file's is another


def read_questions(model: nn.Module, task: NextTokenTask, lines: Lines) -> list[Question]:
    """Every line is checked before the first is scored."""
    kind, found = task.answer_kind, []
    problem_at = cache(lambda size: length_problem(model, task, kind.input_length(size)))
    for number, prompt, answer in zip(lines.numbers, lines.prompts, lines.answers, strict=True):
        try:
            prompt = _with_its_spaces(task, lines, number) or prompt
            tokens = task.parse_in_file(prompt)
            if problem := problem_at(len(tokens)):
                raise UserError(problem)
            written = kind.read_answer(tokens, answer)
            own = None if task.source.has_list else kind.true_answer(tokens)
            agrees = own is None or written == own or kind.says(own, tokens, answer)
        except UserError as error:
            raise UserError(f"line {number}: {error}") from None
        rule_gives = None if agrees else kind.text(own or [], tokens)
        found.append(Question(number, prompt, answer, tokens, written, rule_gives))
    return found


def _with_its_spaces(task: NextTokenTask, lines: Lines, number: int) -> str | None:
    """Spaces around a prompt are layout, unless JSON's quotes hold them, or the task reads them."""
    if (padded := lines.padded.get(number)) is None or isinstance(task.typing, TypedText):
        return None  # A training file's prompts have lost theirs too.
    if lines.quoted:
        return padded
    if any(" " in symbol for alphabet in task.typing.alphabets for symbol in alphabet):
        raise UserError(
            f"{quoted(padded)} has a space at an end, which may be a symbol or not; "
            "a .jsonl file leaves no doubt"
        )
    return None


def predictions(
    model: nn.Module, task: NextTokenTask, questions: list[Question], progress: Progress
) -> list[Prediction]:
    check_no_peeking(model, task)
    kind = task.answer_kind
    found: list[Prediction] = []
    by_size: dict[int, list[Question]] = {}
    for question in questions:
        by_size.setdefault(len(question.prompt_tokens), []).append(question)
    for size, group in by_size.items():
        length = kind.input_length(size)
        if can_cache(model) and size < 256:
            rows = min(1000, CACHED_BATCHES * batch_rows(model, size + kind.limit(length)))
        else:
            rows = batch_rows(model, kind.positions(length))
        for start in range(0, len(group), rows):
            progress(f"answering {len(questions):,} lines", len(found) / len(questions))
            found += _answered(model, task, group[start : start + rows])
    return sorted(found, key=lambda prediction: prediction.line)


def _answered(model: nn.Module, task: NextTokenTask, questions: list[Question]) -> list[Prediction]:
    """Exact match comes from generating, and token accuracy from one pass over true answers."""
    kind, prompts = task.answer_kind, np.stack([x.prompt_tokens for x in questions])
    length, found = kind.input_length(prompts.shape[1]), []
    for question, written, right_tokens in zip(
        questions,
        generate_batch(model, task, prompts),
        _right_tokens(model, task, questions),
        strict=True,
    ):
        prompt = question.prompt_tokens
        said, truth, cut = kind.text(written, prompt), question.answer_tokens, kind.is_cut(written)
        if (
            cut
            and truth
            and len(written) == kind.limit(length)
            and written == truth[: len(written)]
        ):
            raise UserError(
                f"line {question.line}: the answer was right as far as the limit of "
                f"{len(written) - 1:,} tokens, so it has no score; raise --max_tokens"
            )
        found.append(
            Prediction(
                line=question.line,
                prompt=question.prompt,
                answer=question.answer,
                prediction=said,
                right=kind.says(written, prompt, question.answer)
                or bool(truth and kind.reads_right(written, truth, prompt)),
                length=length,
                tokens=len(truth or []),
                right_tokens=right_tokens,
                cut=cut,
                right_working=written == truth if kind.has_working else None,
                rule_gives=question.rule_gives,
            )
        )
    return found


def _right_tokens(model: nn.Module, task: NextTokenTask, questions: list[Question]) -> list[int]:
    """An answer that is longer than usual gets a row of its own width, if the model can read it."""
    kind, found = task.answer_kind, [0] * len(questions)
    length = kind.input_length(len(questions[0].prompt_tokens))
    usual, most = kind.positions(length) - kind.first(length), _room(model, task, length)
    truths = [question.answer_tokens or [] for question in questions]
    widths = np.array([min(most, max(usual, len(truth))) for truth in truths])
    for places in np.unique(widths).tolist():
        which = np.flatnonzero(widths == places)
        prompts = np.stack([questions[i].prompt_tokens for i in which])
        rows, labels = kind.rows_with(prompts, [truths[i] for i in which], places)
        right = (answers(model, torch.from_numpy(rows)).numpy() == labels).sum(1).tolist()
        for i, count in zip(which, right, strict=True):
            found[i] = count
    return found


def _room(model: Any, task: NextTokenTask, length: int) -> int:
    """For how many tokens of an answer the model has positions."""
    kind = task.answer_kind
    usual, limit = kind.positions(length) - kind.first(length), kind.limit(length)
    if not is_ours(model):
        return limit
    random_ids = model.encoder.random_ids
    table = random_ids.limit if random_ids else model.encoder.scheme.max_steps
    return max(usual, min(limit, table - kind.first(length))) if table else limit
