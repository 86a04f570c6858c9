"""Whether the argument from windows applies: to the model, and to what the task says of itself."""

from collections.abc import Iterable

import numpy as np

from signal_task.config.seeds import stream
from signal_task.labels import ABSENT
from signal_task.nn.model import Transformer
from signal_task.nn.schemes.clipped import Clipped
from signal_task.proof.checks import Unsupported
from signal_task.tasks import Ids, WindowTask

ASSUMED = (
    "the {} task keeps to what it declares, at every length: every input is made by its prompts, "
    "every window is among those that it lists, the position ids depend on the length alone, no "
    "more keys than its sharing have one id, and no key but those of its slots stands at their "
    "offsets. That was only sampled"
)


def check_model(model: Transformer, task: WindowTask) -> None:
    scheme, offsets = model.encoder.scheme, task.slots.values()
    reach = 1 + max(abs(step or 0) for offset in offsets for step in offset)
    if not (isinstance(scheme, Clipped) and scheme.options["reach"] >= reach):
        raise Unsupported(f"the argument needs clipped positions, of reach {reach} or more")
    if len(model.encoder.layers) != 1:
        raise Unsupported("the argument is for one layer")
    if not set(offsets) <= set(scheme.offsets()):
        raise Unsupported(f"the {task.name} task's slots and its position ids differ in their axes")


def check_windows(task: WindowTask, windows: Ids, samples: Iterable[Ids]) -> None:
    """On real inputs, every window must be a listed one, and no key may be left out of account."""
    tokens = len(task.answer_kind.vocabulary)
    fits = windows.ndim == 2 and windows.shape[1] == len(task.slots) + 2 and len(windows) > 0
    if not (fits and ABSENT <= windows.min() <= windows.max() < tokens):
        raise Unsupported(f"the {task.name} task's windows are not rows of its tokens")
    listed = fingerprints(windows)
    for prompts in samples:
        rows, length = (
            task.answer_kind.rows(prompts),
            task.answer_kind.input_length(prompts.shape[1]),
        )
        if not np.isin(fingerprints(task.windows_in(rows)), listed).all():
            raise Unsupported(
                f"with these labels and position ids, an input of length {length} has a window "
                f"that the {task.name} task does not list"
            )
        if not (task.answer_kind.open_ended or _keys_are_counted(task, rows, length)):
            raise Unsupported(
                f"at length {length}, the {task.name} task's ids put more keys at an offset than "
                "its slots and its sharing allow"
            )


def _keys_are_counted(task: WindowTask, rows: Ids, length: int) -> bool:
    ids, first = task.ids_at(length), task.answer_kind.first(length)
    given = task.position_ids(rows)
    if given is not None and not np.array_equal(given.reshape(ids.shape), ids):
        return False
    _, kinds, sizes = np.unique(ids, axis=0, return_inverse=True, return_counts=True)
    if sizes.max() > task.sharing or (ids[first:] == ABSENT).any():
        return False
    # For each key of a slot, count the keys with its id that the query can see.
    keys, n = task.slot_positions(length), len(ids)
    places = np.sort(kinds.ravel() * n + np.arange(n))
    start = kinds.ravel()[keys] * n
    in_sight = np.searchsorted(places, start + np.arange(first, n)[:, None], "right")
    in_slots = ((start[..., None] == start[:, None]) & (keys != ABSENT)[:, None]).sum(2)
    return bool((in_sight - np.searchsorted(places, start) == in_slots)[keys != ABSENT].all())


def fingerprints(windows: Ids) -> np.ndarray:
    """One number for each window, by which to look it up. No bound depends on these."""
    factors = stream(0, "proof").integers(2**63, size=windows.shape[-1], dtype=np.uint64)
    return (windows.astype(np.uint64) * factors).sum(-1, dtype=np.uint64)
