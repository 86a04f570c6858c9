"""Scoring a model: on every input if there are few enough, else on a sample."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator

from signal_task.nn.model import Transformer
from signal_task.seeds import stream
from signal_task.tasks import Ids, Task

MAX_EXHAUSTIVE = 2_000_000  # inputs
SAMPLE_TOKENS = 2_000_000  # the default sample has about this many letters in all
BATCH_VALUES = 2**17  # a batch's embeddings then fit in the processor's cache
MAX_THREADS = 8  # more would only queue for the interpreter
BLOCK_BATCHES = 64  # batches drawn and scored at once
FAILURES_KEPT = 100


@dataclass(frozen=True)
class Failure:
    input: str
    prediction: list[int]
    truth: list[int]


@dataclass(frozen=True)
class Evaluation:
    inputs: int
    exhaustive: bool
    errors: int  # inputs with any output wrong
    loss: float | None  # cross-entropy an output; None if a true count has no class
    beyond_classes: int  # inputs with such a count, all of them wrong
    confusion: dict[tuple[int, int], int]  # (truth, prediction): outputs
    failures: list[Failure]

    @property
    def accuracy(self) -> float:
        return 1 - self.errors / self.inputs

    @property
    def interval(self) -> tuple[float, float] | None:
        """Wilson's 95% interval for a sampled accuracy. It stays honest at 0 errors."""
        if self.exhaustive:
            return None
        p, pull = self.accuracy, 1.959964**2 / self.inputs
        half = math.sqrt(pull * p * (1 - p) + pull**2 / 4)
        return max(0, (p + pull / 2 - half) / (1 + pull)), min(
            1, (p + pull / 2 + half) / (1 + pull)
        )

    @property
    def per_count(self) -> list[dict[str, float]]:
        seen: Counter[int] = Counter()
        for (truth, _), outputs in self.confusion.items():
            seen[truth] += outputs
        right = {count: self.confusion.get((count, count), 0) for count in seen}
        return [
            {"count": count, "inputs": n, "errors": n - right[count], "accuracy": right[count] / n}
            for count, n in sorted(seen.items())
        ]


def evaluate(
    model: Transformer, task: Task, samples: int | None = None, seed: int = 0
) -> Evaluation:
    """On uniform inputs of the full training length. `samples` applies only if it must sample."""
    if task.num_inputs > MAX_EXHAUSTIVE:
        samples = samples or min(100_000, max(100, SAMPLE_TOKENS // task.steps))
        return evaluate_sample(model, task, task.sample, task.max_len, samples, seed)
    size = BLOCK_BATCHES * batch_rows(model, task.steps)
    blocks = (task.enumerate(start, start + size) for start in range(0, task.num_inputs, size))
    return _score(model, task, blocks, exhaustive=True)


def evaluate_sample(
    model: Transformer,
    task: Task,
    draw: Callable[[Generator, int, int], Ids],
    length: int,
    samples: int,
    seed: int = 0,
) -> Evaluation:
    rng, size = stream(seed, "test", length), max(1, 100_000 // length)
    blocks = (draw(rng, min(size, samples - done), length) for done in range(0, samples, size))
    return _score(model, task, blocks, exhaustive=False)


def batch_rows(model: Transformer, steps: int) -> int:
    return max(1, BATCH_VALUES // (steps * max(32, model.encoder.embed.embedding_dim)))


def _with_logits(model: Transformer, blocks: Iterable[Ids]) -> Iterator[tuple[Ids, torch.Tensor]]:
    """Each thread takes whole batches, which beats torch's splitting of every small operation."""
    threads, forward = torch.get_num_threads(), torch.inference_mode()(model.__call__)
    try:
        with ThreadPoolExecutor(
            min(threads, MAX_THREADS), initializer=torch.set_num_threads, initargs=(1,)
        ) as pool:
            torch.set_num_threads(1)
            for tokens in blocks:
                batches = torch.from_numpy(tokens).split(batch_rows(model, tokens.shape[1]))
                yield tokens, torch.cat(list(pool.map(forward, batches)))
    finally:
        torch.set_num_threads(threads)


def _score(model: Transformer, task: Task, blocks: Iterable[Ids], exhaustive: bool) -> Evaluation:
    inputs = errors = beyond = 0
    loss = 0.0
    confusion: Counter[tuple[int, int]] = Counter()
    failures: list[Failure] = []
    for tokens, logits in _with_logits(model, blocks):
        truth = task.label(tokens).astype(np.int64)
        prediction, classes = logits.numpy().argmax(-1), logits.size(-1)
        wrong = np.flatnonzero((prediction != truth).any(1))
        inputs, errors = inputs + len(tokens), errors + len(wrong)
        beyond += int((truth >= classes).any(1).sum())
        if not beyond:
            chosen = logits.log_softmax(-1).gather(-1, torch.from_numpy(truth).unsqueeze(-1))
            loss -= chosen.double().mean(1).sum().item()
        pairs, times = np.unique(truth * classes + prediction, return_counts=True)
        confusion.update(
            {divmod(int(p), classes): int(n) for p, n in zip(pairs, times, strict=True)}
        )
        for i in wrong[: FAILURES_KEPT - len(failures)]:
            failures.append(
                Failure(task.format(tokens[i]), prediction[i].tolist(), truth[i].tolist())
            )
    mean_loss = None if beyond else loss / inputs
    return Evaluation(inputs, exhaustive, errors, mean_loss, beyond, dict(confusion), failures)
