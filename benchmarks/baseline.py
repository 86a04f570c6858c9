"""The tutorial's method as a plain PyTorch loop: what our training is measured against.

One-hot batches of 100, default Adam, 2,000 steps; no validation, logging or saving. It imports
nothing of ours. `python benchmarks/baseline.py` trains once.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

LETTERS, LENGTH, HIDDEN, BATCH, STEPS = 3, 10, 64, 100, 2000


def attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return (q @ k.mT / math.sqrt(HIDDEN)).softmax(-1) @ v


class Baseline(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(LETTERS, HIDDEN)
        self.positions = nn.Parameter(torch.zeros(LENGTH + 1, HIDDEN))
        self.feed_forward = nn.Sequential(
            nn.Linear(HIDDEN, 2 * HIDDEN), nn.ReLU(), nn.Linear(2 * HIDDEN, HIDDEN)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(HIDDEN) for _ in range(3))
        self.query = nn.Parameter(torch.zeros(1, HIDDEN))
        self.classify = nn.Linear(HIDDEN, LENGTH + 1)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.embed(F.one_hot(tokens, LETTERS).float()) + self.positions
        x = self.norms[0](x + attend(x, x, x))
        x = self.norms[1](x + self.feed_forward(x))
        q = self.query.expand(len(x), -1, -1)
        return self.classify(self.norms[2](q + attend(q, x, x)))


def train(seed: int = 0, steps: int = STEPS) -> Baseline:
    torch.manual_seed(seed)
    model = Baseline()
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(steps):
        tokens = torch.randint(LETTERS, (BATCH, LENGTH + 1))
        counts = (tokens[:, 1:] == tokens[:, :1]).sum(1)
        loss = F.cross_entropy(model(tokens).squeeze(1), counts)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return model


if __name__ == "__main__":
    train()
