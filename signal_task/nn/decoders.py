"""From the encoder's steps (batch, steps, hidden) to logits (batch, outputs, classes)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from signal_task.nn.attention import Attention
from signal_task.nn.taps import Tap


class Classifier(nn.Module):
    """One learned query an output averages the steps. A linear layer names the answer."""

    def __init__(
        self, attention: Attention, hidden: int, outputs: int, classes: int, std: float
    ) -> None:
        super().__init__()
        self.queries = nn.Parameter(std * torch.randn(outputs, hidden))
        self.attention = attention
        self.norm = nn.LayerNorm(hidden)
        self.residual = Tap()  # (batch, outputs, hidden)
        self.classify = nn.Linear(hidden, classes)

    def forward(self, x: Tensor) -> Tensor:
        q = self.queries.expand(len(x), -1, -1)  # (batch, outputs, hidden)
        return self.classify(self.residual(self.norm(q + self.attention(q, x, x))))

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(logits.flatten(0, 1), labels.flatten())


class Gates(nn.Module):
    """Attention with a sigmoid in place of the softmax: steps do not compete for weight."""

    def __init__(self) -> None:
        super().__init__()
        self.weights = Tap()  # (batch, 1, outputs, steps)

    def forward(self, queries: Tensor, x: Tensor) -> Tensor:
        scores = (x @ queries.T).mT / math.sqrt(x.size(-1))
        # At least float32 under mixed precision: bfloat16 cannot add 1 to 256.
        return self.weights(scores.to(queries.dtype).sigmoid().unsqueeze(1)).squeeze(1)


class Summer(nn.Module):
    """The answer is the sum of one gate a step, so it can grow with the input."""

    SHARPNESS = 8.0  # a sum that hits a whole number gives it 99.9% of the probability

    def __init__(self, hidden: int, outputs: int, marked: int, std: float) -> None:
        super().__init__()
        self.marked = marked
        self.queries = nn.Parameter(std * torch.randn(outputs, hidden))
        self.attention = Gates()

    def forward(self, x: Tensor) -> Tensor:
        total = self.attention(self.queries, x).sum(-1, keepdim=True)  # (batch, outputs, 1)
        counts = torch.arange(x.size(1) - self.marked + 1, device=x.device)
        return -self.SHARPNESS * (total - counts).abs()  # highest at the nearest count

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Smooth L1 on the sum. Cross-entropy stops pulling once the rounding is right, and
        what it leaves on each gate adds up over a long input."""
        miss = logits.gather(-1, labels.unsqueeze(-1)) / self.SHARPNESS
        return F.smooth_l1_loss(miss, torch.zeros_like(miss), beta=0.1)
