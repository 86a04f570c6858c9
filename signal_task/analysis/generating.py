"""Greedy decoding: the model writes its answer a token at a time, from the prompt alone."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from signal_task.analysis.batching import device_of
from signal_task.analysis.reading import Reader, fixed_ids, reader_for
from signal_task.nn.model import answering
from signal_task.shares import Progress, silent
from signal_task.tasks import Ids, NextTokenTask


def greedy(
    reader: Reader, text: Tensor, places: int, ends: Callable[[Any], Any], progress: Progress
) -> list[list[int]]:
    """This is all that generating means: take the likeliest token, append it, and ask again."""
    answers: list[list[int]] = [[] for _ in text]
    unfinished = answers
    for place in range(places):
        likeliest = reader.next_logits(text).argmax(-1)  # (batch,)
        text = torch.cat([text, likeliest[:, None]], 1)
        for answer, token in zip(unfinished, likeliest.tolist(), strict=True):
            answer.append(token)
        if (ended := ends(likeliest)).all():
            break
        if ended.any():
            unfinished = [x for x, done in zip(unfinished, ended, strict=True) if not done]
            text = text[~ended]
            reader.keep(~ended)
        progress("generating", place / places)
    return answers


def generate(
    model: nn.Module, task: NextTokenTask, prompt: Ids, progress: Progress = silent
) -> list[int]:
    """The tokens that the model writes after one prompt, with its end mark if it writes one."""
    return generate_batch(model, task, prompt[None], progress)[0]


@torch.no_grad()
def generate_batch(
    model: nn.Module,
    task: NextTokenTask,
    prompts: Ids,
    progress: Progress = silent,
    ids: Tensor | None = None,
    places: int | None = None,
) -> list[list[int]]:
    """The prompts have one length. `ids` are position ids to use in place of the model's own, and
    `places` is a limit on the tokens in place of the task's."""
    kind, length = task.answer_kind, task.answer_kind.input_length(prompts.shape[1])
    blank = torch.from_numpy(kind.blank_rows(prompts)).to(device_of(model))
    first, places = kind.first(length), places or kind.limit(length)
    with answering(model):
        if (ids := fixed_ids(model, blank) if ids is None else ids) is not None:
            ids = _ids_to_the_end(model, ids.to(blank.device), first + places)
            places = min(places, len(ids) - first)
        with reader_for(model, ids, task.classes) as reader:
            return greedy(reader, blank[:, : first + 1], places, kind.ends_answer, progress)


def _ids_to_the_end(model: Any, ids: Tensor, positions: int) -> Tensor:
    """One choice of ids serves the whole answer. If that may be longer than usual, they count on
    from the last, as far as the scheme's table goes."""
    if positions <= len(ids):
        return ids
    stop = int(ids[-1]) + 1 + positions - len(ids)
    stop = min(stop, model.encoder.scheme.max_steps or stop)
    return torch.cat([ids, torch.arange(int(ids[-1]) + 1, stop, device=ids.device)])
