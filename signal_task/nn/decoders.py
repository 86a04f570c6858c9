"""From the encoder's output (batch, n, hidden) to logits (batch, outputs, classes)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from signal_task.labels import IGNORED
from signal_task.nn.attention import Attention
from signal_task.nn.positions import Placed
from signal_task.nn.precision import in_float32
from signal_task.nn.taps import Tap


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """The mean over the labels that count. Torch's own mean is NaN if none does."""
    total = F.cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="sum")
    return total / (labels != IGNORED).sum().clamp(min=1)


class Classifier(nn.Module):
    """Each output has a learned query, which averages the positions. A linear layer then names the
    answer."""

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
        q = self.queries.expand(x.size(0), -1, -1)  # (batch, outputs, hidden)
        read = self.attention(q, x, x, positions=Placed(None, None, checked=True))
        return self.classify(self.residual(self.norm(q + read)))

    loss = staticmethod(cross_entropy)


class Tagger(nn.Module):
    """One answer for each position, read from that position alone."""

    def __init__(self, hidden: int, classes: int) -> None:
        super().__init__()
        self.classify = nn.Linear(hidden, classes)

    def forward(self, x: Tensor) -> Tensor:
        return self.classify(x)  # (batch, n, classes)

    loss = staticmethod(cross_entropy)


class Gates(nn.Module):
    """Attention with a sigmoid in place of the softmax: positions do not compete for weight."""

    def __init__(self, rounded: bool = False) -> None:
        """`rounded` gates are 0 or 1 in eval mode. Training needs the slope of the sigmoid."""
        super().__init__()
        self.rounded = rounded
        self.scores = Tap()  # (batch, 1, outputs, n)
        self.weights = Tap()  # (batch, 1, outputs, n)

    def forward(self, queries: Tensor, x: Tensor) -> Tensor:
        with in_float32(x, queries) as (k, q):
            scores = self.scores((k @ q.T).mT[:, None] / math.sqrt(k.size(-1)))
        gates = scores.sigmoid()
        return self.weights(gates.round() if self.rounded and not self.training else gates)[:, 0]


class Summer(nn.Module):
    """The answer is the sum of one gate a position, so it can grow with the input."""

    SHARPNESS = 8.0  # a sum that hits a whole number gives it 99.9% of the probability

    def __init__(
        self, hidden: int, outputs: int, marked: int, std: float, rounded: bool = False
    ) -> None:
        super().__init__()
        self.marked = marked
        self.queries = nn.Parameter(std * torch.randn(outputs, hidden))
        self.attention = Gates(rounded)

    def forward(self, x: Tensor) -> Tensor:
        return self.logits(self.attention(self.queries, x).sum(-1), x.size(1) - self.marked)

    def logits(self, total: Tensor, length: int) -> Tensor:
        """Turns each sum (batch, outputs) into logits that peak at the nearest count from 0 to
        `length`."""
        counts = torch.arange(length + 1, device=total.device)
        return -self.SHARPNESS * (total.unsqueeze(-1) - counts).abs()

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Smooth L1 on the sum. Cross-entropy stops pulling once the rounding is right, and
        what it leaves on each gate adds up over a long input."""
        counts = labels != IGNORED
        miss = logits.gather(-1, labels.relu().unsqueeze(-1))[..., 0] * counts / self.SHARPNESS
        mean = F.smooth_l1_loss(miss, torch.zeros_like(miss), beta=0.1)
        return mean / (counts.sum().clamp(min=1) / counts.numel())
