"""Assembles the model that a config describes. The choice among variants is made here only."""

import torch
from torch import nn

from signal_task.config import Config
from signal_task.nn.attention import Attention, MultiHeadAttention
from signal_task.nn.decoders import Classifier, Summer
from signal_task.nn.model import Encoder, EncoderLayer, Transformer
from signal_task.nn.positions import SCHEMES
from signal_task.seeds import stream
from signal_task.tasks import Task


def build_model(config: Config, task: Task) -> Transformer:
    """A new model whose weights depend on the config alone. Torch's own generator is left as is."""
    hidden, outputs = config.hidden, len(task.output_names)

    def attention() -> Attention:
        if config.heads is None:
            return Attention(log_length=config.log_length)
        return MultiHeadAttention(hidden, config.heads, log_length=config.log_length)

    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(stream(config.seed, "weights").integers(2**32)))
        embed = nn.Embedding(len(task.symbols), hidden)
        nn.init.normal_(embed.weight, std=config.embed_std)
        scheme = SCHEMES[config.pos_enc](task.steps, task.signals, hidden, config.pos_std)
        layers = [EncoderLayer(attention(), hidden) for _ in range(config.num_enc_layers)]
        decoder = (
            Summer(hidden, outputs, task.signals, config.query_std)
            if config.readout == "sum"
            else Classifier(attention(), hidden, outputs, task.classes, config.query_std)
        )
    return Transformer(Encoder(embed, scheme, layers, config.causal), decoder, task.signals)
