"""Changes to attention that are made in training only, through the model's taps."""

from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from torch import Tensor

from signal_task.config import Config
from signal_task.config.parts import mixers_of
from signal_task.config.resolve import layer_of
from signal_task.errors import UserError
from signal_task.labels import ABSENT
from signal_task.nn.taps import patch
from signal_task.nn.wrappers import is_ours
from signal_task.training.schedule import ramp_steps


class AttentionEdit(Callback):
    """Edits one tap of each attention that has scores, for the forward pass of a training step."""

    setting: str  # that turns it on
    tap: str

    def __init__(self) -> None:
        self.hooks = ExitStack()
        self.ids: Tensor | None = None  # the batch's position ids, if the task gives its own

    def prepare(self, config: Config, done: float) -> bool:
        """Whether it acts when that share of the steps is done."""
        raise NotImplementedError

    def edit(self, value: Tensor) -> Tensor:
        raise NotImplementedError

    def on_train_batch_start(self, trainer: Trainer, module: Any, *_: Any) -> None:
        config, model = module.config, module.model
        if not is_ours(model):
            raise UserError(f"{self.setting} needs our model, whose attention it changes")
        if self.prepare(config, trainer.global_step / ramp_steps(trainer, config)):
            scored = (i for i, mixer in enumerate(mixers_of(config)) if mixer.takes_scores)
            taps = (f"encoder.layers.{i}.attention.{self.tap}" for i in scored)
            edit = partial(self._edit_in_training, model)
            self.hooks.enter_context(model.encoder.register_forward_pre_hook(self._note_ids))
            self.hooks.enter_context(patch(model, dict.fromkeys(taps, edit)))

    def _note_ids(self, encoder: Any, inputs: tuple[Tensor, ...]) -> None:
        self.ids = encoder.given_ids and encoder.given_ids(inputs[0])

    def _edit_in_training(self, model: Any, value: Tensor) -> Tensor:
        """Like dropout, it spares a pass in eval mode, such as the check before a save. That pass
        must draw no noise, or saving would change the run."""
        return self.edit(value) if model.training else value

    def on_before_backward(self, *_: Any) -> None:
        self.hooks.close()  # before any other callback looks at the model

    def on_exception(self, *_: Any) -> None:
        self.hooks.close()


class ScoreNoise(AttentionEdit):
    """A score that is higher by δ log n weighs as much as n^δ keys. So noise of that size stands
    for the crowds of a far longer input. It grows from nothing over the middle third of training,
    as a model that meets it earlier finds the answer less often."""

    setting, tap = "score_noise", "scores"

    def prepare(self, config: Config, done: float) -> bool:
        self.level, self.causal = config.score_noise * min(1, 3 * done - 1), config.causal
        return self.level > 0

    def edit(self, value: Tensor) -> Tensor:
        n, noise = value.size(-1), 2 * torch.rand_like(value) - 1
        if self.ids is not None and self.ids.dim() < 3:  # keys that share an id are read together
            noise = noise[..., self.ids.unique(dim=0, return_inverse=True)[1]]
        keys = torch.arange(1, n + 1)[:, None] if self.causal else torch.tensor(n)
        return value + noise * self.level * keys.log().to(value)


class StaggeredHeads(AttentionEdit):
    """Heads that start together all go for what helps first, and stay there. One that is silent
    until that is learned goes for what is still missing."""

    setting, tap = "stagger", "heads"

    def prepare(self, config: Config, done: float) -> bool:
        self.started = 1 + int(done / config.stagger)
        return self.started < (config.heads or 1)

    def edit(self, value: Tensor) -> Tensor:
        value[:, self.started :] = 0
        return value


class QueryDropout(AttentionEdit):
    """With queries of zero, only position decides where a head looks. On short inputs a head could
    also find its key by content, and that would fail on long ones."""

    setting, tap = "query_dropout", "queries"

    def prepare(self, config: Config, done: float) -> bool:
        self.share = config.query_dropout
        return True

    def edit(self, value: Tensor) -> Tensor:
        kept = torch.rand(len(value), 1, 1, 1, device=value.device) >= self.share
        return value * kept


class NearKeysFirst(AttentionEdit):
    """The far keys are many, and their average says a little about most answers. A head that can
    see them from the start often settles for that, and never finds the near key that it needs."""

    setting, tap = "near_first", "scores"

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        """On each axis, a key is near within 1, or as far as the task's rule reaches."""
        offsets = getattr(module.task, "slots", {}).values()
        axes = zip(*offsets, strict=True)
        self.near = torch.tensor([max(1, *(abs(x or 0) for x in axis)) for axis in axes] or [1])

    def prepare(self, config: Config, done: float) -> bool:
        return done < config.near_first

    def edit(self, value: Tensor) -> Tensor:
        n = value.size(-1)
        ids = torch.arange(n) if self.ids is None else self.ids
        ids = ids[:, None, :, :2] if ids.dim() == 3 else ids.view(n, -1)  # (..., n, axes)
        keys, queries = ids[..., None, :, :], ids[..., None, :]
        offsets = (keys - queries) * ((keys != ABSENT) & (queries != ABSENT))
        far = (offsets.abs() > self.near).any(-1)
        if offsets.size(-1) == 2:  # A grid's margin is in sight from the start, and lures a head.
            rows, columns = offsets.unbind(-1)
            far |= (rows >= 0) & (columns > 0) & (keys != ABSENT).all(-1)
        return value.masked_fill(far.to(value.device), torch.finfo(value.dtype).min)


def attention_edits(config: Config, ours: bool) -> list[Callback]:
    """What a task's recipe brought is left out if the model is not ours, and so cannot have it."""
    kinds = ScoreNoise, StaggeredHeads, QueryDropout, NearKeysFirst
    asked = config.in_use() if ours else layer_of(config).values
    return [kind() for kind in kinds if asked.get(kind.setting)]
