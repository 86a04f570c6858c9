"""Activation patching on a user's own pairs of inputs, by layer, position and head."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from signal_task.analysis.batching import device_of
from signal_task.analysis.generating import row_and_labels
from signal_task.analysis.interpret.patching import put_back, residual_sites
from signal_task.errors import UserError
from signal_task.labels import IGNORED
from signal_task.nn.model import Transformer, eval_mode
from signal_task.nn.taps import patch, record, tap_names
from signal_task.results.explanations import PairPatching
from signal_task.shares import Progress
from signal_task.tasks import Ids, Task

MAX_PAIRS, MAX_POSITIONS = 100, 128


def check_pairs(task: Task, clean: list[Ids], corrupted: list[Ids]) -> None:
    if not 0 < len(clean) == len(corrupted) <= MAX_PAIRS:
        raise UserError(f"give 1 to {MAX_PAIRS} clean inputs, and a corrupted one for each")
    if len({len(x) for x in clean + corrupted}) > 1:
        raise UserError("the clean and the corrupted inputs must all have one length")
    if task.answer_kind.positions(task.answer_kind.input_length(len(clean[0]))) > MAX_POSITIONS:
        raise UserError(f"patching takes inputs of up to {MAX_POSITIONS} positions")


def _stacked(rows: list[Ids], *padding: Any, **how: Any) -> Ids:
    """(2, pairs, n): the clean rows and the corrupted ones, whose answers may differ in length."""
    n = max(map(len, rows))
    return np.reshape([np.pad(x, (0, n - len(x)), *padding, **how) for x in rows], (2, -1, n))


@torch.no_grad()
def patch_pairs(
    model: Transformer, task: Task, inputs: list[list[Ids]], progress: Progress
) -> PairPatching:
    """At the first output whose truth differs, the clean answer leads the corrupted one by some
    gap in logits. Each figure is the share of that gap which one restored site brings back.
    Where the task knows no answer, the model's own stands in for it."""
    check_pairs(task, *inputs)
    sides = [[row_and_labels(model, task, typed) for typed in side] for side in inputs]
    rows = _stacked([row for side in sides for row, _, _ in side], "edge")
    truths = _stacked(
        [x for side in sides for _, x, _ in side], "constant", constant_values=IGNORED
    )
    differs = (truths[0] != truths[1]) & (truths[0] != IGNORED) & (truths[1] != IGNORED)
    if not differs.any(1).all():
        raise UserError(
            f"pair {differs.any(1).argmin() + 1} has one true answer, so none to restore"
        )
    each, output = np.arange(len(differs)), differs.argmax(1)
    good, bad = (x[each, output] for x in truths)
    clean, corrupted = (torch.from_numpy(x).to(device_of(model)) for x in rows)

    def gap(logits: Tensor) -> float:
        if max(good.max(), bad.max()) >= logits.size(-1):
            raise UserError("a true answer of these inputs is beyond the model's classes")
        return (logits[each, output, good] - logits[each, output, bad]).mean().item()

    sites = residual_sites(model)
    layers = [x for x in tap_names(model) if x.startswith("encoder.") and x.endswith(".heads")]
    with eval_mode(model):
        logits, values = record(model, clean, sites + layers)
        high, low = gap(logits), gap(model(corrupted))
    if abs(high - low) < 1e-3:
        raise UserError("this model does not tell the clean inputs from the corrupted ones")

    def restored(tap: str, *where: int) -> float:
        progress("patching", (sites + layers).index(tap) / len(sites + layers))
        with eval_mode(model), patch(model, {tap: partial(put_back, values[tap], where)}):
            return (gap(model(corrupted)) - low) / (high - low)

    places = range(clean.size(1))
    heads = {tap: range(values[tap].size(1)) for tap in layers}
    return PairPatching(
        pairs=len(each),
        tokens=[task.answer_kind.vocabulary[x] for x in rows[0][0]],
        clean_gap=high,
        corrupted_gap=low,
        sites=sites,
        by_position=[[restored(site, i) for i in places] for site in sites],
        by_head=[[restored(tap, head) for head in heads[tap]] for tap in layers],
        by_head_and_position=[
            [[restored(tap, head, i) for i in places] for head in heads[tap]] for tap in layers
        ],
    )
