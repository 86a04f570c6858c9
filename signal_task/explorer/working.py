"""What a sheet shows: the working that a model writes, and where it looks for each token."""

from collections.abc import Callable
from functools import partial
from typing import Any

from torch import Tensor

from signal_task.analysis.generating import generate_batch
from signal_task.nn.wrappers import weights_taps
from signal_task.tasks import Ids, WindowTask

FIRST_LOOK = 1000  # tokens; a run that has gone wrong by then is stopped there
FAINT = 0.005  # A smaller share is left out, so that a long run needs no square of numbers.

Shares = dict[str, float]  # by position


def working_of(model: Any, task: WindowTask, prompt: Ids) -> dict[str, Any]:
    """`own_attention` is [layer][head][written token]. A layer that has no shares has no heads."""
    kind, truth = task.answer_kind, task.answer_kind.true_answer(prompt) or []
    limit = kind.limit(kind.input_length(len(prompt)))
    first_look = min(limit, FIRST_LOOK)
    said, attention = _write(model, task, prompt, first_look)
    if first_look < limit and len(said) == first_look and said == truth[:first_look]:
        said, attention = _write(model, task, prompt, limit)
    start = kind.blank_rows(prompt[None])[0, : kind.first(kind.input_length(len(prompt))) + 1]
    return {
        "prompt_tokens": start.tolist(),
        "own_tokens": said,
        "true_tokens": truth,
        "own_attention": attention,
    }


def _write(
    model: Any, task: WindowTask, prompt: Ids, limit: int
) -> tuple[list[int], list[list[list[Shares]]]]:
    layers: list[list[list[Shares]]] = [[] for _ in model.encoder.layers]
    taps = weights_taps(model, shares_only=True)
    watch: dict[str, Callable[[Tensor], None]] = {
        tap: partial(_note, layers[i]) for i, tap in taps.items()
    }
    return generate_batch(model, task, prompt[None], max_new_tokens=limit, watch=watch)[0], layers


def _note(heads: list[list[Shares]], weights: Tensor) -> None:
    rows = weights[0, :, -1].float().numpy()  # (heads, n)
    heads += [[] for _ in rows[len(heads) :]]
    for head, row in zip(heads, rows, strict=True):
        head.append({str(i): round(float(row[i]), 5) for i in (row >= FAINT).nonzero()[0]})
