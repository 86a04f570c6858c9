"""Fast generation. In a causal model, the keys and values of earlier positions never change, so
they are kept, and each step runs the layers on the new token alone."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from signal_task.nn.attention import causal_mask
from signal_task.nn.model import Transformer
from signal_task.nn.positions import Placed
from signal_task.nn.precision import wide_dtype

TORCH_PARTS = (
    nn.Embedding, nn.Linear, nn.LayerNorm, nn.ReLU, nn.GELU, nn.Dropout, nn.Identity, nn.ModuleList,
)  # fmt: skip


def can_cache(model: Any) -> bool:
    """Keys can be kept only if every part is known to treat a position the same whatever comes
    after it."""
    every_module = nn.modules.module
    if every_module._global_forward_hooks or every_module._global_forward_pre_hooks:
        return False
    if type(model) is not Transformer or not all(map(_is_unchanged, model.modules())):
        return False
    scaled_by_length = any(layer.attention.log_length for layer in model.encoder.layers)  # type: ignore[union-attr]
    rescores = "rescore" in model.encoder.scheme.hooks
    return model.encoder.causal and not (scaled_by_length or rescores)


def _is_unchanged(part: nn.Module) -> bool:
    known = type(part) in TORCH_PARTS or type(part).__module__.startswith("signal_task.nn.")
    replaced_method = any(callable(getattr(type(part), name, None)) for name in vars(part))
    return known and not (replaced_method or part._forward_hooks or part._forward_pre_hooks)


class _LastPositions(Placed):
    """The newest positions of a row. Their part of the bias is cut from that of the whole row."""

    def __init__(self, whole: Placed, bias: Tensor | None, start: int, stop: int) -> None:
        assert whole.ids is not None
        super().__init__(whole.scheme, whole.ids[start:stop], checked=True)
        self.own_bias = None if bias is None else bias[..., start:stop, :stop]

    def bias(self, query: Tensor) -> Tensor | None:
        return self.own_bias


@contextmanager
def cached_reader(model: Any, blank: Tensor) -> Iterator[Callable[[Tensor], Tensor]]:
    """Gives the next token's logits, each time for the same text with one more token. `blank`
    has the prompts, with empty places for their answers, and is needed only for its positions."""
    encoder, done = model.encoder, 0
    kept: dict[nn.Module, Tensor] = {}
    whole = Placed(encoder.scheme, encoder.number(blank).to(blank.device))
    vectors, bias = whole.vectors(encoder.embed(blank[:1])), None
    if encoder.layers:  # Our schemes read only the shape of the queries.
        shape = 1, encoder.layers[0].attention.n_heads, blank.size(1), 1
        bias = whole.bias(vectors.new_zeros(shape, dtype=wide_dtype(vectors)))

    def join(tap: nn.Module, _inputs: object, new: Tensor) -> Tensor:
        """(batch, heads, positions, head_size): the keys or values so far."""
        kept[tap] = torch.cat([kept[tap], new], 2) if tap in kept else new
        return kept[tap]

    def next_logits(tokens: Tensor) -> Tensor:
        nonlocal done
        n = tokens.size(1)
        x = encoder.embed(tokens[:, done:]) + vectors[done:n]
        mask = None if done else causal_mask(n, x.device)  # A new token sees all that is kept.
        for layer in encoder.layers:
            x = layer(x, mask, _LastPositions(whole, bias, done, n))
        done = n
        return model.decoder(encoder.last_norm(x[:, -1:]))[:, 0]

    with ExitStack() as hooks:
        for layer in encoder.layers:
            hooks.enter_context(layer.attention.keys.register_forward_hook(join))
            hooks.enter_context(layer.attention.values.register_forward_hook(join))
        yield next_logits
