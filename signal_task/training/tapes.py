"""All the batches of a run, on its device, so that a replayed step can fetch the next by itself."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from signal_task.analysis.batching import device_of
from signal_task.config import Config
from signal_task.labels import IGNORED
from signal_task.nn.model import eval_mode
from signal_task.tasks import Task
from signal_task.training.data import Pair
from signal_task.training.step import Batch, prepare


class Tapes:
    """The batches of each shape are stacked as one tape."""

    def __init__(
        self, config: Config, task: Task, model: nn.Module, pairs: list[Pair], may_pad: bool
    ) -> None:
        device, ramp = device_of(model), config.ramp_steps or config.steps
        batches = [prepare(config, task, model, x, i, i / ramp) for i, x in enumerate(pairs)]
        if may_pad and _ignores_padding(config, task, model, batches):
            batches = _padded(batches)
        by_shape: dict[Any, list[Batch]] = defaultdict(list)
        self.shapes, rows = [batch.shapes for batch in batches], []
        for shapes, batch in zip(self.shapes, batches, strict=True):
            rows.append(len(by_shape[shapes]))
            by_shape[shapes].append(batch)
        self.rows = torch.tensor(rows, device=device)
        self.tapes = {
            shapes: {
                name: torch.stack([x.tensors[name] for x in each]).to(device) for name, _ in shapes
            }
            for shapes, each in by_shape.items()
        }

    def batch(self, shapes: Any, at: Tensor) -> Batch:
        """`at` (1,) is the number of a step whose batch has those shapes."""
        row = self.rows.index_select(0, at)
        return Batch.of({name: x.index_select(0, row)[0] for name, x in self.tapes[shapes].items()})


def _ignores_padding(config: Config, task: Task, model: nn.Module, batches: list[Batch]) -> bool:
    """A causal model cannot see what follows a row, so one graph can serve all lengths. But a mixer
    may still go by the length of its input, so that is tried."""
    plain = all(batch.more.keys() <= {"where", "share_done"} for batch in batches)
    if not (plain and config.causal and not task.answer_kind.queries):
        return False
    device, widths = device_of(model), [x.tokens.size(1) for x in batches]
    short = batches[widths.index(min(widths))].tokens.to(device)
    with torch.no_grad(), eval_mode(model):
        padded = model(F.pad(short, (0, max(widths) - min(widths))))
        return torch.allclose(model(short), padded[:, : min(widths)], atol=1e-5)


def _padded(batches: list[Batch]) -> list[Batch]:
    """Each row grows to the right, with labels that do not count."""
    width = max(batch.tokens.size(1) for batch in batches)
    asked = max(batch.more["where"].size(1) if "where" in batch.more else 0 for batch in batches)
    found = []
    for batch in batches:
        room, more = (0, width - batch.tokens.size(1)), dict(batch.more)
        labels = F.pad(batch.labels, room, value=IGNORED)
        if asked:
            more["where"] = (labels != IGNORED).int().topk(asked).indices
        found.append(Batch(F.pad(batch.tokens, room), labels, more))
    return found
