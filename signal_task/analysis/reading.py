"""Two ways to get the logits of a text's next token, as the text grows."""

from contextlib import ExitStack
from typing import Any, Self

import torch
from torch import Tensor, nn

from signal_task.config.settings import SOFTMAX
from signal_task.nn.attention import causal_mask
from signal_task.nn.mixers.layer import ShortConvolution
from signal_task.nn.model import Transformer
from signal_task.nn.named import Model
from signal_task.nn.positions import Placed
from signal_task.nn.shapes import checked_logits
from signal_task.nn.wrappers import has_global_hooks, is_ours, mixer_in
from signal_task.registry import built_in

TORCH_PARTS = (
    nn.Embedding, nn.Linear, nn.LayerNorm, nn.ReLU, nn.GELU, nn.Dropout, nn.Identity, nn.ModuleList,
    nn.Sequential, nn.RMSNorm,
)  # fmt: skip


def can_cache(model: Any) -> bool:
    """Keys can be kept only if every part is known to treat a position the same whatever comes
    after it."""
    if has_global_hooks():
        return False
    if type(model) is not Transformer or not all(map(_is_unchanged, model.modules())):
        return False
    if any(getattr(mixer_in(x), "name", SOFTMAX) != SOFTMAX for x in model.encoder.layers):
        return False
    scaled_by_length = any(layer.attention.log_length for layer in model.encoder.layers)  # type: ignore[union-attr]
    rescores = "rescore" in model.encoder.scheme.hooks
    masked = model.encoder.causal or not model.encoder.layers
    return masked and not (scaled_by_length or rescores)


def _is_unchanged(part: nn.Module) -> bool:
    known = built_in(part) or (type(part) in TORCH_PARTS and "forward" not in vars(part))
    return known and not (part._forward_hooks or part._forward_pre_hooks)


class NoCache(ExitStack):
    """Runs the whole model on the whole text, for every token."""

    def __init__(self, model: Any, ids: Tensor | None, tokens: int) -> None:
        super().__init__()
        self.model, self.ids, self.tokens = model, ids, tokens

    def next_logits(self, text: Tensor) -> Tensor:
        """(batch, classes), from the text so far (batch, n)."""
        ids = [] if self.ids is None else [self.ids[: text.size(1)]]
        logits = self.model(text.clamp(max=self.tokens - 1), *ids)
        return checked_logits(logits, text, text.size(1))[:, -1]

    def keep(self, rows: Tensor) -> None:
        """From now on, the text has only these rows of the batch."""


class KeyValueCache(NoCache):
    """In a causal model, the keys and values of earlier positions never change. So they are kept,
    and each step runs the layers on the new tokens alone."""

    def __enter__(self) -> Self:
        self.done = 0  # positions
        self.kept: dict[nn.Module, Tensor] = {}  # (batch, heads, room for positions, head_size)
        encoder = self.model.encoder
        self.vectors = None
        if encoder.scheme.adds_vectors and self.ids is not None:
            x = encoder.embed.weight[:1].expand(1, len(self.ids), -1)
            self.vectors = Placed(encoder.scheme, self.ids).vectors(x)
        for layer in encoder.layers:
            self.enter_context(layer.attention.keys.register_forward_hook(self._join))
            self.enter_context(layer.attention.values.register_forward_hook(self._join))
        for part in encoder.modules():
            if isinstance(part, ShortConvolution):
                self.enter_context(part.register_forward_hook(self._convolve))
        return self

    def next_logits(self, text: Tensor) -> Tensor:
        encoder, n = self.model.encoder, text.size(1)
        x = encoder.embed(text[:, self.done :])
        x = x if self.vectors is None else x + self.vectors[self.done : n]
        mask = None if self.done else causal_mask(n, x.device)  # A new token sees all that is kept.
        ids = encoder.number(text).to(x.device) if self.ids is None else self.ids[:n]
        for layer in encoder.layers:
            x = layer(x, mask, Placed(encoder.scheme, ids, checked=True))
        self.done = n
        return self.model.decoder(encoder.last_norm(x[:, -1:]))[:, 0]

    def keep(self, rows: Tensor) -> None:
        self.kept = {tap: values[rows] for tap, values in self.kept.items()}

    def _convolve(self, convolution: Any, inputs: tuple[Tensor], _output: Tensor) -> Tensor:
        """A convolution also reads the few positions before the new ones."""
        (new,) = inputs  # (batch, positions, hidden)
        recent = torch.cat([self.kept.get(convolution, new[:, :0]), new], 1)
        self.kept[convolution] = recent[:, -convolution.kernel_size[0] :]
        return convolution.forward(recent)[:, -new.size(1) :]

    def _join(self, tap: nn.Module, _inputs: object, new: Tensor) -> Tensor:
        """The keys or values so far. Their room doubles when it is full, so few are ever copied."""
        n = self.done + new.size(2)
        if tap not in self.kept or self.kept[tap].size(2) < n:
            so_far = self.kept.get(tap, new)
            self.kept[tap] = torch.cat([so_far, torch.empty_like(so_far)], 2)
        self.kept[tap][:, :, self.done : n] = new
        return self.kept[tap][:, :, :n]


def fixed_ids(model: Any, rows: Tensor) -> Tensor | None:
    """The position ids that these rows share, unless each text gives its own as it is written."""
    ids = model.encoder.number(rows) if is_ours(model) else None
    if isinstance(model, Model) and model.takes_ids():
        ids = model.number(rows)
    return None if ids is None or ids.dim() == 3 else ids


def cache_for(model: nn.Module, ids: Tensor | None, tokens: int) -> NoCache:
    return (KeyValueCache if can_cache(model) else NoCache)(model, ids, tokens)
