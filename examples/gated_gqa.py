"""A mixer that owns its whole layer: grouped-query attention, with a gate on its output.

Several query heads share each key and value (Ainslie et al. 2023), which shrinks the state. The
gate is that of Qiu et al. (2025).
"""

from collections.abc import Callable

from torch import Tensor, nn

from signal_task import Config, Mixer, Tap

Function = Callable[[Tensor], Tensor]


class GatedGroupedQuery(Mixer):
    name, options = "gated_gqa", {"kv_heads": 1}
    sees_order, gives_shares = False, True

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        hidden, self.size = config.hidden, config.hidden // config.heads
        self.query = nn.Linear(hidden, hidden, bias=False)
        self.key_value = nn.Linear(hidden, 2 * self.options["kv_heads"] * self.size, bias=False)
        self.gate, self.opened = nn.Linear(hidden, hidden), Tap()
        self.output = nn.Linear(hidden, hidden)

    def forward(self, x: Tensor, mask: Tensor, rotate: Function, report: Function) -> Tensor:
        q = self.split(self.query(x))  # (batch, heads, n, size)
        k, v = self.split(self.key_value(x)).chunk(2, 1)  # (batch, kv_heads, n, size)
        sharing = q.size(1) // k.size(1)
        k, v = k.repeat_interleave(sharing, 1), v.repeat_interleave(sharing, 1)
        scores = rotate(q) @ rotate(k).mT / self.size**0.5
        weights = report(scores.masked_fill(~mask, -float("inf")).softmax(-1))
        mixed = (weights @ v).transpose(1, 2).flatten(2)  # (batch, n, hidden)
        return self.output(mixed * self.opened(self.gate(x).sigmoid()))

    def split(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (-1, self.size)).transpose(1, 2)

    def state_size(self, length: int) -> int:
        return length * self.key_value.out_features
