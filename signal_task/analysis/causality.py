"""Scores of a next-token model come from teacher forcing: one pass over the true answer. They are
those of generating only if the model does not look ahead, so that is tried first."""

import numpy as np
import torch
from torch import Tensor, nn

from signal_task.analysis.batching import device_of
from signal_task.analysis.reading import NoCache, can_cache, fixed_ids
from signal_task.errors import UserError
from signal_task.nn.model import eval_mode
from signal_task.nn.precision import no_autocast
from signal_task.nn.shapes import checked_logits
from signal_task.tasks import Ids, Task

SHORT_ROW = 128  # positions
WORK = 10_000_000  # cuts × positions², which allows every cut of a row of up to 215 positions
ROWS = 3


def check_causal(model: nn.Module, task: Task, rows: Ids | None = None) -> None:
    """Tries every cut of a short row, and as many cuts of these rows as time allows."""
    if not task._needs_causal:
        return
    kind, rows = task.answer_kind, task.source.some_rows(ROWS) if rows is None else rows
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
