"""What a written page holds: each snapshot's weights, or else its answers to a few inputs."""

import base64
from collections.abc import Callable
from typing import Any

import torch

from signal_task.analysis.example import length_problem
from signal_task.config import Config
from signal_task.config.parts import mixers_of
from signal_task.config.settings import names_in
from signal_task.errors import UserError
from signal_task.explorer.timeline import MAX_POSITIONS, Timeline
from signal_task.explorer.twins import twin_of
from signal_task.nn.decoders import Summer
from signal_task.nn.schemes.clipped import Clipped
from signal_task.nn.schemes.relative import T5
from signal_task.registry import built_in
from signal_task.shares import Progress
from signal_task.tasks import Ids
from signal_task.views.captions import CUT_NOTE, length_note, public_options

MAX_BYTES = 24_000_000
MIXERS = ("softmax", "path")  # those of page/model/mixers.js


def fallback(cards: list[Timeline]) -> str | None:
    """Why the page cannot run these models."""
    parts = (x for c in cards for x in (c.task, c.model.encoder.scheme, *mixers_of(c.config)))
    if not all(map(built_in, parts)):
        return "it cannot run a plugin's code"
    if not twin_of(cards[0].task):
        return "only Python can find this task's answers"
    if lacking := [part for card in cards for part in _python_only(card.config)]:
        return f"only Python can run {lacking[0]}"
    weights = sum(len(c.paths) * sum(x.numel() for x in c.model.parameters()) for c in cards)
    if (size := 4 * weights * 4 / 3) > MAX_BYTES:
        return f"the weights would take {size / 1e6:,.0f} MB"
    return None


def _python_only(config: Config) -> list[str]:
    mixers = [f"the mixer {name}" for name in config.mixer.split(",") if name not in MIXERS]
    others = {"qk_norm": config.qk_norm, "the option split": config.options.get("split")}
    return mixers + [name for name, present in others.items() if present]


def runnable(cards: list[Timeline], progress: Progress) -> dict[str, Any]:
    def weights(card: Timeline, step: int) -> dict[str, str]:
        checkpoint: Any = card.at(step)
        values = torch.cat([x.flatten() for x in checkpoint.model.state_dict().values()])
        return {"weights": base64.b64encode(values.numpy().astype("<f4").tobytes()).decode()}

    return {"specs": [*map(_spec, cards)], "frames": _frames(cards, weights, progress)}


def stored(cards: list[Timeline], inputs: list[Ids], progress: Progress) -> dict[str, Any]:
    size = 8 * sum(len(c.paths) * c.numbers(len(row)) for c in cards for row in inputs)
    if size > MAX_BYTES:
        snapshots = ", or one snapshot's file" if any(len(c.paths) > 1 for c in cards) else ""
        raise UserError(
            f"the page would take about {size / 1e6:,.0f} MB, over the limit of "
            f"{MAX_BYTES / 1e6:.0f}; give fewer or shorter inputs{snapshots}"
        )

    def results(card: Timeline, step: int) -> dict[str, Any]:
        return {"results": [card.result(row, step) for row in inputs]}

    return {"frames": _frames(cards, results, progress)}


def _frames(
    cards: list[Timeline], content: Callable[[Timeline, int], dict[str, Any]], progress: Progress
) -> list[list[dict[str, Any]]]:
    frames: list[list[dict[str, Any]]] = [[] for _ in cards]
    for card, found in zip(cards, frames, strict=True):
        for step in card.paths:
            progress("running the snapshots", len(found) / len(card.paths))
            mechanism = card.mechanism(step)
            found.append(
                {"step": step, "mechanism": mechanism and mechanism | {"points": []}}
                | {"roles": card.roles(step)}
                | content(card, step)
            )
    return frames


def _spec(card: Timeline) -> dict[str, Any]:
    """All that page/model/forward.js needs beside the weights, and our words for each length."""
    model, task = card.model, card.task
    scheme, random_ids = model.encoder.scheme, model.encoder.random_ids
    lengths = range(task.answer_kind.length(MAX_POSITIONS) + 1)
    sizes = range(min(random_ids.limit, MAX_POSITIONS) + 1) if random_ids else ()
    return {name: getattr(card.config, name) for name in names_in("model")} | {
        "options": public_options(card.config),
        "table_rows": scheme.max_steps,
        "cut_note": CUT_NOTE,
        "signals": task.signals,
        "shapes": [(name, list(x.shape)) for name, x in model.state_dict().items()],
        "decoder": type(model.decoder).__name__,
        "sharpness": Summer.SHARPNESS,
        "scheme": {
            "base": getattr(scheme, "position_base", None),
            "scale": getattr(scheme, "position_scale", None),
            "starts": torch.tensor(T5.STARTS, dtype=torch.float32).tolist(),
            "speed": Clipped.SPEED,
            "reach": card.config.options.get("reach"),
        },
        "random_ids": [random_ids.for_answering(n).tolist() for n in sizes] or None,
        "refusals": {n: length_problem(model, task, n) for n in range(-task.signals, len(lengths))},
        "notes": [length_note(task, length) for length in lengths],
    }
