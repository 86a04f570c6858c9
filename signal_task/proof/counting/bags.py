"""The model on bags of letters: one position for each kind of token, weighed by its count."""

import copy
import math
import threading
from functools import partial

import torch
from torch import Tensor, nn

from signal_task.analysis.batching import BATCH_VALUES
from signal_task.config import Config
from signal_task.config.parts import has_positions
from signal_task.nn.attention import Attention
from signal_task.nn.decoders import Summer
from signal_task.nn.model import Transformer
from signal_task.nn.schemes.absolute import Marker
from signal_task.nn.wrappers import is_ours
from signal_task.proof.checks import Unsupported, checked_copy
from signal_task.registry import SCHEMES
from signal_task.tasks import Task


def bagged(model: nn.Module, task: Task, config: Config) -> "BagModel":
    """Unless the answer may depend on more than the signals and the bag of letters after them."""
    if not task.answer_kind.queries:
        raise Unsupported("each position has an answer of its own")
    kind, layers = SCHEMES.get(config.pos_enc), config.num_enc_layers
    if is_ours(model) and (
        (kind is not Marker and has_positions(config)) or config.random_positions
    ):
        raise Unsupported(
            f"with {config.pos_enc} positions the answer may depend on the letters' order"
        )
    built = checked_copy(model, task, config)
    if layers and config.causal:
        raise Unsupported("with a causal mask the answer depends on the letters' order")
    return BagModel(built)


class BagModel(nn.Module):
    """A copy of the model in float64, run on the signals and one of each letter.

    Equal letters have equal vectors in every layer. So c keys with score s draw as much attention
    as one key with score s + log c, and c equal gates add up to c times one of them.
    """

    def __init__(self, model: Transformer) -> None:
        super().__init__()
        self.real = model
        self.model = copy.deepcopy(model).to("cpu", torch.float64).eval().requires_grad_(False)
        self.symbols = self.model.encoder.embed.num_embeddings
        self._current = threading.local()  # threads share the copy, each with bags of its own
        for part in self.model.modules():
            if isinstance(part, Attention):
                part.scores.register_forward_hook(partial(self._weigh, part.log_length))
        if self.sums:
            self.model.decoder.get_submodule("attention.scores").register_forward_hook(self._keep)

    @property
    def sums(self) -> bool:
        return isinstance(self.model.decoder, Summer)

    @property
    def rounds(self) -> bool:
        decoder = self.model.decoder
        return isinstance(decoder, Summer) and decoder.attention.rounded

    @property
    def batch(self) -> int:
        """The number of bags whose vectors fit in the processor's cache."""
        kinds = self.model.marked + self.symbols
        return max(1, BATCH_VALUES // (kinds * max(kinds, self.model.encoder.embed.embedding_dim)))

    def kinds(self, signals: Tensor) -> Tensor:
        """(batch, kinds): the signals, then one of each letter."""
        return torch.cat([signals, torch.arange(self.symbols).expand(len(signals), -1)], 1)

    def outputs(self, signals: Tensor, counts: Tensor) -> Tensor:
        """From the signals (batch, signals) and the counts (batch, symbols): each sum of gates
        (batch, outputs), or a classifier's logits (batch, outputs, classes)."""
        times = torch.cat([torch.ones_like(signals), counts], 1).double()  # (batch, kinds)
        self._current.log_times = times.log()[:, None, None]
        self._current.log_positions = times.sum(1).log()[:, None, None, None]
        x, decoder = self.model.encoder(self.kinds(signals)), self.model.decoder
        if isinstance(decoder, Summer):
            return (decoder.attention(decoder.queries, x) * times[:, None]).sum(-1)
        return decoder(x)

    def forward(self, tokens: Tensor) -> Tensor:
        """The model's logits, in a time that hardly grows with the length."""
        signals, letters = tokens.tensor_split([self.model.marked], 1)
        counts = letters.new_zeros(len(tokens), self.symbols)
        found = self.outputs(signals, counts.scatter_add(1, letters, torch.ones_like(letters)))
        decoder = self.model.decoder
        return decoder.logits(found, letters.size(1)) if isinstance(decoder, Summer) else found

    def answers(self, signals: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
        """The answers (batch, outputs), and for each bag how far the nearest decision is from
        falling the other way: a rounded gate's score, a sum of gates, or a gap between logits."""
        found, length = self.outputs(signals, counts), counts.sum(1, keepdim=True)
        if not self.sums:
            best = nn.functional.pad(found, (0, 1), value=-math.inf).topk(2).values
            return found.argmax(-1), (best[..., 0] - best[..., 1]).amin(1)
        nearest = (found - 0.5).ceil().long().clamp(min=0).minimum(length)  # argmax rounds ½ down
        if self.rounds:
            absent = torch.cat([torch.ones_like(signals), counts], 1)[:, None] == 0
            return nearest, self._current.gates.abs().masked_fill(absent, math.inf).amin((1, 2))
        return nearest, (0.5 - (found.minimum(length) - nearest).abs()).amin(1)

    def _weigh(self, log_length: bool, _tap: nn.Module, _inputs: object, scores: Tensor) -> Tensor:
        if log_length:  # the model has scaled by the log of the kinds, which is all that it sees
            scores = scores * (self._current.log_positions / math.log(scores.size(-1)))
        return scores + self._current.log_times

    def _keep(self, _tap: nn.Module, _inputs: object, scores: Tensor) -> None:
        self._current.gates = scores[:, 0]  # (batch, outputs, kinds)
