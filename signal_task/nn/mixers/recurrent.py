"""Mixers that go through the positions one at a time."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from signal_task.nn.mixers.base import Mixer, WideLinear, split_heads
from signal_task.nn.precision import no_autocast, wide
from signal_task.nn.taps import Tap


class Gru(Mixer):
    """Torch's own gated recurrent unit (Cho et al. 2014). It has no matrix of weights."""

    name = "gru"
    left_to_right, uses_heads = True, False

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.gru = nn.GRU(config.hidden, 2 * config.hidden, batch_first=True)
        self.output = nn.Linear(2 * config.hidden, config.hidden)

    def forward(self, x: Tensor) -> Tensor:
        with no_autocast(x):  # Many CPUs have no kernel for it in bfloat16.
            return self.output(self.gru(x.to(self.output.weight))[0])

    def state_size(self, length: int) -> int:
        return self.gru.hidden_size


class Bilinear(Mixer):
    """Ebrahimi and Memisevic (2025): the token chooses a matrix, as a mix of a few learned ones,
    and that multiplies the state. Any finite-state machine is such a product of matrices."""

    # With `squash`, a tanh follows each step. It pulls the state back to the nearest of a few, so
    # that a small error does not grow over a long input.
    name, options = "bilinear", {"squash": False}
    left_to_right, uses_heads = True, False
    SIZE, MATRICES = 48, 8

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.choose = WideLinear(config.hidden, self.MATRICES)
        self.choice, self.states = Tap(), Tap()  # (batch, n, MATRICES) and (batch, n, SIZE)
        # From small matrices, training finds the few directions that a machine's states need.
        spread = 0.03 / math.sqrt(self.SIZE)
        self.matrices = nn.Parameter(spread * torch.randn(self.MATRICES * self.SIZE, self.SIZE))
        self.start = nn.Parameter(torch.randn(self.SIZE))
        self.output = WideLinear(self.SIZE, config.hidden)

    def forward(self, x: Tensor) -> Tensor:
        with no_autocast(x):
            state, states = wide(self.start).expand(x.size(0), -1), []
            for choice in self.choice(self.choose(wide(x))).unbind(1):
                state = (choice[:, :, None] * state[:, None]).flatten(1) @ wide(self.matrices)
                state = state * (state.square().mean(-1, keepdim=True) + 1e-12).rsqrt()
                states.append(state := state.tanh() if self.options["squash"] else state)
            return self.output(self.states(torch.stack(states, 1))).to(x.dtype)

    def state_size(self, length: int) -> int:
        return self.SIZE


class Stack(Mixer):
    """Joulin and Mikolov (2015), as attention (Li et al. 2024). Each token pushes its value, pops
    or stays, and reads what was on top before. A weight is the chance that j's value is on top.

    Training first blends the three actions, as a whole one has no gradient. In eval mode the
    likeliest is taken whole, so nothing blurs. Late in training, the blend moves to that choice.
    """

    name, uses, defaults = "stack", ("harden",), {"harden": 0.5}
    left_to_right = gives_shares = True
    uses_keys = False
    RISING = 0.8  # of the steps of `harden`. In the rest, the model that answers is what trains.

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.choose = WideLinear(config.hidden, 3 * config.heads)
        self.actions = Tap()  # (batch, heads, n, 3): the shares of push, stay and pop

    @classmethod
    def values_per_pair(cls, config: Any) -> float:
        """Each position keeps its stack, which is n / 4 deep on average."""
        return super().values_per_pair(config) + config.hidden / 4

    def weights(self, q: Tensor, k: Tensor, x: Tensor, mask: Tensor) -> Tensor:
        """The top is linear in the values, so stacks of one-hot vectors give the weights."""
        return self.without_matrix(torch.eye(x.size(1), dtype=x.dtype, device=x.device), x)

    def state_size(self, length: int) -> int:
        return int(length * self.config.hidden)  # Every token may push.

    def chosen(self, x: Tensor) -> Tensor:
        blend = split_heads(self.choose(x), self.config.heads).softmax(-1)
        whole = (blend.argmax(-1, keepdim=True) == torch.arange(3, device=x.device)).to(blend)
        if not (self.training and (harden := self.config.harden)):
            return blend if self.training else whole
        hardness = (self.share_done - 1 + harden) / (self.RISING * harden)
        return torch.lerp(blend, whole, hardness.clamp(0, 1).to(blend))

    def without_matrix(self, values: Tensor, x: Tensor) -> Tensor:
        # Positions and depths lead, so that each step works on whole blocks of memory.
        n, actions = x.size(1), self.actions(self.chosen(x))
        values = values.expand(*actions.shape[:-1], -1).permute(2, 3, 0, 1).contiguous()
        stack = torch.zeros_like(values[:1])  # (depth, size, batch, heads), with the top first
        empty, tops = torch.cat([stack, stack]), []
        steps = zip(actions.permute(2, 3, 0, 1).contiguous(), values.split(1), strict=True)
        for i, ((push, stay, pop), value) in enumerate(steps):
            tops.append(stack[0])
            cells = torch.cat([value, stack, empty])[: n - i + 2]  # Deeper ones are never read.
            stack = push * cells[:-2] + stay * cells[1:-1] + pop * cells[2:]
        return torch.stack(tops).permute(2, 3, 0, 1)
