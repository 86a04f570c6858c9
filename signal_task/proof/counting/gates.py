"""Bounds on every gate of a one-layer model, over all the attention that a long input can cause.

A *case* is one kind of token under one choice of signals. Its gate depends only on its attention
weights over the kinds: for each head, a point in a simplex. docs/prover.md has the argument.
"""

import copy
import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from signal_task.nn.model import EncoderLayer
from signal_task.nn.taps import record
from signal_task.proof.counting.bags import BagModel
from signal_task.proof.counting.listing import counted
from signal_task.proof.projections import project
from signal_task.proof.ranges import (
    MIN_MARGIN,
    SLACK,
    TINY,
    Range,
    known_or,
    log_of_largest_power,
    through,
)
from signal_task.tasks import Task
from signal_task.tasks.contract import declares

MAX_RATIOS = 2**24


@dataclass(frozen=True)
class Boxes:
    case: Tensor  # (boxes,)
    low: Tensor  # (boxes, heads, kinds): attention weights
    high: Tensor

    def __len__(self) -> int:
        return len(self.case)

    def __getitem__(self, which: Tensor | slice) -> "Boxes":
        return Boxes(self.case[which], self.low[which], self.high[which])

    def __add__(self, other: "Boxes") -> "Boxes":
        return Boxes(*map(torch.cat, zip(vars(self).values(), vars(other).values(), strict=True)))


def bounds_problem(bagged: BagModel, task: Task) -> str | None:
    layers, symbols = bagged.model.encoder.layers, len(task.symbols)
    if not bagged.sums or not declares(task, "counted"):
        return "the bounds are for a sum readout on a task that counts letters"
    if len(layers) > 1:
        return "the bounds reach through one layer only"
    heads = sum(getattr(part, "n_heads", 0) for part in layers.modules())
    if symbols**task.signals * (task.signals + symbols) ** 3 * max(1, heads) > MAX_RATIOS:
        return "there are too many symbols or choices of signals to bound"
    if not np.isin(counted(task, _every_front(task).numpy()), (0, 1)).all():
        return "the bounds need a task that counts each letter once or not at all"
    return None


def _every_front(task: Task) -> Tensor:
    symbols, marked = len(task.symbols), task.signals
    return torch.arange(symbols**marked)[:, None] // symbols ** torch.arange(marked) % symbols


class GateBounds:
    def __init__(self, bagged: BagModel, task: Task, shortest: int, longest: float) -> None:
        """For inputs of `shortest` to `longest` letters, which may be infinitely many."""
        model, marked, signals = bagged.model, task.signals, _every_front(task)
        plain = copy.deepcopy(bagged.real.encoder).double()  # without the hooks that weigh bags
        taps = record(plain, bagged.kinds(signals), "embeddings")[1]
        x = taps["embeddings"]  # (fronts, kinds, hidden)
        self.last_norm = plain.last_norm
        self.task, self.signals, self.failed = task, signals, 0
        self.needed = MIN_MARGIN  # of a gate's score
        if not bagged.rounds:  # each gate errs by under e^−margin
            self.needed += math.log((marked + longest) / (0.5 - MIN_MARGIN))
        self.kinds, self.marked = x.size(1), marked
        self.readout = model.decoder.get_parameter("queries") / math.sqrt(x.size(-1))
        opens = torch.tensor(counted(task, signals.numpy()), dtype=x.dtype).mT
        # (cases, outputs): +1 where the gate must be open, and −1 where it must be shut.
        self.side = 2 * torch.nn.functional.pad(opens, (0, 0, marked, 0)).flatten(0, 1) - 1
        self.start = x.flatten(0, 1)  # (cases, hidden)
        self.layer: EncoderLayer | None = next(iter(model.encoder.layers), None)  # type: ignore[assignment]
        if self.layer is None:
            self.ratios = x.new_ones(len(self.start), 1, 1, 1)
            self.updates = x.new_zeros(len(x), 1, 1, x.size(-1))
            return
        fronts = [project(self.layer, kinds) for kinds in x]
        scores = torch.cat([f.scores.transpose(0, 1) for f in fronts])  # (cases, heads, kinds)
        errors = torch.cat([f.score_errors.transpose(0, 1) for f in fronts])
        positions = marked + shortest, marked + longest
        self.ratios = self._ratios(scores, errors, self.layer.attention.log_length, *positions)
        self.updates = torch.stack([f.updates for f in fronts])  # (fronts, heads, kinds, hidden)
        self.update_errors = torch.stack([f.update_error for f in fronts])

    def _ratios(
        self, scores: Tensor, errors: Tensor, log_length: bool, fewest: int, most: float
    ) -> Tensor:
        """(cases, heads, k, a): the most that weight k can be, as a multiple of weight a."""
        kind = torch.arange(self.kinds)
        lead = (scores + errors)[..., :, None] - (scores - errors)[..., None, :] + SLACK
        copies = (kind >= self.marked).to(scores)[:, None]  # k occurs at most n¹ or n⁰ times
        power, factor = (copies + lead, 0.0) if log_length else (copies.expand_as(lead), lead)
        ratios = (factor + log_of_largest_power(power, fewest, most)).exp()
        own = torch.arange(len(scores)) % self.kinds
        present = (kind < self.marked) | (kind == own[:, None])  # (cases, a)
        ratios = known_or(ratios * (1 + 1e3 * SLACK) + TINY, math.inf)
        ratios = ratios.masked_fill(~present[:, None, None], math.inf)
        unbounded = (power > 0) & present[:, None, None] & (copies > 0) & (kind != kind[:, None])
        self.rising = power.masked_fill(~unbounded | (not log_length), math.inf)
        return ratios.masked_fill(kind == kind[:, None], 1)

    def rising_exponent(self) -> str | None:
        """After the bounds have failed, this names the failing case's smallest exponent above 0."""
        if self.layer is None or (least := self.rising[self.failed].min()) == math.inf:
            return None
        _head, k, a = (self.rising[self.failed] == least).nonzero()[0].tolist()
        front, own = divmod(self.failed, self.kinds)
        names = [*(f"signal {i + 1}" for i in range(self.marked)), *self.task.symbols]
        after = f" after {self.task.format(self.signals[front].numpy())}" * bool(self.marked)
        return (
            f"an exponent is the obstacle: for {names[own]}{after}, 1 + s_k − s_a is {least:+.2g} "
            f"where k is {names[k]} and a is {names[a]}, so enough of k outweigh a"
        )

    def whole(self) -> Boxes:
        """One box for each case, which holds all its attention."""
        low = 1 / self.ratios.sum(2) - SLACK  # as the weights add up to 1
        return self.tightened(Boxes(torch.arange(len(low)), low.relu(), torch.ones_like(low)))

    def tightened(self, boxes: Boxes) -> Boxes:
        """Shrinks each box by what the ratios, and a total of 1, rule out. Empty boxes are
        dropped."""
        ratios, low, high = self.ratios[boxes.case], boxes.low, boxes.high
        for _ in range(3):
            capped = known_or(ratios * high[..., None, :], math.inf).amin(-1)
            high = high.minimum(capped + SLACK).minimum(1 - low.sum(-1, True) + low + SLACK)
            raised = (low[..., :, None] / ratios).amax(-2)
            low = low.maximum(raised - SLACK).maximum(1 - high.sum(-1, True) + high - SLACK)
        return Boxes(boxes.case, low, high)[~(low > high).flatten(1).any(1)]

    def margins(self, boxes: Boxes) -> tuple[Tensor, Tensor]:
        """(boxes,): bounds on how far the worst output's gate score is on its right side."""
        start = self.start[boxes.case]
        x = through(self.layer, start, self._update(boxes)) if self.layer else Range.at(start)
        side = self.side[boxes.case]
        low, high = self.last_norm(x).linear(self.readout).scaled(side, 0 * side).bounds()
        return known_or(low, -math.inf).amin(1), high.amin(1)

    def _update(self, boxes: Boxes) -> Range:
        """Attention's output. In each head, the least certain weight is 1 less the others."""
        middle, half = (boxes.low + boxes.high) / 2, (boxes.high - boxes.low) / 2
        updates = self.updates[boxes.case // self.kinds]  # (boxes, heads, kinds, hidden)
        rest = updates.take_along_dim(half.argmax(-1)[..., None, None], 2)
        moves = updates - rest
        centre = (rest[:, :, 0] + (middle[..., None] * moves).sum(2)).sum(1)
        noise = self.update_errors[boxes.case // self.kinds]
        return Range(centre, (half[..., None] * moves).flatten(1, 2), noise)

    def halves(self, boxes: Boxes) -> Boxes:
        """Cuts each box in two, across the weight that moves the layer's output most."""
        cut = self._update(boxes).directions.norm(dim=2).argmax(1)
        at = torch.nn.functional.one_hot(cut, boxes.low[0].numel()).bool().view_as(boxes.low)
        middle = (boxes.low + boxes.high) / 2
        lower = Boxes(boxes.case, boxes.low, torch.where(at, middle, boxes.high))
        upper = Boxes(boxes.case, torch.where(at, middle, boxes.low), boxes.high)
        return self.tightened(lower + upper)

    def smallest_margin(self, budget: int) -> tuple[float | None, int]:
        """A margin that every gate keeps, or None if none suffices; and how many boxes it took."""
        needed = self.needed
        waiting, used, proved, seen = self.whole(), 0, math.inf, math.inf
        batch = max(16, 2**21 // max(self.updates[0].numel(), self.ratios[0].numel()))
        while len(waiting):
            boxes, waiting = waiting[:batch], waiting[batch:]
            low, high = self.margins(boxes)
            used, seen = used + len(boxes), min(seen, high.nan_to_num(math.inf).min().item())
            size = (boxes.high - boxes.low).amax((1, 2))
            if used > budget or ((high <= needed) & (size < 1e-3)).any():
                self.failed = int(boxes.case[high.nan_to_num(-math.inf).argmin()])
                return None, used
            # While boxes are cheap, go on until the margin is at least half of the true one.
            aim = max(needed, min(seen, 1e6) / 2) if used < budget // 50 else needed
            done = low > aim
            proved = min([proved, *low[done].tolist()])
            if not done.all():
                waiting = self.halves(boxes[~done]) + waiting
        return (proved if proved < math.inf else None), used
