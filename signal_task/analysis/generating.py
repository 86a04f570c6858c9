"""Greedy decoding, with no cache: a whole draft of the answer is corrected until it stays."""

from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import nn

from signal_task.analysis.batching import answers, device_of
from signal_task.errors import RunError, UserError
from signal_task.nn.model import answering
from signal_task.nn.wrappers import is_ours
from signal_task.results import Progress, silent
from signal_task.tasks import Ids, Task

MAX_GENERATED = 6500  # positions, for the prompt and the answer together
WORK = 500_000_000  # passes × positions²


def generate(model: nn.Module, task: Any, prompt: Ids, progress: Progress = silent) -> list[int]:
    """Each pass makes at least one more token the model's own choice, so the result is the greedy
    answer whatever the first draft was. With the true answer as that, a right model takes one."""
    kind, length = task.answer_kind, task.answer_kind.input_length(len(prompt))
    n, first = kind.positions(length), kind.first(length)
    row = np.concatenate([prompt, np.full(n - len(prompt), len(task.symbols) * task.separated)])
    with suppress(UserError):  # a prompt that has no true answer still gets the model's
        row = kind.rows(prompt[None])[0]
    with answering(model):
        check_causal(model, task, row)
        for _ in range(passes := max(10, WORK // n**2)):
            said = answers(model, torch.from_numpy(row[None]))[0, first:].numpy()
            settled = 1 + int(np.append(said[:-1] != row[first + 1 :], True).argmax())
            if kind.end in (answer := said[:settled].tolist()):
                return list(answer[: answer.index(kind.end) + 1])
            if settled == len(said):
                return list(answer)
            row[first + 1 :] = said[:-1]
            progress("generating", settled / len(said))
    raise RunError(f"the answer has not settled in {passes} passes; try a shorter prompt")


@torch.no_grad()
def check_causal(model: nn.Module, task: Task, row: Ids) -> None:
    """A model that looks ahead would read the answer that it is asked for."""
    if is_ours(model) or not task.answer_kind.generated:
        return
    for cut in {len(task.answer_kind.inputs(row)) + 1, len(row) - 1}:
        changed = np.concatenate([row[:cut], row[cut:] == 0])
        before, after = (
            model(torch.tensor(x[None], device=device_of(model))) for x in (row, changed)
        )
        if not torch.allclose(before[:, :cut], after[:, :cut], atol=1e-4):
            raise UserError("this model looks at later tokens, so it cannot generate an answer")
