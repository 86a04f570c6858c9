"""Assembles the model that a config describes. The choice among variants is made here only."""

import torch
from torch import nn

from signal_task.config import Config
from signal_task.config.seeds import stream
from signal_task.errors import UserError
from signal_task.nn.attention import Attention, MultiHeadAttention
from signal_task.nn.decoders import Classifier, Summer, Tagger
from signal_task.nn.model import Encoder, EncoderLayer, Transformer
from signal_task.nn.placing import RandomIds
from signal_task.nn.positions import SCHEMES
from signal_task.tasks import Task


def check_scheme(config: Config) -> None:
    if config.random_positions and not any(SCHEMES[config.pos_enc].hooks.values()):
        raise UserError(f"random_positions does not apply: pos_enc {config.pos_enc} takes no ids")


def build_model(config: Config, task: Task) -> Transformer:
    """A new model whose weights depend on the config alone. Torch's own generator is left as is."""
    check_scheme(config)
    hidden, heads, outputs = config.hidden, config.heads or 1, len(task.output_names)

    def attention() -> Attention:
        if config.heads is None:
            return Attention(log_length=config.log_length)
        return MultiHeadAttention(hidden, config.heads, log_length=config.log_length)

    def decoder() -> Classifier | Summer | Tagger:
        if task.per_position:
            return Tagger(hidden, task.classes)
        if config.readout == "sum":
            return Summer(hidden, outputs, task.signals, config.query_std, config.round_gates)
        return Classifier(attention(), hidden, outputs, task.classes, config.query_std)

    random_ids = None
    if config.random_positions:
        seed = int(stream(config.seed, "positions").integers(2**32))
        random_ids = RandomIds(config.random_positions, seed)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(stream(config.seed, "weights").integers(2**32)))
        embed = nn.Embedding(len(task.symbols), hidden)
        nn.init.normal_(embed.weight, std=config.embed_std)
        positions = config.random_positions or task.steps
        scheme = SCHEMES[config.pos_enc](positions, task.signals, hidden, config.pos_std)
        if config.num_enc_layers:  # DDP fails on a parameter that nothing uses
            scheme.build(heads, hidden // heads)
        layers = [EncoderLayer(attention(), hidden) for _ in range(config.num_enc_layers)]
        encoder = Encoder(embed, scheme, layers, config.causal, random_ids)
        return Transformer(encoder, decoder(), task.signals, task.lengths)
