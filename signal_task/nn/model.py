"""The transformer: token ids (batch, steps) in, logits (batch, outputs, classes) out."""

import warnings

import torch
from torch import Tensor, nn

from signal_task.errors import UserError
from signal_task.nn.attention import Attention, causal_mask
from signal_task.nn.decoders import Classifier, Summer
from signal_task.nn.positions import Positions
from signal_task.nn.taps import Tap


class EncoderLayer(nn.Module):
    """Steps exchange information by attention. Then each is processed by itself."""

    def __init__(self, attention: Attention, hidden: int) -> None:
        super().__init__()
        self.attention = attention
        self.attention_norm = nn.LayerNorm(hidden)
        self.attended = Tap()
        self.widen = nn.Linear(hidden, 2 * hidden)
        self.narrow = nn.Linear(2 * hidden, hidden)
        self.feed_forward = Tap()
        self.feed_forward_norm = nn.LayerNorm(hidden)
        self.residual = Tap()

    def forward(self, x: Tensor, mask: Tensor | None, positions: Positions) -> Tensor:
        update = self.attention(x, x, x, mask, positions=positions)  # (batch, steps, hidden)
        x = self.attended(self.attention_norm(x + update))
        update = self.feed_forward(self.narrow(self.widen(x).relu()))
        return self.residual(self.feed_forward_norm(x + update))


class Encoder(nn.Module):
    def __init__(
        self, embed: nn.Embedding, scheme: Positions, layers: list[EncoderLayer], causal: bool
    ) -> None:
        super().__init__()
        self.embed = embed
        self.scheme = scheme
        self.causal = causal
        self.positions = Tap()  # (steps, hidden)
        self.embeddings = Tap()  # (batch, steps, hidden)
        self.layers = nn.ModuleList(layers)

    def forward(self, tokens: Tensor) -> Tensor:
        steps, longest = tokens.size(1), self.scheme.max_steps
        if longest is not None and steps > longest:
            raise UserError(f"the learned position table has {longest} steps, the input {steps}")
        x = self.embed(tokens)  # (batch, steps, hidden)
        x = self.embeddings(x + self.positions(self.scheme.vectors(x)))
        mask = causal_mask(steps, x.device) if self.causal else None
        for layer in self.layers:
            x = layer(x, mask, self.scheme)
        return x


class Transformer(nn.Module):
    def __init__(self, encoder: Encoder, decoder: Classifier | Summer, marked: int) -> None:
        """The first `marked` steps ask the question; the others are there to be counted."""
        super().__init__()
        self.encoder = encoder
        self.decoder = decoder
        self.marked = marked

    def forward(self, tokens: Tensor) -> Tensor:
        return self.decoder(self.encoder(tokens))

    @torch.no_grad()
    def predict(self, tokens: Tensor) -> Tensor:
        """The likeliest answers, (batch, outputs)."""
        logits = self(tokens)
        highest, length = logits.size(-1) - 1, tokens.size(1) - self.marked
        if length > highest:
            message = f"a count can reach {length} here, but the classes end at {highest}"
            warnings.warn(message, stacklevel=3)
        return logits.argmax(-1)
