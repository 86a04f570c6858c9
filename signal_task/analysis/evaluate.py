"""Scoring a model: on every input if there are few enough, else on a sample."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from signal_task.analysis.batching import batch_rows, device_of, thread_pool
from signal_task.analysis.causality import check_causal
from signal_task.config.seeds import stream
from signal_task.errors import UserError
from signal_task.labels import IGNORED, missed, scored
from signal_task.nn.model import answering
from signal_task.nn.shapes import checked_logits
from signal_task.nn.wrappers import random_ids_of
from signal_task.results import Evaluation, Failure, HeldOut, Progress, silent
from signal_task.tasks import Ids, Task
from signal_task.tasks.checks import Sampler, draw

MAX_EXHAUSTIVE = 2_000_000  # inputs
SAMPLE_TOKENS = 2_000_000  # the default sample has about this many letters in all
BLOCK_TOKENS = 100_000  # drawn and scored at once
FAILURES_KEPT = 100
DRAWS = 250  # of random positions, over which a score is averaged; fewer if inputs are


class NothingScored(UserError):
    """There is no accuracy to give."""


def evaluate(
    model: nn.Module,
    task: Task,
    samples: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Evaluation:
    """On the inputs that the task lists, or else on those of full length. `samples` applies only
    if they are not all tried."""
    if listed := task.scored_inputs(samples or _default_samples(task)):
        return evaluate_listed(model, task, listed, progress)
    every = is_exhaustive(task)
    total = task.num_inputs if every else samples or _default_samples(task)
    return score(model, task, input_blocks(task, samples, seed), total, every, progress)


def evaluate_listed(
    model: nn.Module, task: Task, inputs: list[Ids], progress: Progress = silent
) -> Evaluation:
    rows = map(task.answer_kind.rows, inputs)
    return score(model, task, rows, sum(map(len, inputs)), False, progress)


def evaluate_sample(
    model: nn.Module,
    task: Task,
    draw: Sampler,
    length: int,
    samples: int,
    seed: int = 0,
    progress: Progress = silent,
) -> Evaluation:
    return score(model, task, _sampled(task, draw, length, samples, seed), samples, False, progress)


def is_exhaustive(task: Task) -> bool:
    return task.enumerable and task.num_inputs <= MAX_EXHAUSTIVE


def input_blocks(task: Task, samples: int | None = None, seed: int = 0) -> Iterator[Ids]:
    if listed := task.scored_inputs(samples or _default_samples(task)):
        return map(task.answer_kind.rows, listed)
    if not is_exhaustive(task):
        return _sampled(task, task.sample, task.max_len, samples or _default_samples(task), seed)
    size = max(1, BLOCK_TOKENS // task.num_positions)
    starts = range(0, task.num_inputs, size)
    return (task.answer_kind.rows(task.enumerate(start, start + size)) for start in starts)


def _default_samples(task: Task) -> int:
    return min(100_000, max(100, SAMPLE_TOKENS // task.num_positions))


def _sampled(task: Task, sampler: Sampler, length: int, samples: int, seed: int) -> Iterator[Ids]:
    rng, size = stream(seed, "test", length), max(1, BLOCK_TOKENS // length)
    for done in range(0, samples, size):
        yield draw(task, sampler, rng, min(size, samples - done), length)


def score(
    model: nn.Module,
    task: Task,
    blocks: Iterable[Ids],
    total: int,
    exhaustive: bool,
    progress: Progress = silent,
) -> Evaluation:
    kind = task.answer_kind
    done = inputs = errors = beyond = held = held_errors = 0
    loss = 0.0
    confusion: Counter[tuple[int, int]] = Counter()
    failures: list[Failure] = []
    device, random_ids, turns = device_of(model), random_ids_of(model), count(1)

    @torch.inference_mode()
    def answer(tokens: torch.Tensor, truth: torch.Tensor, turn: int) -> tuple[Ids, float, int]:
        """The predictions, the summed loss and the number of classes."""
        ids = [random_ids.for_answering(tokens.size(1), turn)] if random_ids else []
        logits = checked_logits(model(tokens.to(device), *ids), tokens, truth.size(1)).cpu().float()
        within = truth.clamp(max=logits.size(-1) - 1).flatten()
        losses = F.cross_entropy(logits.flatten(0, 1), within, reduction="none")
        return logits.numpy().argmax(-1), losses.double().sum().item(), logits.size(-1)

    with answering(model), thread_pool() as pool:
        for tokens in blocks:
            if not done:
                check_causal(model, task, tokens)
            truth, rows = task.labels(tokens), batch_rows(model, tokens.shape[1])
            rows = min(rows, max(1, total // DRAWS)) if random_ids else rows
            batches = (torch.from_numpy(x).split(rows) for x in (tokens, truth))
            predictions, losses, (classes, *_) = zip(
                *pool.map(answer, *batches, turns), strict=True
            )
            prediction = np.concatenate(predictions)
            wrong, counted = missed(prediction, truth), truth != IGNORED
            done, inputs = done + len(tokens), inputs + int(scored(truth).sum())
            errors, loss = errors + int(wrong.sum()), loss + sum(losses)
            beyond += int((truth >= classes).any(1).sum())
            if task.holdout:
                unseen = task.held_out(tokens) & scored(truth)
                held, held_errors = held + int(unseen.sum()), held_errors + int(wrong[unseen].sum())
            pairs, times = np.unique((truth * classes + prediction)[counted], return_counts=True)
            confusion.update(
                {divmod(int(p), classes): int(n) for p, n in zip(pairs, times, strict=True)}
            )
            for i in np.flatnonzero(wrong)[: FAILURES_KEPT - len(failures)]:
                failures.append(
                    Failure(kind.typed(tokens[i]), *kind.judged(prediction[i], truth[i]))
                )
            length = kind.length(tokens.shape[1])
            progress(f"scoring {total:,} inputs of length {length:,}", done / total)
    if not inputs:
        raise NothingScored(f"none of these {total:,} inputs has a label that counts")
    right = sum(n for (truth_, said), n in confusion.items() if truth_ == said)
    held_out = HeldOut(held, held_errors, 1 - held_errors / held if held else None)
    return Evaluation(
        inputs=inputs,
        exhaustive=exhaustive,
        errors=errors,
        loss=None if beyond else abs(loss) / confusion.total(),
        beyond_classes=beyond,
        confusion=dict(confusion),
        failures=failures,
        held_out=held_out if task.holdout else None,
        token_accuracy=right / confusion.total() if "token_accuracy" in kind.figures else None,
        draws=next(turns) - 1 if random_ids else None,
    )
