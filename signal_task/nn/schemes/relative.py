"""Schemes that change an attention score by how far the key is from the query."""

import torch
from torch import Tensor, nn

from signal_task.nn.positions import Positions, look_up, offsets_between
from signal_task.nn.precision import wide, wide_dtype


class Alibi(Positions):
    """Press et al. (2022): head h of H lowers a score by 2^(−8h/H) for each unit of distance."""

    name = "alibi"

    def bias(self, query: Tensor, ids: Tensor | None = None) -> Tensor:
        head = torch.arange(1, query.size(1) + 1, device=query.device, dtype=wide_dtype(query))
        slopes = 2 ** (-8 * head / query.size(1))
        return -slopes[None, :, None, None] * offsets_between(query, ids).abs()


class T5(Positions):
    """Raffel et al. (2020): a trained number for each head and bucket of offset. Each side has 16
    buckets: one for each distance under 8, and the others spaced by logarithm up to 128."""

    name = "t5"
    STARTS = (*range(1, 8), *(8 * 16 ** (i / 8) for i in range(8)))  # of buckets 1 to 15
    starts: Tensor

    def build(self, heads: int, head_size: int) -> None:
        self.table = nn.Parameter(torch.zeros(heads, 32))
        self.register_buffer("starts", torch.tensor(self.STARTS).ceil().long(), persistent=False)

    def bias(self, query: Tensor, ids: Tensor | None = None) -> Tensor:
        offsets = offsets_between(query, ids)
        buckets = torch.bucketize(offsets.abs(), self.starts, right=True) + 16 * (offsets > 0)
        return look_up(self.table, buckets).to(wide_dtype(query))


class Cope(Positions):
    """Golovneva et al. (2024): a key's position is the sum of the query's gates from that key up
    to the query, so a head can count what it chooses."""

    name = "cope"
    needs_causal, uses = True, ()

    def __init__(self, steps: int, marked: int, hidden: int, std: float) -> None:
        super().__init__(steps, marked, hidden, std)
        self.last = steps  # the highest sum in training

    def build(self, heads: int, head_size: int) -> None:
        self.table = nn.Parameter(torch.zeros(self.last + 1, head_size))

    def rescore(self, scores: Tensor, query: Tensor, **_: Tensor) -> Tensor:  # type: ignore[override]
        gates = scores.sigmoid().tril()
        position = gates.flip(-1).cumsum(-1).flip(-1).clamp(max=self.last)
        whole = position.detach().nan_to_num().long()  # a diverged run must not crash on an index
        at_whole = query @ wide(self.table).T  # (batch, heads, n, last + 1)
        below, above = (at_whole.gather(-1, i) for i in (whole, (whole + 1).clamp(max=self.last)))
        return scores + torch.lerp(below, above, position - whole)
