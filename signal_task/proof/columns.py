"""Bounds on the next digit of a sum, over all the attention that a long input can cause.

A *case* is the query's token and the five that decide the next digit: the two of its column, and
the three of the column before. docs/addition.md has the argument.
"""

import copy
import math
from itertools import product
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from signal_task.nn.attention import attention_scores
from signal_task.nn.taps import record
from signal_task.proof.ranges import SLACK, Range, known_or, log_of_largest_power, through
from signal_task.tasks.addition import PLUS

EQUALS, TOKENS = PLUS + 1, PLUS + 2
SHARING_AN_ID = 3  # keys at most: a digit of each number and of the sum
BATCH = 1000


def every_case() -> Tensor:
    """(20,100, 6): the digits a and b of the column before, the digit written for it, the digits
    of this column, and the right digit. Before the units stand + and =, and no third token."""
    cases = [(PLUS, -1, EQUALS, a, b, (a + b) % 10) for a, b in product(range(10), repeat=2)]
    for x, y, carry, a, b in product(range(10), range(10), (0, 1), range(10), range(10)):
        cases.append((x, y, (x + y + carry) % 10, a, b, (a + b + (x + y + carry) // 10) % 10))
    return torch.tensor(cases)


class ColumnBounds:
    def __init__(self, model: Any, shortest: int, longest: float) -> None:
        """For numbers of `shortest` to `longest` digits, which may be infinitely many."""
        self.model = copy.deepcopy(model).double()
        encoder, (self.layer,) = self.model.encoder, self.model.encoder.layers
        encoder.given_ids = None  # queries, keys and values depend on the token alone
        taps = record(encoder, torch.arange(TOKENS)[None])[1]
        q, k, v = (taps[f"layers.0.attention.{name}"][0] for name in ("queries", "keys", "values"))
        self.start = taps["embeddings"][0]  # (tokens, hidden)
        self.scores = attention_scores(q, k).transpose(0, 1)  # (query, heads, key)
        # (heads, tokens, hidden): what each head adds if all its attention is on one token.
        project, alone = self.layer.attention.from_heads, torch.eye(len(v)).to(v)[:, :, None, None]
        offset = project(0 * v[None])
        self.updates = project(v * alone) - offset + offset / len(v)

        exponents = encoder.scheme.exponents()  # (heads, offsets)
        reach = exponents.size(1) // 2
        self.reads_next = exponents[:, reach + 1] > exponents[:, reach]  # or else the column before
        wanted = reach + self.reads_next.long()[:, None]
        self.gaps = (exponents.gather(1, wanted) - exponents).scatter(1, wanted, math.inf)
        self.gaps = self.gaps - SLACK * (1 + exponents.abs().max())
        self.rivals = self._rivals(2 * shortest + 4, 3 * longest + 4)

    def _rivals(self, fewest: int, most: float) -> Tensor:
        """(heads,): the most that all other keys can weigh against one wanted key of equal content
        score, with `fewest` to `most` keys in sight."""

        near = math.log(SHARING_AN_ID) + log_of_largest_power(-self.gaps[:, 1:-1], fewest, most)
        far = log_of_largest_power(1 - self.gaps[:, [0, -1]].amin(1, True), fewest, most)
        return torch.cat([near, far], 1).logsumexp(1)

    def obstacle(self) -> str | None:
        """An exponent that lets other keys win at some length."""
        needed = F.pad(torch.zeros(self.gaps.size(1) - 2), (1, 1), value=1)
        if (short := self.gaps - needed).min() > 0:
            return None
        head, place = divmod(int(short.argmin()), short.size(1))
        return (
            f"an exponent is the obstacle: in head {head}, offset {int(self.reads_next[head])} "
            f"leads offset {place - short.size(1) // 2} by {self.gaps[head, place]:.3g}, and must "
            f"lead by more than {needed[place]:g}"
        )

    def attention(self, cases: Tensor) -> Range:
        """Each head's output is the mix of its wanted keys, moved a little towards other tokens."""
        present = F.one_hot(cases[:, :5] + 1, TOKENS + 1)[..., 1:]  # −1 is no token
        wanted = torch.where(
            self.reads_next[:, None], present[:, None, 3:].sum(2), present[:, None, :3].sum(2)
        )
        scores = self.scores[cases[:, 2]]  # (cases, heads, tokens)
        weighed = scores + wanted.to(scores).log()
        mixed = torch.einsum("cht,htd->chd", weighed.softmax(-1), self.updates)
        lead = scores - weighed.logsumexp(-1, keepdim=True) + SLACK * (1 + scores.abs().max())
        share = known_or((lead + self.rivals[:, None]).exp(), 1).clamp(max=1)  # at most
        moves = share[..., None] / 2 * (self.updates - mixed[:, :, None])
        noise = (
            SLACK * (1 + scores.abs().max()) * self.updates.abs().sum((0, 1)).expand(len(cases), -1)
        )
        return Range(mixed.sum(1) + moves.sum((1, 2)), moves.flatten(1, 2), noise)

    def logits(self, cases: Tensor) -> Range:
        x = through(self.layer, self.start[cases[:, 2]], self.attention(cases))
        return self.model.decoder(self.model.encoder.last_norm(x))

    def margins(self, cases: Tensor) -> Tensor:
        """(cases,): by how much the right digit's logit leads every other, at least."""
        found = []
        for some in cases.split(BATCH):
            logits, right = self.logits(some), some[:, 5:]
            low = (logits.at_index(right) + logits.scaled(-torch.ones(1), torch.zeros(1))).bounds()[
                0
            ]
            found.append(low.nan_to_num(-math.inf).scatter(1, right, math.inf).amin(1))
        return torch.cat(found)
