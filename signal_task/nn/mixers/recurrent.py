"""Mixers that go through the positions one at a time."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from signal_task.nn.mixers.base import Mixer, WideLinear
from signal_task.nn.precision import no_autocast, wide
from signal_task.nn.taps import Tap


class Gru(Mixer):
    """Torch's own gated recurrent unit (Cho et al. 2014). It has no matrix of weights."""

    name = "gru"
    left_to_right = True

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.gru = nn.GRU(config.hidden, 2 * config.hidden, batch_first=True)
        self.output = nn.Linear(2 * config.hidden, config.hidden)

    def forward(self, x: Tensor) -> Tensor:
        with no_autocast(x):  # Many CPUs have no kernel for it in bfloat16.
            return self.output(self.gru(x.to(self.output.weight))[0])


class Bilinear(Mixer):
    """Ebrahimi and Memisevic (2025): the token chooses a matrix, as a mix of a few learned ones,
    and that multiplies the state. Any finite-state machine is such a product of matrices."""

    # With `squash`, a tanh follows each step. It pulls the state back to the nearest of a few, so
    # that a small error does not grow over a long input.
    name, options = "bilinear", {"squash": False}
    left_to_right = True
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


class Stack(Mixer):
    """Joulin and Mikolov (2015), as attention (Li et al. 2024). Each token pushes its value, pops
    or stays, and reads what was on top before. A weight is the chance that j's value is on top.

    Training mixes the three actions. In eval mode the likeliest is taken whole, so nothing blurs.
    """

    name = "stack"
    left_to_right = gives_shares = True
    uses_keys = False

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.choose = WideLinear(config.hidden, 3 * config.heads)
        self.actions = Tap()  # (batch, heads, n, 3): the shares of push, stay and pop

    def weights(self, q: Tensor, k: Tensor, x: Tensor, mask: Tensor) -> Tensor:
        """The top is linear in the values, so stacks of one-hot vectors give the weights."""
        return self.tops(torch.eye(x.size(1)).to(x), x)

    def tops(self, values: Tensor, x: Tensor) -> Tensor:
        actions = self.choose(x).unflatten(-1, (-1, 3)).transpose(1, 2).softmax(-1)
        if not self.training:
            actions = F.one_hot(actions.argmax(-1), 3).to(actions)
        # Positions and depths lead, so that each step works on whole blocks of memory.
        n, actions = x.size(1), self.actions(actions)
        values = values.expand(*actions.shape[:-1], -1).permute(2, 3, 0, 1).contiguous()
        stack = torch.zeros_like(values[:1])  # (depth, size, batch, heads), with the top first
        empty, tops = torch.cat([stack, stack]), []
        steps = zip(actions.permute(2, 3, 0, 1).contiguous(), values.split(1), strict=True)
        for i, ((push, stay, pop), value) in enumerate(steps):
            tops.append(stack[0])
            cells = torch.cat([value, stack, empty])[: n - i + 2]  # Deeper ones are never read.
            stack = push * cells[:-2] + stay * cells[1:-1] + pop * cells[2:]
        return torch.stack(tops).permute(2, 3, 0, 1)
