"""The module with which `train` replays its loss and gradients on a GPU. The Trainer does the rest
as usual."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from signal_task.nn.taps import HOOKS, uncompiled
from signal_task.nn.wrappers import has_global_hooks
from signal_task.training.module import SignalModule
from signal_task.training.replay import Lane, Outputs, Replayed, assign
from signal_task.training.step import Batch

MOST_GRAPHS = 200  # one for each shape of batch


def would_bypass_hooks(model: nn.Module | None) -> bool:
    """A replay calls no Python. A compiled model has made its own arrangements."""
    if model is None:
        return has_global_hooks()
    on_parts = any(getattr(part, hooks) for part in model.modules() for hooks in HOOKS)
    on_weights = any(weight._backward_hooks for weight in model.parameters())
    compiled = uncompiled(model) is not model or model._compiled_call_impl is not None
    return has_global_hooks() or on_parts or on_weights or compiled


class ReplayingModule(SignalModule):
    def __init__(self, lane: Lane, *args: Any, **named: Any) -> None:
        """The Trainer must run inside the lane."""
        super().__init__(*args, **named)
        self.lane = lane
        self.graphs: dict[Any, tuple[Batch, Replayed]] = {}
        self.trained = [weight for weight in self.parameters() if weight.requires_grad]

    def take_step(self, batch: Batch) -> tuple[Tensor, Tensor]:
        if batch.shapes not in self.graphs:
            if not self.lane.can_capture or len(self.graphs) >= MOST_GRAPHS:
                return super().take_step(batch)
            held = batch.to(copy=True, device=self.device)
            buffers = list(self.model.buffers())
            self.graphs[batch.shapes] = (
                held,
                Replayed(partial(self._all_of, held), buffers, self.lane),
            )
        held, replayed = self.graphs[batch.shapes]
        assign(list(held.tensors.values()), list(batch.tensors.values()))
        loss, accuracy, *gradients = replayed()
        return _WithGradients.apply(loss, gradients, *self.trained), accuracy  # type: ignore[return-value]

    def _all_of(self, batch: Batch) -> Outputs:
        loss, accuracy = super().take_step(batch)
        gradients = torch.autograd.grad(loss, self.trained, allow_unused=True)
        return loss.detach(), accuracy, *gradients


class _WithGradients(torch.autograd.Function):
    """A loss whose gradients are known already. Its backward pass hands them over."""

    @staticmethod
    def forward(ctx: Any, loss: Tensor, gradients: Outputs, *_weights: Tensor) -> Tensor:
        ctx.gradients = gradients
        return loss.clone()

    @staticmethod
    def backward(ctx: Any, factor: Tensor) -> tuple[Tensor | None, ...]:
        scaled = iter(torch._foreach_mul([x for x in ctx.gradients if x is not None], factor))
        return None, None, *(None if x is None else next(scaled) for x in ctx.gradients)
