"""One step of training. The host prepares a batch, and the rest is arithmetic on tensors alone. So
a GPU never waits for Python to read a value, and it can replay the step."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from signal_task.config import Config
from signal_task.config.settings import SOFTMAX
from signal_task.labels import IGNORED, share_right
from signal_task.nn.mixers.base import Mixer
from signal_task.nn.named import Model
from signal_task.nn.shapes import checked_logits
from signal_task.nn.taps import uncompiled
from signal_task.nn.wrappers import has_our_forward, is_ours, loss_of
from signal_task.tasks import Task
from signal_task.training.aids import Aids, aids_at


@dataclass
class Batch:
    """All that a step reads. It unpacks as `(tokens, labels)`, like a batch of any other loader.

    `more` has only what the step needs: the position `ids`, `where` the labels are, the
    `share_done` of training, and the values of the aids that act.
    """

    tokens: Tensor  # (batch, n)
    labels: Tensor  # (batch, outputs)
    more: dict[str, Tensor] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Tensor]:
        return iter((self.tokens, self.labels))

    def __getitem__(self, index: Any) -> Any:
        return (*self,)[index]

    def __len__(self) -> int:
        return 2

    @classmethod
    def of(cls, tensors: dict[str, Tensor]) -> "Batch":
        more = dict(tensors)
        return cls(more.pop("tokens"), more.pop("labels"), more)

    @property
    def tensors(self) -> dict[str, Tensor]:
        return {"tokens": self.tokens, "labels": self.labels} | self.more

    @property
    def shapes(self) -> tuple[tuple[str, torch.Size], ...]:
        """Two batches with the same shapes take the same path through the step."""
        return tuple((name, x.shape) for name, x in self.tensors.items())

    def to(self, *args: Any, **named: Any) -> "Batch":
        return Batch.of({name: x.to(*args, **named) for name, x in self.tensors.items()})


def step(
    model: nn.Module, batch: Batch, classes: int, forward: Callable[..., Tensor] | None = None
) -> tuple[Tensor, Tensor]:
    """The loss and the accuracy. `forward` is something that calls the model, in its place."""
    more, labels = batch.more, batch.labels
    if "share_done" in more:
        for mixer in (part for part in model.modules() if isinstance(part, Mixer)):
            mixer.share_done.copy_(more["share_done"])
    ids = [more["ids"]] if "ids" in more else []
    named: dict[str, Any] = {"aids": aids} if (aids := Aids(more)).acts else {}
    if "where" in more:
        named["where"], labels = more["where"], labels.gather(1, more["where"])
    logits = (forward or model)(batch.tokens, *ids, **named)
    logits = checked_logits(
        logits, batch.tokens, labels.size(1), None if is_ours(model) else classes
    )
    return loss_of(model)(logits, labels), share_right(logits.argmax(-1), labels)


def prepare(
    config: Config,
    task: Task,
    model: nn.Module | None,
    pair: Any,
    number: int | None,
    share_done: float,
) -> Batch:
    """The batch of that `number` in a run, from its tokens and labels. With no `model`, it has
    nothing that a forward pass would need to take."""
    tokens, labels = pair[0], pair[1].reshape(len(pair[1]), -1).long()
    more = {} if config.mixer == SOFTMAX else {"share_done": torch.tensor(min(1.0, share_done))}
    inner: Any = None if model is None else uncompiled(model)
    if isinstance(inner, Model) and inner.takes_ids():
        more["ids"] = inner.number(tokens)
    elif model is not None and has_our_forward(model):
        encoder = inner.encoder
        if encoder.given_ids or encoder.random_ids:
            more["ids"] = encoder.number(tokens, number)
        if task.answer_kind.has_few_labels:
            counts = (labels != IGNORED).int()
            more["where"] = counts.topk(int(counts.sum(1).max())).indices
        own_ids = None if encoder.random_ids else more.get("ids")
        more |= aids_at(config, task, share_done, tokens.size(1), own_ids)
    return Batch(tokens, labels, {name: x.to(tokens.device) for name, x in more.items()})
