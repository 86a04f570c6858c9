"""What may be proved: the model that `build_model` makes from the config, and nothing else."""

from typing import Any, cast

from torch import nn

from signal_task.build import build_model
from signal_task.config import Config
from signal_task.config.parts import beyond_softmax
from signal_task.nn.model import Transformer
from signal_task.nn.taps import uncompiled
from signal_task.nn.wrappers import has_global_hooks, is_ours
from signal_task.registry import built_in
from signal_task.tasks import Task

# Of a module's attributes, these are compared one by one, or cannot change its answers.
APART = (
    "_modules",
    "_parameters",
    "training",
    "_is_full_backward_hook",
    "_compiled_call_impl",
    "_is_torch_compile",
    "_compile_kwargs",
)


class Unsupported(Exception):
    """No argument of ours applies. The message says why."""


def checked_copy(model: Any, task: Task, config: Config) -> Transformer:
    """A newly built model, in eval mode on the CPU, that equals the one in hand part for part."""
    if not is_ours(model):
        raise Unsupported("the argument is about attention, and this is not our transformer")
    if other := beyond_softmax(config):
        raise Unsupported(f"the argument is for plain softmax attention, not for {other}")
    built = cast(Transformer, build_model(config, task)).float().eval().requires_grad_(False)
    if not built_in(built.encoder.scheme):
        raise Unsupported(f"{config.pos_enc} is a positional scheme of your own")
    if has_global_hooks() or (model is not uncompiled(model) and not _only_compiles(model)):
        raise Unsupported("the model has hooks or a wrapper of your own")
    parts = dict(uncompiled(model).named_modules(remove_duplicate=False))
    for name, part in built.named_modules():
        if not _same(parts[name], part):
            raise Unsupported(
                f"{name or 'the model'} is not as the config builds it: it has a hook, a part, a "
                "setting or a number format of your own"
            )
        for key, weight in part.named_parameters(recurse=False):
            if not weight.copy_(getattr(parts[name], key).detach()).isfinite().all():
                raise Unsupported(f"the weights {name}.{key} hold NaN or infinity")
    return built


def _same(given: nn.Module, built: nn.Module) -> bool:
    def settings(part: nn.Module) -> dict[str, Any]:
        return {k: (type(v), v) for k, v in vars(part).items() if k not in APART}

    def layout(part: nn.Module) -> tuple[Any, ...]:
        weights = {
            k: w if w is None else (type(w), w.shape, w.dtype) for k, w in part._parameters.items()
        }
        return type(part), [(k, type(x)) for k, x in part._modules.items()], weights

    compiled = given._compiled_call_impl
    original = getattr(compiled, "_torchdynamo_orig_callable", compiled)
    plain = original is None or original == given._call_impl
    return plain and layout(given) == layout(built) and settings(given) == settings(built)


def _only_compiles(wrapper: nn.Module) -> bool:
    from torch._dynamo import OptimizedModule  # slow to import, unless something has been compiled

    hooked = wrapper._forward_hooks or wrapper._forward_pre_hooks
    return type(wrapper) is OptimizedModule and not hooked
