"""Assembles the model that a config describes. The choice among variants is made here only."""

import threading
from functools import partial
from typing import Any

import torch
from torch import nn

from signal_task.config import Config
from signal_task.config.parts import mixers_of
from signal_task.config.seeds import torch_seed
from signal_task.config.settings import SOFTMAX
from signal_task.nn.attention import Attention, MultiHeadAttention
from signal_task.nn.mixers.base import Mixer
from signal_task.nn.mixers.layer import MixerAttention, MixerBlock, ShortConvolution
from signal_task.nn.model import Encoder, EncoderLayer, Transformer
from signal_task.nn.named import Model
from signal_task.nn.placing import GivenIds, RandomIds
from signal_task.registry import MODELS, SCHEMES, overrides
from signal_task.tasks import Task
from signal_task.tasks.checks import grid_scheme
from signal_task.tasks.parts import places_in_parts, signs_of

_BUILDING = threading.RLock()  # the first weights come from torch's one generator


def build_model(config: Config, task: Task) -> Transformer | Model:
    """A new model whose weights depend on the config alone. Torch's own generator is left as is."""
    with _BUILDING, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(torch_seed(config.seed, "weights"))
        return MODELS.get(config.model, _transformer)(config, task)


def _transformer(config: Config, task: Task) -> Transformer:
    scheme_class = grid_scheme(config, task) or SCHEMES[config.pos_enc]
    hidden, heads = config.hidden, config.heads or 1

    def attention() -> Attention:
        if config.heads is None:
            return Attention(log_length=config.log_length)
        return MultiHeadAttention(hidden, config.heads, log_length=config.log_length)

    def layer(index: int, kind: type[Mixer]) -> EncoderLayer:
        if kind.name == SOFTMAX and not config.qk_norm:
            mixing: nn.Module = attention()
        else:
            mixer: Any = kind.__new__(kind)
            mixer.layer_index = index  # so that its `__init__` can read it
            mixer.__init__(config)
            mixing = (MixerBlock if kind.owns_layer else MixerAttention)(mixer, config)
        return EncoderLayer(
            mixing, hidden, config.norm, config.dropout, config.mlp_ratio, config.activation,
            ShortConvolution(hidden, config.conv) if config.conv else None,
        )  # fmt: skip

    random_ids = None
    if config.random_positions:
        random_ids = RandomIds(config.random_positions, torch_seed(config.seed, "positions"))
    given_ids = GivenIds(task.position_ids) if overrides(type(task), "position_ids") else None
    embed = nn.Embedding(len(task.answer_kind.vocabulary), hidden)
    nn.init.normal_(embed.weight, std=config.embed_std)
    positions = config.random_positions or task.answer_kind.most_positions
    scheme = scheme_class.__new__(scheme_class)
    scheme._take_options(config.options)  # so that its `__init__` can read them
    scheme.__init__(positions, task.signals, hidden, config.pos_std)
    for name in scheme.uses:
        if hasattr(scheme, name) and (value := getattr(config, name)) is not None:
            setattr(scheme, name, value)
    if scheme.numbers_parts:
        signs = signs_of(task) if config.options.get("split") else []
        scheme.parts, given_ids = len(signs) + 2, GivenIds(partial(places_in_parts, task, signs))
    if config.num_enc_layers:  # DDP fails on a parameter that nothing uses
        scheme.build(heads, hidden // heads)
    layers = [layer(index, kind) for index, kind in enumerate(mixers_of(config))]
    encoder = Encoder(embed, scheme, layers, config.causal, random_ids, config.norm, given_ids)
    decoder = task.answer_kind.decoder(config, attention)
    if config.tie_embeddings:
        decoder.classify.weight = embed.weight
    return Transformer(encoder, decoder, task.signals, task.answer_kind.lengths_read)
