"""Seeing through what wraps a model, such as `torch.compile`."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn

from signal_task.nn.decoders import cross_entropy
from signal_task.nn.mixers.base import describes_its_code
from signal_task.nn.mixers.softmax import Softmax
from signal_task.nn.model import Encoder, Transformer
from signal_task.nn.placing import RandomIds
from signal_task.nn.taps import uncompiled
from signal_task.registry import MixerTraits, built_in


def is_ours(model: nn.Module) -> bool:
    """Whether it has our parts and taps, under their usual names."""
    return isinstance(uncompiled(model), Transformer)


def has_our_forward(model: nn.Module) -> bool:
    """Whether it takes all that a step of training may give it."""
    inner: Any = uncompiled(model)
    if not is_ours(inner):
        return False
    methods = [getattr(part.forward, "__func__", None) for part in (inner, inner.encoder)]
    return methods == [Transformer.forward, Encoder.forward]


def runs_our_code(model: nn.Module) -> bool:
    """Whether it is a built-in model, of our parts and torch's alone."""
    parts = (built_in(x) or type(x).__module__.startswith("torch.nn.") for x in model.modules())
    return built_in(model) and all(parts)


def mixer_in(layer: Any) -> Any:
    """A layer's mixer, or the traits of softmax if it has our plain attention."""
    return getattr(layer.attention, "mixer", MixerTraits)


def weights_taps(model: Any, shares_only: bool = False) -> dict[int, str]:
    """By layer, the tap of its weights, if it has any. `shares_only` keeps those whose heads can be
    described: their weights are shares, and each head's output has a tap."""

    def is_kept(mixer: Any) -> bool:
        return mixer.gives_shares and not mixer.owns_layer if shares_only else mixer.has_weights

    mixers = enumerate(map(mixer_in, model.encoder.layers))
    return {i: f"encoder.layers.{i}.attention.weights" for i, x in mixers if is_kept(x)}


def state_size(model: Any, config: Any, length: int) -> int | None:
    """Of all the mixers together, if each gives its own. A convolution's inputs are left out."""
    parts = [model]
    if is_ours(model):
        parts = [
            getattr(x.attention, "mixer", None) or Softmax(config) for x in model.encoder.layers
        ]
    sizes = [x.state_size(length) for x in parts if describes_its_code(type(x), "state_size")]
    return sum(sizes) if parts and len(sizes) == len(parts) and None not in sizes else None


def has_global_hooks() -> bool:
    """Whether a forward hook is registered for every module at once."""
    registry = nn.modules.module
    return bool(registry._global_forward_hooks or registry._global_forward_pre_hooks)


def random_ids_of(model: Any) -> RandomIds | None:
    return model.encoder.random_ids if is_ours(model) else None


def loss_of(model: Any) -> Callable[[Tensor, Tensor], Tensor]:
    """Gives our decoder's loss, also under wrappers that add no weights. Any other model gets
    cross-entropy."""
    while not isinstance(model, Transformer):
        parts = list(model.children())
        if len(parts) != 1 or list(model.parameters(recurse=False)):
            return cross_entropy
        model = parts[0]
    return model.decoder.loss


def plain_name(weight: str) -> str:
    return weight.replace("_orig_mod.", "")
