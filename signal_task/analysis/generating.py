"""Greedy decoding: the model writes its answer a token at a time, from the prompt alone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from signal_task.analysis.batching import device_of
from signal_task.analysis.caching import cached_reader, can_cache
from signal_task.nn.model import answering
from signal_task.nn.shapes import checked_logits
from signal_task.nn.wrappers import is_ours
from signal_task.results import Progress, silent
from signal_task.tasks import Ids

MAX_GENERATED = 6500  # positions, for the prompt and the answer together

Reader = Callable[[Tensor], Tensor]  # from the text so far (batch, n) to logits (batch, classes)


def greedy(next_logits: Reader, tokens: Tensor) -> Iterator[Tensor]:
    """This is all that generating means: take the likeliest token, append it, and ask again."""
    while True:
        likeliest = next_logits(tokens).argmax(-1)  # (batch,)
        yield likeliest
        tokens = torch.cat([tokens, likeliest[:, None]], 1)


def generate(model: nn.Module, task: Any, prompt: Ids, progress: Progress = silent) -> list[int]:
    """The tokens that the model writes after one prompt, with its end mark if it writes one."""
    return generate_batch(model, task, prompt[None], progress)[0]


@torch.no_grad()
def generate_batch(
    model: nn.Module, task: Any, prompts: Ids, progress: Progress = silent
) -> list[list[int]]:
    """The prompts have one length."""
    kind = task.answer_kind
    blank = torch.from_numpy(kind.blank_rows(prompts)).to(device_of(model))
    start = kind.first(kind.input_length(prompts.shape[1])) + 1
    places = blank.size(1) - start + 1
    written, sizes = [], np.full(len(prompts), places)
    with answering(model), _reader(model, task, blank) as next_logits:
        for size, tokens in enumerate(greedy(next_logits, blank[:, :start]), 1):
            written.append(tokens.cpu().numpy())
            sizes[kind.ends_answer(written[-1]) & (sizes > size)] = size
            if size >= sizes.max():
                break
            progress("generating", size / places)
    return [row[:size].tolist() for row, size in zip(np.stack(written, 1), sizes, strict=True)]


@contextmanager
def _reader(model: Any, task: Any, blank: Tensor) -> Iterator[Reader]:
    if can_cache(model):
        with cached_reader(model, blank) as reader:
            yield reader
    else:
        yield plain_reader(model, task, blank)


def plain_reader(model: Any, task: Any, blank: Tensor) -> Reader:
    """Runs the whole model on the whole text, for every token. `blank` has the prompts, with
    empty places for their answers."""
    ids = None
    if is_ours(model) and (model.encoder.given_ids or model.encoder.random_ids):
        ids = model.encoder.number(blank)  # One choice of ids serves the whole answer.
    highest = len(task.answer_kind.vocabulary) - 1

    def logits(tokens: Tensor) -> Tensor:
        found = model(tokens) if ids is None else model(tokens, ids[: tokens.size(1)])
        return checked_logits(found, tokens, tokens.size(1))

    def next_logits(tokens: Tensor) -> Tensor:
        n, tokens = tokens.size(1), tokens.clamp(max=highest)
        try:
            return logits(tokens)[:, -1]
        except (RuntimeError, ValueError, AssertionError):
            # A model may take rows of one width only. It gets the empty places too.
            return logits(torch.cat([tokens, blank[:, n:]], 1))[:, n - 1]

    return next_logits
