"""Scoring a model: on every input if there are few enough, else on a sample."""

from collections import Counter
from itertools import count
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from signal_task.analysis.batching import batch_rows, device_of, one_thread, thread_pool
from signal_task.analysis.causality import check_no_peeking
from signal_task.analysis.generating import wrong_answers
from signal_task.config.seeds import stream
from signal_task.labels import IGNORED, missed, scored
from signal_task.nn.model import eval_mode
from signal_task.nn.shapes import checked_logits, likeliest
from signal_task.nn.wrappers import random_ids_of
from signal_task.results.scores import Evaluation, Failure, HeldOut
from signal_task.shares import Progress, silent
from signal_task.tasks import Task
from signal_task.tasks.sources import NoSuchInputs, Selection

GUESSED_FROM, GUESSED_ANSWERS = 200, 20_000  # the most inputs and answers that choose a guess
FAILURES_KEPT = 100
DRAWS = 250  # of random positions, over which a score is averaged; fewer if inputs are


def evaluate(
    model: nn.Module,
    task: Task,
    samples: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Evaluation:
    """On every input of full length. `samples` applies only if they are too many."""
    chosen = inputs_to_test(task, samples, seed)
    others = task.source.for_test(stream(seed, "guess"), GUESSED_FROM)
    return score(model, task, chosen, progress, others)


def inputs_to_test(task: Task, samples: int | None = None, seed: int = 0) -> Selection:
    return task.source.for_test(stream(seed, "test", task.source.scored_length), samples)


@one_thread()
def score(
    model: nn.Module,
    task: Task,
    chosen: Selection,
    progress: Progress = silent,
    others: Selection | None = None,
) -> Evaluation:
    """The answer to guess is the commonest among `others`. The commonest of the sample itself would
    be above chance by its luck. If the sample is all that there is, it has no luck."""
    total, kind = chosen.total, task.answer_kind
    done = inputs = errors = flawed = beyond = held = held_errors = 0
    loss = 0.0
    confusion: Counter[tuple[int, int]] = Counter()
    failures: list[Failure] = []
    device, random_ids, turns = device_of(model), random_ids_of(model), count(1)

    @torch.inference_mode()
    def answer(tokens: torch.Tensor, truth: torch.Tensor, turn: int) -> tuple[Any, ...]:
        """The predictions, the summed loss, the number of classes and any position ids."""
        ids = [random_ids.for_answering(tokens.size(1), turn)] if random_ids else []
        logits = checked_logits(model(tokens.to(device), *ids), tokens, truth.size(1)).cpu().float()
        within = truth.clamp(max=logits.size(-1) - 1).flatten()
        losses = F.cross_entropy(logits.flatten(0, 1), within, reduction="none")
        return likeliest(logits).numpy(), losses.double().sum().item(), logits.size(-1), ids

    def waiting(*_: object) -> None:
        """It is also called for each token that is generated, so that a caller can stop that."""
        progress(f"scoring {total:,} inputs of length {length:,}", done / total)

    with eval_mode(model), thread_pool(device) as pool:
        for tokens in chosen.blocks:
            if not done:
                check_no_peeking(model, task, tokens)
            length = kind.length_of(tokens)
            truth, rows = task.answer_kind.labels(tokens), batch_rows(model, tokens.shape[1])
            rows = min(rows, max(1, total // DRAWS)) if random_ids else rows
            batches = [torch.from_numpy(x).split(rows) for x in (tokens, truth)]
            predictions, losses, (classes, *_), draws = zip(
                *pool.map(answer, *batches, turns), strict=True
            )
            prediction, counted = np.concatenate(predictions), truth != IGNORED
            wrong = np.concatenate([
                wrong_answers(model, task, some.numpy(), said, labels.numpy(), waiting, *ids)
                for some, labels, said, ids in zip(*batches, predictions, draws, strict=True)
            ])  # fmt: skip
            flawed += int(missed(prediction, truth).sum())
            done, inputs = done + len(tokens), inputs + int(scored(truth).sum())
            errors, loss = errors + int(wrong.sum()), loss + sum(losses)
            beyond += int((truth >= classes).any(1).sum())
            if task.source.holdout:
                unseen = task.source.held_out(tokens) & scored(truth)
                held, held_errors = held + int(unseen.sum()), held_errors + int(wrong[unseen].sum())
            pairs, times = np.unique((truth * classes + prediction)[counted], return_counts=True)
            confusion.update(
                {divmod(int(p), classes): int(n) for p, n in zip(pairs, times, strict=True)}
            )
            for i in np.flatnonzero(wrong)[: FAILURES_KEPT - len(failures)]:
                failures.append(
                    Failure(
                        task.format(kind.inputs(tokens[i])), *kind.judged(prediction[i], truth[i])
                    )
                )
            waiting()
    if not inputs:
        raise NoSuchInputs(f"none of these {total:,} inputs has a label that counts")
    right = sum(n for (truth_, said), n in confusion.items() if truth_ == said)
    held_out = HeldOut(held, held_errors, 1 - held_errors / held if held else None)
    return Evaluation(
        inputs=inputs,
        exhaustive=chosen.exhaustive,
        errors=errors,
        loss=None if beyond else abs(loss) / confusion.total(),
        beyond_classes=beyond,
        confusion=dict(confusion),
        failures=failures,
        held_out=held_out if task.source.holdout else None,
        token_accuracy=right / confusion.total() if "token_accuracy" in kind.figures else None,
        guess=commonest_answer(task, others) if others and not chosen.exhaustive else None,
        draws=next(turns) - 1 if random_ids else None,
        scored_on=chosen.name,
        accuracy_with_working=1 - flawed / inputs if kind.has_working else None,
    )


def commonest_answer(task: Task, inputs: Selection) -> int:
    times: Counter[int] = Counter()
    for rows in inputs.blocks:
        labels = task.answer_kind.labels(rows)
        times.update(labels[labels != IGNORED].tolist())
        if times.total() >= GUESSED_ANSWERS:
            break
    return max(times, key=times.__getitem__, default=0)
