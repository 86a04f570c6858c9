"""A model that `--model` can name, in place of the transformer."""

from typing import Any, ClassVar

from torch import nn

from signal_task.registry import MODELS, Portable


class Model(nn.Module, Portable):
    """Subclass with a `name`. `forward` maps ids (batch, n) to logits (batch, outputs, classes)."""

    name: ClassVar[str]
    # The settings of a model that this one reads. Any other is refused, and not ignored.
    uses: ClassVar[tuple[str, ...]] = ("hidden", "num_enc_layers")

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            MODELS[cls.name] = cls

    def __init__(self, config: Any, task: Any) -> None:
        super().__init__()
