"""Torch's own recurrent networks, as baselines. They read from left to right."""

from typing import Any

from torch import Tensor, nn

from signal_task.errors import UserError
from signal_task.nn.named import Model
from signal_task.nn.precision import no_autocast


class Recurrent(Model):
    kind: type[nn.RNN | nn.LSTM]

    def __init__(self, config: Any, task: Any) -> None:
        super().__init__(config, task)
        if not config.num_enc_layers:
            raise UserError(f"model {self.name} needs num_enc_layers of 1 or more")
        hidden, self.outputs = config.hidden, len(task.answer_kind.queries)
        self.embed = nn.Embedding(len(task.answer_kind.vocabulary), hidden)
        self.recurrent = self.kind(hidden, hidden, config.num_enc_layers, batch_first=True)
        self.classify = nn.Linear(hidden, max(1, self.outputs) * task.classes)

    def forward(self, tokens: Tensor) -> Tensor:
        with no_autocast(tokens):  # Many CPUs have no kernel for these in bfloat16.
            states, _ = self.recurrent(self.embed(tokens))  # (batch, n, hidden)
        if self.outputs:  # These answers are about the whole input, so the last state gives them.
            return self.classify(states[:, -1]).unflatten(1, (self.outputs, -1))
        return self.classify(states)

    def state_size(self, length: int) -> int:
        vectors = 2 if self.kind is nn.LSTM else 1  # An LSTM also has a cell.
        return vectors * self.recurrent.num_layers * self.recurrent.hidden_size


class Lstm(Recurrent):
    name, kind = "lstm", nn.LSTM


class Rnn(Recurrent):
    name, kind = "rnn", nn.RNN
