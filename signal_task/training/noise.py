"""Noise on the attention scores, which only a model with wide gaps between them can bear."""

from contextlib import ExitStack
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from torch import Tensor

from signal_task.errors import UserError
from signal_task.nn.taps import patch
from signal_task.nn.wrappers import is_ours


class ScoreNoise(Callback):
    """A score that is higher by δ log n weighs as much as n^δ keys. So noise of that size stands
    for the crowds of a far longer input. It grows from nothing over the middle third of training,
    as a model that meets it earlier finds the answer less often."""

    def __init__(self) -> None:
        self.level, self.causal, self.hooks = 0.0, False, ExitStack()

    def on_train_batch_start(self, trainer: Trainer, module: Any, *_: Any) -> None:
        config = module.config
        if not is_ours(module.model):
            raise UserError("score_noise needs our model, whose attention scores it shakes")
        self.level = config.score_noise * min(1, 3 * trainer.global_step / config.steps - 1)
        self.causal = config.causal
        if self.level > 0:
            taps = (f"encoder.layers.{i}.attention.scores" for i in range(config.num_enc_layers))
            self.hooks.enter_context(patch(module.model, dict.fromkeys(taps, self._shake)))

    def on_before_backward(self, *_: Any) -> None:
        self.hooks.close()  # before any other callback looks at the model

    def on_exception(self, *_: Any) -> None:
        self.hooks.close()

    def _shake(self, scores: Tensor) -> Tensor:
        n = scores.size(-1)
        keys = torch.arange(1, n + 1)[:, None] if self.causal else torch.tensor(n)
        return scores + (2 * torch.rand_like(scores) - 1) * self.level * keys.log().to(scores)
