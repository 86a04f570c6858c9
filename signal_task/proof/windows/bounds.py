"""Bounds on the next token of one layer with clipped positions, at any length.

Each head *wants* the offset, among those of the task's slots, for which it has the highest
exponent. The window gives the keys at that offset. All other keys are its *rivals*, and may be any
tokens. docs/prover.md has the argument.
"""

import copy
import math
from typing import Any

import torch
from torch import Tensor

from signal_task.analysis.batching import thread_pool
from signal_task.config.settings import LONGEST_CLAIM
from signal_task.labels import ABSENT
from signal_task.proof.projections import project
from signal_task.proof.ranges import (
    LARGEST,
    MIN_MARGIN,
    SLACK,
    TINY,
    Range,
    known_or,
    log_of_largest_power,
    rounding_of,
    through,
)
from signal_task.shares import Progress, silent
from signal_task.tasks import WindowTask
from signal_task.tasks.rules.windows import Offset

BATCH_VALUES = 100_000  # in the widest tensor of a batch, so that it stays in the cache
REFINING_VALUES = 300_000_000  # the budget for the finer ranges, in values of that tensor
MAX_BOXES = 10_000


class WindowBounds:
    def __init__(self, model: Any, task: WindowTask, fewest: int, most: float) -> None:
        """For queries with `fewest` to `most` keys in sight, which may be infinitely many."""
        self.model = copy.deepcopy(model).double()
        encoder, (self.layer,) = self.model.encoder, self.model.encoder.layers
        self.start = encoder.embed.weight  # (tokens, hidden): clipped positions add no vectors
        self.projected = project(self.layer, self.start)
        self.width = max(max(weight.shape) for weight in self.model.parameters())

        exponents, self.offsets = encoder.scheme.exponents(), encoder.scheme.offsets()
        slots = torch.tensor([self.offsets.index(offset) for offset in task.slots.values()])
        self.wanted = slots[exponents[:, slots].argmax(1)]  # (heads,): entries of the table
        self.reads = slots == self.wanted[:, None]  # (heads, slots)
        gaps = exponents.gather(1, self.wanted[:, None]) - exponents  # (heads, entries)
        # Float32 rounds an exponent's product with log m, and then its sum with the score.
        errors = 2 * rounding_of(exponents.abs())
        own_error = errors.gather(1, self.wanted[:, None])
        self.gaps = (gaps - errors - own_error - SLACK).scatter(1, self.wanted[:, None], math.inf)
        self.lost_scores = own_error * math.log(LONGEST_CLAIM)  # (heads, 1)
        self.largest = exponents.abs().max().item()
        self.far = torch.tensor([*map(encoder.scheme.is_far, self.offsets)])
        # (heads,): the log of the most that all rivals weigh against a wanted key of equal content.
        # With m keys in sight, a near offset has a few of them, and the far ones at most all m.
        near = math.log(task.sharing) + log_of_largest_power(-self.gaps[:, ~self.far], fewest, most)
        far = log_of_largest_power(1 - self.gaps[:, self.far].amin(1, True), fewest, most)
        self.log_rivals = torch.cat([near, far], 1).logsumexp(1)

    def obstacle(self) -> str | None:
        """An exponent that lets rivals win at some length."""
        if self.lost_scores.max() > 1 or self.largest > LARGEST:
            return f"an exponent of {self.largest:.3g} is too large for float32 to keep its lead"
        needed = self.far.double()
        if (spare := self.gaps - needed).min() > 0:
            return None
        head, entry = divmod(int(spare.argmin()), spare.size(1))
        return (
            f"an exponent is the obstacle: in head {head}, offset "
            f"{_name(self.offsets[self.wanted[head]])} leads offset {_name(self.offsets[entry])} "
            f"by {self.gaps[head, entry]:.3g}, and must lead by more than {needed[entry]:g}"
        )

    def as_read(self, windows: Tensor) -> Tensor:
        """Empties the slots that no head wants. Their keys are rivals like any other."""
        seen = windows.clone()
        seen[:, 1:-1][:, ~self.reads.any(0)] = ABSENT
        return seen

    def margins(self, windows: Tensor, progress: Progress = silent) -> Tensor:
        """(windows,): by how much the right token's logit leads every other, at least. A plain box
        comes first. Where that shows too little, finer ranges are tried, the worst window first."""
        batches, found = windows.split(max(1, BATCH_VALUES // self.width)), []
        with thread_pool() as pool:
            for margins in pool.map(self._box_margins, batches):
                found.append(margins)
                progress(f"bounding {len(windows):,} cases", len(found) / len(batches))
        margins = torch.cat(found)
        values_a_box = self.width * self.projected.updates[..., 0].numel()
        boxes = min(MAX_BOXES, REFINING_VALUES // values_a_box)
        # A few windows that pass already are refined too, so that the margin says more.
        doubtful = margins.argsort()[: int((margins <= MIN_MARGIN).sum()) + boxes // 100]
        for some in doubtful.split(self._fine_batch):
            finer, used = self._refine(windows[some], boxes)
            margins[some], boxes = margins[some].maximum(finer), boxes - used
            if margins[some].min() <= MIN_MARGIN:
                break
        return margins

    def box(self, windows: Tensor) -> Range:
        """Attention's output: each head's mix of its wanted keys, and a plain box around that."""
        mixed, log_shares, noise = self._wanted_mix(windows)
        updates = self.projected.updates
        farthest = (updates.amax(1) - mixed).maximum(mixed - updates.amin(1))
        shares = _share(log_shares.amax(2, True))  # of all rivals together
        point = Range.at(mixed.sum(1))
        return Range(point.centre, point.directions, noise + (shares * farthest).sum(1))

    def finer(self, windows: Tensor, low: Tensor, high: Tensor) -> Range:
        """The same if the rivals of each token take `low` to `high` (windows, heads, tokens) of a
        head's attention. Each token moves the output in a direction of its own."""
        mixed, _, noise = self._wanted_mix(windows)
        moves = self.projected.updates - mixed[:, :, None]  # (windows, heads, tokens, hidden)
        centre = mixed.sum(1) + ((low + high)[..., None] / 2 * moves).sum((1, 2))
        return Range(centre, ((high - low)[..., None] / 2 * moves).flatten(1, 2), noise)

    def rival_shares(self, windows: Tensor) -> Tensor:
        """(windows, heads, tokens): the most attention that the rivals of each token can take."""
        return _share(self._wanted_mix(windows)[1])

    def logits(self, windows: Tensor, update: Range) -> Range:
        x = through(self.layer, self.start[windows[:, 0]], update)
        return self.model.decoder(self.model.encoder.last_norm(x))

    def _wanted_mix(self, windows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each head's output if it had no rivals (windows, heads, hidden); the log of the most that
        they can weigh against its wanted keys (windows, heads, tokens); and the rounding."""
        found, query, keys = self.projected, windows[:, 0], windows[:, 1:-1]
        scores, errors = (x[:, query].transpose(0, 1) for x in (found.scores, found.score_errors))
        wanted = self.reads & (keys != ABSENT)[:, None]  # (windows, heads, slots)
        keys = keys.relu()[:, None].expand_as(wanted)
        own = scores.gather(2, keys).masked_fill(~wanted, -math.inf)
        error = errors.gather(2, keys).masked_fill(~wanted, 0).amax(2, True) + self.lost_scores
        heads = torch.arange(len(found.updates))
        shares, updates = (
            own.softmax(2).nan_to_num()[..., None],
            found.updates[heads[:, None], keys],
        )
        mixed = (shares * updates).sum(2)
        # A head with no key at its offset may read anything. Its rivals' weight is then infinite.
        mixed = torch.where(wanted.any(2, True), mixed, found.updates[heads, query[:, None]])
        lead = scores + errors - own.logsumexp(2, True) + error
        # Errors in the scores change each wanted key's share by a factor of e^(2 error) at most.
        # That moves the mix only as far as those keys' updates differ from it.
        spread = (shares * (updates - mixed[:, :, None]).abs()).sum(2)
        noise = found.update_error + ((2 * error).expm1() * spread).sum(1)
        return (
            mixed,
            lead + self.log_rivals[:, None] + SLACK * self.log_rivals.abs()[:, None],
            noise,
        )

    @torch.no_grad()
    def _box_margins(self, windows: Tensor) -> Tensor:
        return self._margins(windows, self.box(windows))

    def _margins(self, windows: Tensor, update: Range) -> Tensor:
        logits, right = self.logits(windows, update), windows[:, -1:]
        lead = logits.at_index(right) + logits.scaled(-torch.ones(1), torch.zeros(1))
        return known_or(lead.bounds()[0], -math.inf).scatter(1, right, math.inf).amin(1)

    @property
    def _fine_batch(self) -> int:
        return max(1, 4 * BATCH_VALUES // (self.width * self.projected.updates[..., 0].numel()))

    def _refine(self, windows: Tensor, budget: int) -> tuple[Tensor, int]:
        """The margins from the finer ranges, and how many boxes they took. A box of rivals' shares
        that fails is cut in two, until all pass, or the model is wrong at a corner of one."""
        high = self.rival_shares(windows)
        waiting = [(torch.arange(len(windows)), torch.zeros_like(high), high)]
        least, used = high.new_full([len(windows)], math.inf), 0
        while waiting:
            which, low, high = waiting.pop()
            update = self.finer(windows[which], low, high)
            margins, used = self._margins(windows[which], update), used + len(which)
            fails = margins <= MIN_MARGIN
            least.scatter_reduce_(0, which[~fails], margins[~fails], "amin")
            if not fails.any():
                continue
            which, low, high = which[fails], low[fails], high[fails]
            corner = self._margins(windows[which], self.finer(windows[which], low, low))
            if used > budget or corner.min() <= MIN_MARGIN:
                unsettled = torch.cat([which, *(boxes[0] for boxes in waiting)])
                return least.index_fill(0, unsettled, -math.inf), used
            halves = _halves(which, low, high, update.directions[fails].norm(dim=2).argmax(1))
            waiting += zip(*(x.split(self._fine_batch) for x in halves), strict=True)
        return least, used


def _halves(which: Tensor, low: Tensor, high: Tensor, cut: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each box in two, across the share `cut`, without the part where a head's shares pass 1."""
    at = torch.nn.functional.one_hot(cut, low[0].numel()).bool().view_as(low)
    middle = (low + high) / 2
    low, high = (
        torch.cat([low, torch.where(at, middle, low)]),
        torch.cat([torch.where(at, middle, high), high]),
    )
    high = high.minimum(1 - low.sum(2, True) + low + SLACK)
    possible = (low <= high).flatten(1).all(1)
    return which.repeat(2)[possible], low[possible], high[possible]


def _share(log_weight: Tensor) -> Tensor:
    """Turns a logarithm into a share. This comes last, when no large factor is left that could
    cancel a tiny one."""
    return known_or(log_weight.exp() * (1 + 1e3 * SLACK) + TINY, 1).clamp(max=1)


def _name(offset: Offset) -> str:
    return str(offset[0]) if len(offset) == 1 else str(offset)
