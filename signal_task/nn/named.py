"""A model that `--model` can name, in place of the transformer."""

import inspect
from collections.abc import Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from signal_task.nn.placing import GivenIds
from signal_task.registry import Part, Portable


class Model(nn.Module, Part, Portable):
    """Subclass with a `name`. `forward` maps tokens (batch, n) to logits (batch, outputs, classes).
    If it also takes `ids`, it is given the position ids: the task's own, or else 0, 1, 2, …"""

    _chosen_by = "model"
    uses: tuple[str, ...] = ("hidden", "num_enc_layers")
    defaults: ClassVar[Mapping[str, Any]] = {}  # settings that it brings

    def __init__(self, config: Any, task: Any) -> None:
        super().__init__()
        self._take_options(config.options)
        if self.takes_ids():
            self._given_ids = GivenIds(task.position_ids)
            self.register_forward_pre_hook(Model._add_ids)

    @classmethod
    def takes_ids(cls) -> bool:
        return "ids" in inspect.signature(cls.forward).parameters

    def state_size(self, length: int) -> int | None:
        """How many numbers it must keep of so many positions to read the next, if that is known."""
        return None

    def number(self, tokens: Tensor) -> Tensor:
        given = self._given_ids(tokens)
        return (torch.arange(tokens.size(1)) if given is None else given).to(tokens.device)

    def _add_ids(self: Any, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        return inputs if len(inputs) > 1 else (*inputs, self.number(inputs[0]))
