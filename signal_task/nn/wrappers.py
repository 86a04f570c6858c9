"""Seeing through what wraps a model, such as `torch.compile`."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn

from signal_task.nn.decoders import cross_entropy
from signal_task.nn.model import Transformer
from signal_task.nn.placing import RandomIds
from signal_task.nn.taps import uncompiled
from signal_task.registry import MixerTraits


def is_ours(model: nn.Module) -> bool:
    """Whether it has our parts and taps, under their usual names."""
    return isinstance(uncompiled(model), Transformer)


def mixer_in(layer: Any) -> Any:
    """A layer's mixer, or the traits of softmax if it has our plain attention."""
    return getattr(layer.attention, "mixer", MixerTraits)


def weights_taps(model: Any, shares_only: bool = False) -> dict[int, str]:
    """By layer, the tap of its weights, if it has any."""
    mixers = enumerate(map(mixer_in, model.encoder.layers))
    kept = (i for i, x in mixers if x.has_weights and (x.gives_shares or not shares_only))
    return {i: f"encoder.layers.{i}.attention.weights" for i in kept}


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
