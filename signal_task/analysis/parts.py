"""Tries the parts that a user wrote before training, so that a slip gets one line."""

import sys
from functools import cache

import torch
from torch import Tensor, nn

from signal_task.analysis.causality import check_no_peeking
from signal_task.build import build_model
from signal_task.config import Config
from signal_task.config.parts import mixers_of
from signal_task.errors import UserError
from signal_task.nn.attention import causal_mask
from signal_task.nn.mixers.base import Mixer
from signal_task.nn.model import Transformer
from signal_task.nn.positions import Placed
from signal_task.nn.taps import patch
from signal_task.nn.wrappers import runs_our_code
from signal_task.registry import built_in
from signal_task.system.devices import same_chance
from signal_task.tasks import Task

TRIED_INPUTS, TRIED_POSITIONS = 3, 13


def check_own_parts(config: Config, task: Task, device: torch.device, causal: bool = False) -> None:
    """They are tried on the run's device, as some layers work on no other."""
    if runs_our_code(model := build_model(config, task)):
        return
    if device.type != "cpu":
        _say_once("Trying your code on the GPU. Its first call may compile for a minute.")
    model.to(device)
    if isinstance(model, Transformer):
        _check_layers(model, config, device)
    check_no_peeking(model, task, causal=causal)


@cache
def _say_once(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _check_layers(model: Transformer, config: Config, device: torch.device) -> None:
    if config.pos_enc != "none" and not model.encoder.scheme.hooks:
        raise UserError(
            f"pos_enc {config.pos_enc} overrides no hook, and so would train as none; define "
            "vectors, rotate, bias or rescore"
        )
    layers = zip(mixers_of(config), model.encoder.layers, strict=True)
    for kind, layer in {kind: layer for kind, layer in layers if not built_in(kind)}.items():
        with same_chance(device), torch.inference_mode(False), torch.enable_grad():
            _check_mixer(kind, layer.get_submodule("attention").eval(), config, device)


def _check_mixer(
    kind: type[Mixer], attention: nn.Module, config: Config, device: torch.device
) -> None:
    """A wrong shape is refused by the layer itself."""
    n, generator = TRIED_POSITIONS, torch.Generator().manual_seed(0)
    x, other = torch.randn(2, TRIED_INPUTS, n, config.hidden, generator=generator).to(device)
    mask = causal_mask(n, device)[None, None] if config.causal else None

    def output(x: Tensor) -> Tensor:
        return attention(
            x, x, x, mask, positions=Placed(None, torch.arange(n, device=device), checked=True)
        )

    reported: list[Tensor] = []
    with patch(attention, {"weights": reported.append} if kind.has_weights else {}):
        whole = output(x.requires_grad_())
    if kind.has_weights and len(reported) != 1:
        raise UserError(f"mixer {kind.name} takes report, and must call it once, on its weights")
    (slope,) = torch.autograd.grad(whole.square().sum(), x, materialize_grads=True)
    if not (whole.isfinite().all() and slope.isfinite().all()):
        part = "a gradient that is" if whole.isfinite().all() else "values that are"
        raise UserError(f"mixer {kind.name} gives {part} NaN or infinite, on ordinary inputs")
    for cut in range(1, n) if config.causal or kind.left_to_right else ():
        changed = output(torch.cat([x[:, :cut], other[:, cut:]], 1))
        if not torch.allclose(whole[:, :cut], changed[:, :cut], rtol=1e-4, atol=1e-5):
            raise UserError(
                f"mixer {kind.name} peeks ahead: its output up to position {cut - 1} depends on "
                "what follows; where the mask is False, a key must count for nothing"
            )
