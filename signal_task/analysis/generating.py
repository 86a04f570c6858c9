"""A model's own answers. A next-token model writes them by greedy decoding, token by token."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from signal_task.analysis.batching import answers, device_of
from signal_task.analysis.reading import NoCache, cache_for, fixed_ids
from signal_task.labels import IGNORED, missed
from signal_task.nn.model import eval_mode
from signal_task.nn.shapes import likeliest
from signal_task.nn.taps import patch
from signal_task.nn.wrappers import is_ours
from signal_task.shares import Progress, silent
from signal_task.tasks import Ids, NextTokenTask, Task

SHOWN_POSITIONS = 128  # of a row that holds the model's own answer, unless it is usually wider


def greedy(
    cache: NoCache,
    text: Tensor,
    max_new_tokens: int,
    ends: Callable[[Any], Any],
    progress: Progress,
) -> list[list[int]]:
    """This is all that generating means: take the likeliest token, append it, and ask again."""
    texts: list[list[int]] = [[] for _ in text]
    unfinished = texts
    for written in range(max_new_tokens):
        tokens = likeliest(cache.next_logits(text))  # (batch,)
        text = torch.cat([text, tokens[:, None]], 1)
        for answer, token in zip(unfinished, tokens.tolist(), strict=True):
            answer.append(token)
        if (ended := ends(tokens)).all():
            break
        if ended.any():
            unfinished = [x for x, done in zip(unfinished, ended, strict=True) if not done]
            text = text[~ended]
            cache.keep(~ended)
        progress("generating", written / max_new_tokens)
    return texts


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
    max_new_tokens: int | None = None,
    watch: Mapping[str, Callable[[Tensor], None]] | None = None,
) -> list[list[int]]:
    """The prompts have one length. `ids` are position ids to use in place of the model's own, and
    `max_new_tokens` is a limit in place of the task's. `watch` is given those taps' values for
    each token, which end with the position that writes it."""
    kind, length = task.answer_kind, task.answer_kind.input_length(prompts.shape[1])
    blank = torch.from_numpy(kind.blank_rows(prompts)).to(device_of(model))
    first, max_new_tokens = kind.first(length), max_new_tokens or kind.limit(length)
    with eval_mode(model):
        if (ids := fixed_ids(model, blank) if ids is None else ids) is not None:
            ids = _ids_to_the_end(model, ids.to(blank.device), first + max_new_tokens)
            max_new_tokens = min(max_new_tokens, len(ids) - first)
        with cache_for(model, ids, task.classes) as cache, patch(model, watch or {}):
            return greedy(cache, blank[:, : first + 1], max_new_tokens, kind.ends_answer, progress)


def _ids_to_the_end(model: Any, ids: Tensor, positions: int) -> Tensor:
    """One choice of ids serves the whole answer. If that may be longer than usual, they count on
    from the last, as far as the scheme's table goes."""
    if positions <= len(ids):
        return ids
    stop = int(ids[-1]) + 1 + positions - len(ids)
    stop = min(stop, model.encoder.scheme.max_steps or stop) if is_ours(model) else stop
    return torch.cat([ids, torch.arange(int(ids[-1]) + 1, stop, device=ids.device)])


def predict(model: Any, task: Task, typed: Ids) -> list[int]:
    if isinstance(task, NextTokenTask):
        return generate(model, task, typed)
    rows = torch.from_numpy(task.answer_kind.rows(typed[None]))
    said = model.predict(rows) if is_ours(model) else answers(model, rows)
    return task.answer_kind.answered(said.flatten().tolist())


def wrong_answers(
    model: nn.Module,
    task: Any,
    rows: Ids,
    said: Ids,
    labels: Ids,
    progress: Progress = silent,
    ids: Tensor | None = None,
) -> NDArray[np.bool_]:
    """(batch,), from what the model said under teacher forcing. If every next token is right,
    generating never leaves the true answer. A wrong one may be in the scratchpad alone."""
    kind, wrong = task.answer_kind, missed(said, labels)
    if kind.has_working and wrong.any():
        prompts = kind.inputs(rows[wrong])
        written = generate_batch(model, task, prompts, progress, ids)
        truths = (row[row != IGNORED].tolist() for row in labels[wrong])
        wrong[wrong.copy()] = [not x for x in map(kind.reads_right, written, truths, prompts)]
    return wrong


def row_and_labels(model: nn.Module, task: Task, typed: Ids) -> tuple[Ids, Ids, bool]:
    """A prompt is followed by its true answer or, if the task knows none, by the model's. The last
    value says whether it is the true one."""
    if not isinstance(task, NextTokenTask) or task.answer_kind.true_answer(typed) is not None:
        rows = task.answer_kind.rows(typed[None])
        return rows[0], task.answer_kind.labels(rows)[0], True
    kind, said = task.answer_kind, generate(model, task, typed)
    length = kind.input_length(len(typed))
    shown = min(len(said), max(kind.positions(length), SHOWN_POSITIONS) - kind.first(length))
    rows, labels = kind.rows_with(typed[None], [said], shown)
    return rows[0], labels[0], False
