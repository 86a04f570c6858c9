"""The transformer: token ids (batch, n) in, logits (batch, outputs, classes) out."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from signal_task.errors import UserError
from signal_task.nn.attention import causal_mask
from signal_task.nn.decoders import Classifier, Summer, Tagger
from signal_task.nn.placing import GivenIds, RandomIds
from signal_task.nn.positions import NO_AIDS, NoAids, Placed, Positions
from signal_task.nn.precision import without_tf32
from signal_task.nn.shapes import check_batch, check_table, checked_tokens, likeliest
from signal_task.nn.taps import Tap


class EncoderLayer(nn.Module):
    """Positions exchange information by attention, and then each is processed by itself.

    A norm stands before each half, after it or nowhere. With `mlp_ratio` 0 there is no second half.
    """

    def __init__(
        self, attention: nn.Module, hidden: int, norm: str = "post", dropout: float = 0,
        mlp_ratio: float = 2, activation: str = "relu", convolution: nn.Module | None = None,
    ) -> None:  # fmt: skip
        super().__init__()
        self.before_attention = layer_norm(hidden, norm == "pre")
        if convolution:
            self.before_attention = nn.Sequential(self.before_attention, convolution)
        self.attention: Any = attention  # or another mixer, which is called in the same way
        self.dropout = nn.Dropout(dropout)
        self.attention_norm = layer_norm(hidden, norm == "post")
        self.attended = Tap()
        self.has_feed_forward = mlp_ratio > 0
        if self.has_feed_forward:
            inner = max(1, round(mlp_ratio * hidden))
            self.before_feed_forward = layer_norm(hidden, norm == "pre")
            self.widen = nn.Linear(hidden, inner)
            self.activation = {"relu": nn.ReLU, "gelu": nn.GELU}[activation]()
            self.feed_forward_hidden = Tap()
            self.narrow = nn.Linear(inner, hidden)
            self.feed_forward = Tap()
            self.feed_forward_norm = layer_norm(hidden, norm == "post")
        self.residual = Tap()

    def forward(self, x: Tensor, mask: Tensor | None, positions: Positions | Placed) -> Tensor:
        y = self.before_attention(x)  # (batch, n, hidden)
        update = self.attention(y, y, y, mask, positions=positions)
        x = self.attended(self.attention_norm(x + self.dropout(update)))

        if self.has_feed_forward:
            y = self.before_feed_forward(x)
            y = self.feed_forward_hidden(self.activation(self.widen(y)))  # (batch, n, inner)
            update = self.feed_forward(self.narrow(y))
            x = self.feed_forward_norm(x + self.dropout(update))
        return self.residual(x)


def layer_norm(hidden: int, present: bool) -> nn.Module:
    return nn.LayerNorm(hidden) if present else nn.Identity()


class Encoder(nn.Module):
    def __init__(
        self,
        embed: nn.Embedding,
        scheme: Positions,
        layers: Sequence[EncoderLayer],
        causal: bool,
        random_ids: RandomIds | None = None,
        norm: str = "post",
        given_ids: GivenIds | None = None,
    ) -> None:
        super().__init__()
        self.embed = embed
        self.scheme = scheme
        self.causal = causal
        self.random_ids, self.given_ids = random_ids, given_ids
        self.positions = Tap()  # (n, hidden)
        self.embeddings = Tap()  # (batch, n, hidden)
        self.layers = nn.ModuleList(layers)
        self.last_norm = layer_norm(embed.embedding_dim, norm == "pre")  # or none would come last

    def forward(self, tokens: Tensor, ids: Tensor | None = None, aids: NoAids = NO_AIDS) -> Tensor:
        x = self.embed(tokens)  # (batch, n, hidden)
        ids = self.number(tokens) if ids is None else ids
        place = Placed(self.scheme, ids.to(x.device), checked=True, aids=aids)
        x = self.embeddings(x + self.positions(place.vectors(x)))
        mask = causal_mask(x.size(1), x.device)[None, None] if self.causal else None
        for layer in self.layers:
            x = layer(x, mask, place)
        return self.last_norm(x)

    def number(self, tokens: Tensor, draw: int | None = None) -> Tensor:
        """(n,): the position ids. Random ones are repeatable in eval mode, or with a `draw`."""
        n = tokens.size(1)
        if self.given_ids and (given := self.given_ids(tokens)) is not None:
            check_table(int(given.max()) + 1, self.scheme.max_steps)
            return given
        check_table(n, self.scheme.max_steps)
        if ids := self.random_ids:
            return ids.draw(n, draw) if self.training else ids.for_answering(n)
        return torch.arange(n, device=tokens.device)


class Transformer(nn.Module):
    def __init__(
        self,
        encoder: Encoder,
        decoder: Classifier | Summer | Tagger,
        marked: int,
        trained_lengths: Sequence[int] | None = None,
    ) -> None:
        """The first `marked` positions ask the question. A length is of those that follow."""
        super().__init__()
        self.encoder = encoder
        self.decoder = decoder
        self.marked = marked
        self.trained_lengths = trained_lengths

    def forward(
        self, tokens: Tensor, ids: Tensor | None = None, where: Tensor | None = None, **more: NoAids
    ) -> Tensor:
        """`ids` (n,) are position numbers to use in place of the model's own. `where` (batch, k)
        picks the positions to answer at. Training may also give the encoder its `aids`."""
        check_batch(tokens)
        x = self.encoder(tokens, **more) if ids is None else self.encoder(tokens, ids, **more)
        if where is not None:
            x = x[torch.arange(x.size(0), device=x.device)[:, None], where]  # (batch, k, hidden)
        return self.decoder(x)

    @torch.no_grad()
    def predict(self, tokens: Any) -> Tensor:
        """The likeliest answers: (batch, outputs), or (outputs,) for one row of ids."""
        embed = self.encoder.embed
        tokens = checked_tokens(tokens, embed.num_embeddings, embed.weight.device)
        if (length := tokens.size(-1) - self.marked) < 1:
            raise UserError(f"tokens {tuple(tokens.shape)} hold nothing after the signals")
        with eval_mode(self):
            logits = self(torch.atleast_2d(tokens))
        if self.trained_lengths and length not in self.trained_lengths:
            message = f"this model never trained on a length of {length}"
            if (highest := logits.size(-1) - 1) == self.trained_lengths[-1] < length:
                message += f", and its classes end at {highest}"
            warnings.warn(message, stacklevel=3)
        return likeliest(logits if tokens.dim() == 2 else logits[0])


@contextmanager
def eval_mode(model: nn.Module) -> Iterator[None]:
    """Eval mode inside the block. Afterwards each part is in the mode that it had."""
    training = [part for part in model.modules() if part.training]
    if training:
        model.eval()
    try:
        with without_tf32():
            yield
    finally:
        for part in training:
            part.training = True
