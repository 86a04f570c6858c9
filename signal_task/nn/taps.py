"""Named points in the forward pass, where a value can be read or replaced."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import Tensor, nn

from signal_task.errors import UserError, did_you_mean

Edit = Tensor | Callable[[Tensor], Tensor | None]
HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")


class Tap(nn.Identity):
    """Passes a value on unchanged. Its path in the model is that value's name."""

    @property
    def watched(self) -> bool:
        """Whether any kind of hook would see the value, on this module or on all."""
        return any(
            getattr(self, hooks) or getattr(nn.modules.module, f"_global{hooks}") for hooks in HOOKS
        )


def tap_names(model: nn.Module) -> list[str]:
    """The names of the taps, in the order of the forward pass."""
    return [name for name, module in uncompiled(model).named_modules() if isinstance(module, Tap)]


def uncompiled(model: nn.Module) -> nn.Module:
    """Removes the wrapper that `torch.compile(model)` puts round a model."""
    return getattr(model, "_orig_mod", model)


@contextmanager
def patch(model: nn.Module, edits: Mapping[str, Edit]) -> Iterator[None]:
    """Replace named values inside the block, each by a tensor or by a function of the old value.

    >>> with patch(model, {"encoder.positions": torch.zeros_like}):
    ...     model.predict(tokens)
    """
    known = tap_names(model)
    with ExitStack() as hooks:
        if "torch._dynamo" in sys.modules:  # compiled code would not notice the new hooks
            hooks.enter_context(torch.compiler.set_stance("force_eager"))
        for name, edit in edits.items():
            if name not in known:
                raise UserError(f"this model has no tap {name!r}{did_you_mean(name, known)}")
            hook = partial(_apply, name, edit)
            hooks.enter_context(uncompiled(model).get_submodule(name).register_forward_hook(hook))
        yield


def _apply(name: str, edit: Edit, _tap: nn.Module, _inputs: object, old: Tensor) -> Tensor:
    new: object = edit
    if callable(edit):
        copy = old.clone()  # so that a function may write in place without touching a parameter
        new = copy if (result := edit(copy)) is None else result
    if not isinstance(new, Tensor):
        raise UserError(f"{name} must be replaced by a tensor, not by a {type(new).__name__}")
    try:
        return new.to(old).expand_as(old)
    except RuntimeError:
        raise UserError(f"{name} has shape {tuple(old.shape)}, not {tuple(new.shape)}") from None


@torch.no_grad()
def record(
    model: nn.Module, tokens: Tensor, names: str | Iterable[str] | None = None
) -> tuple[Tensor, dict[str, Tensor]]:
    """Run the model once. Returns its logits and the named values, by default all of them."""
    if isinstance(tokens, str):
        raise UserError("record takes a tensor of token ids; for text, use run.record(text)")
    values: dict[str, Tensor] = {}

    def keep(name: str, value: Tensor) -> Tensor:
        values[name] = value
        return value

    wanted = tap_names(model) if names is None else [names] if isinstance(names, str) else names
    with patch(model, {name: partial(keep, name) for name in wanted}):
        return model(tokens), values
