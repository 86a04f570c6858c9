"""Before any score, we try whether the model sees what it may not: later tokens, or other inputs.

Scores of a next-token model come from teacher forcing: one pass over the true answer. They are
those of generating only if the model does not look ahead.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from signal_task.analysis.batching import device_of
from signal_task.analysis.reading import NoCache, can_cache, fixed_ids
from signal_task.errors import UserError
from signal_task.nn.model import eval_mode
from signal_task.nn.named import Model
from signal_task.nn.precision import no_autocast
from signal_task.nn.shapes import checked_logits
from signal_task.nn.taps import uncompiled
from signal_task.nn.wrappers import is_ours, runs_our_code
from signal_task.system.devices import same_chance
from signal_task.tasks import Ids, Task

SHORT_ROW = 128  # positions
WORK = 10_000_000  # cuts × positions², which allows every cut of a row of up to 215 positions
ROWS = 3


def check_no_peeking(
    model: nn.Module, task: Task, rows: Ids | None = None, causal: bool = False
) -> None:
    """`causal` forbids looking ahead even to a model with no mask, on a task that needs none."""
    has_own_code = not runs_our_code(model)
    if not (has_own_code or task._needs_causal):
        return
    rows = task.source.some_rows(ROWS) if rows is None else rows
    if task._needs_causal:
        _check_generating(model, task, rows)
    if has_own_code:
        _check_own_code(uncompiled(model), task, rows[:1], causal)


@torch.no_grad()
def _check_own_code(model: Any, task: Task, row: Ids, causal: bool) -> None:
    """Each copy of the row has its tokens replaced from a cut on. Of our transformer, the encoder's
    output is read, as that has a value for each position whatever the task."""
    n, device, ours = row.shape[1], device_of(model), is_ours(model)
    cuts = np.unique(
        np.linspace(0, n - 1, np.clip(WORK // 10 // n**2, ROWS, max(n, ROWS)), dtype=int)
    )
    true = torch.tensor(row, device=device).repeat(max(ROWS, len(cuts)), 1)
    other = (true + 1) % len(task.symbols)

    def outputs(tokens: Tensor) -> Tensor:
        with eval_mode(model), no_autocast(true), same_chance(device):
            if ours:
                return model.encoder(tokens, model.encoder.number(true))
            ids = [model.number(true)] if isinstance(model, Model) and model.takes_ids() else []
            return checked_logits(model(tokens, *ids), tokens)

    whole = outputs(true)
    if _differ(whole[1], outputs(torch.cat([other[:1], true[1:2], other[2:]]))[1], 1e-5):
        raise UserError(
            "this model's output for one input depends on the other inputs of its batch, or on "
            "earlier calls; with nn.GRU or nn.MultiheadAttention, give batch_first=True"
        )
    if not task._needs_causal and (model.encoder.causal if ours else causal and task.per_position):
        replaced = true.clone()
        for i, cut in enumerate(cuts):
            replaced[i, cut:] = other[i, cut:]
        for cut, before, after in zip(cuts, whole, outputs(replaced), strict=False):
            if cut and _differ(before[:cut], after[:cut], 1e-5):
                raise UserError(
                    f"this model looks at later tokens: its output up to position {cut - 1} "
                    "depends on what follows, and it must be causal here"
                )


def _check_generating(model: nn.Module, task: Task, rows: Ids) -> None:
    """Tries every cut of a short row, and as many cuts of these rows as time allows."""
    kind = task.answer_kind
    short = [length for length in task.lengths[:SHORT_ROW] if kind.positions(length) <= SHORT_ROW]
    if rows.shape[1] > SHORT_ROW and short:
        _try_cuts(model, task, task.source.some_rows(ROWS, short[-1]))
        if can_cache(model):  # Each of its parts works alike at every length.
            return
    _try_cuts(model, task, rows[: ROWS if rows.shape[1] <= SHORT_ROW else 1])


@torch.no_grad()
def _try_cuts(model: nn.Module, task: Task, rows: Ids) -> None:
    """The logits before a cut must not change if what follows is replaced, or is not there."""
    kind, n, device = task.answer_kind, rows.shape[1], device_of(model)
    cuts = np.linspace(kind.before_the_answer(rows), n, max(3, WORK // n**2), dtype=int)
    true = torch.tensor(rows, device=device)
    other = (true + 1) % len(task.symbols)
    with eval_mode(model), no_autocast(true), torch.random.fork_rng(devices=[]):
        whole = checked_logits(model(true), true, n)
        next_logits = NoCache(model, fixed_ids(model, true), len(kind.vocabulary)).next_logits
        if _differ(whole, model(true), 1e-5):
            raise UserError("this model gives other logits each time, even in eval mode")
        for cut in np.unique(cuts).tolist():
            replaced = model(torch.cat([true[:, :cut], other[:, cut:]], 1))
            # A shorter row is rounded differently, so that comparison has more room.
            if _differ(whole[:, :cut], replaced[:, :cut], 1e-5) or _differ(
                whole[:, cut - 1], next_logits(true[:, :cut]), 1e-2
            ):
                raise UserError(
                    f"this model looks at later tokens: its logits at position {cut - 1} depend on "
                    "what follows, so a score would count answers that it cannot generate"
                )


def _differ(logits: Tensor, again: Tensor, share: float) -> bool:
    """Says whether they differ by more than that share of the largest logit, and by more than
    rounding."""
    largest = logits.nan_to_num(0, 0, 0).abs().max().item()
    room = max(share, 16 * torch.finfo(logits.dtype).eps) * (1 + largest)
    return bool(((logits - again).abs() > room).any())
