"""Our model in TransformerLens, for the settings that it can express: a `TransformerBridge` in
version 4, and a `HookedTransformer` in version 3."""

from importlib.metadata import version
from typing import Any

import torch
from torch import Tensor, nn

from signal_task.config import Config
from signal_task.config.parts import beyond_softmax
from signal_task.errors import UserError
from signal_task.nn.decoders import Tagger
from signal_task.nn.positions import Placed
from signal_task.tasks import Task
from signal_task.tasks.checks import own_ids

SCHEMES = ("none", "learned", "sinusoidal", "marker", "rotary")
POSITIONS = 2048  # or those of training, if they are more; a learned table ends where it ends


def check_expressible(model: Any, task: Task, config: Config) -> None:
    obstacles = {
        beyond_softmax(config): beyond_softmax(config),
        "norm post; train with norm pre or none": config.norm == "post",
        f"pos_enc {config.pos_enc}; it takes {', '.join(SCHEMES)}": config.pos_enc not in SCHEMES,
        "log_length": config.log_length,
        "random_positions": config.random_positions,
        "num_enc_layers 0": not config.num_enc_layers,
        f"the {task.name} task's own position ids": (
            config.pos_enc != "none" and own_ids(task) is not None
        ),
        f"the {task.name} task's readout, which does not answer at each position": (
            not isinstance(model.decoder, Tagger)
        ),
    }
    for setting, present in obstacles.items():
        if present:
            raise UserError(f"TransformerLens cannot express {setting}")


@torch.no_grad()
def to_transformer_lens(model: Any, task: Task, config: Config) -> Any:
    try:
        import transformer_lens
    except ImportError:
        raise UserError('this needs TransformerLens: pip install "signal-task[lens]"') from None

    encoder, heads, first = model.encoder, config.heads or 1, model.encoder.layers[0]
    positions = encoder.scheme.max_steps or max(POSITIONS, task.answer_kind.usual_positions)
    settings = dict(  # noqa: C408 (they are keyword arguments)
        n_layers=len(encoder.layers),
        d_model=config.hidden,
        n_heads=heads,
        d_head=config.hidden // heads,
        d_mlp=first.widen.out_features if first.has_feed_forward else None,
        attn_only=not first.has_feed_forward,
        act_fn=config.activation,
        n_ctx=positions,
        d_vocab=encoder.embed.num_embeddings,
        d_vocab_out=task.classes,
        normalization_type="LN" if config.norm == "pre" else None,
        attention_dir="causal" if config.causal else "bidirectional",
        positional_embedding_type="rotary" if config.pos_enc == "rotary" else "standard",
        rotary_adjacent_pairs=True,
        rotary_base=getattr(encoder.scheme, "position_base", 10_000),
        default_prepend_bos=False,
        init_weights=False,
    )
    weights = {"embed.W_E": encoder.embed.weight, **_norm("ln_final", encoder.last_norm)}
    weights |= _linear("unembed", "U", model.decoder.classify)
    if config.pos_enc != "rotary":
        place = Placed(encoder.scheme, torch.arange(positions))
        weights["pos_embed.W_pos"] = place.vectors(torch.zeros(1, positions, config.hidden))
    for number, layer in enumerate(encoder.layers):
        block = _block(layer, config.hidden)
        weights |= {f"blocks.{number}.{name}": value for name, value in block.items()}
    if not version("transformer-lens").startswith("3."):
        return _bridge(settings, weights)
    hooked = transformer_lens.HookedTransformer(settings | {"device": "cpu"})
    for name, parameter in hooked.named_parameters():
        parameter.copy_(weights[name])
    return hooked.eval()


def _bridge(settings: dict[str, Any], weights: dict[str, Tensor]) -> Any:
    """The bridge wraps torch's own layers, and shows their weights under the usual names."""
    from transformer_lens.model_bridge import TransformerBridge

    if settings["positional_embedding_type"] == "rotary" and settings["rotary_base"] % 1:
        raise UserError("TransformerLens 4 cannot express a position_base that is not whole")
    bridge = TransformerBridge.boot_native(settings, device="cpu")
    for name, weight in weights.items():
        owner, _, own = name.rpartition(".")
        getattr(bridge.get_submodule(owner), {"w": "weight", "b": "bias"}.get(own, own)).copy_(
            weight
        )
    return bridge.eval()


def _block(layer: Any, hidden: int) -> dict[str, Tensor]:
    """The projections are read off the identity, which also serves plain attention."""
    attention, identity = layer.attention, torch.eye(hidden)[None]
    weights = _norm("ln1", layer.before_attention)
    for name, matrix in zip("QKV", attention.to_heads(identity, identity, identity), strict=True):
        weights[f"attn.W_{name}"] = matrix[0]  # (heads, hidden, head_size)
        weights[f"attn.b_{name}"] = torch.zeros(())
    by_head = identity.unflatten(-1, (attention.n_heads, -1)).transpose(1, 2)
    bias = attention.from_heads(0 * by_head)[0, 0]
    mixing = attention.from_heads(by_head)[0] - bias
    weights |= {"attn.W_O": mixing.unflatten(0, (attention.n_heads, -1)), "attn.b_O": bias}
    if layer.has_feed_forward:
        weights |= _norm("ln2", layer.before_feed_forward)
        weights |= _linear("mlp", "in", layer.widen) | _linear("mlp", "out", layer.narrow)
    return weights


def _linear(owner: str, name: str, part: nn.Linear) -> dict[str, Tensor]:
    return {f"{owner}.W_{name}": part.weight.T, f"{owner}.b_{name}": part.bias}


def _norm(name: str, part: nn.Module) -> dict[str, Tensor]:
    if not isinstance(part, nn.LayerNorm):
        return {}
    return {f"{name}.w": part.weight, f"{name}.b": part.bias}
