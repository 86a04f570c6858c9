"""From a model and a claim to a verdict: list the short bags, then bound the long ones."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from signal_task.config.settings import LONGEST_CLAIM
from signal_task.nn.model import Transformer
from signal_task.proof.bags import BagModel, order_problem
from signal_task.proof.gates import GateBounds
from signal_task.proof.listing import affordable, every_bag, judge, number_of_bags, task_problem
from signal_task.proof.search import forward_answer, search
from signal_task.results import Bounded, Enumerated, Progress, Proof, WrongBag, silent
from signal_task.tasks import Task

ROOM = 1e-3  # for rounding: no decision that is closer than this counts as made
FIRST_LENGTH, FIRST_BAGS = 64, 300_000
MAX_BAGS, MAX_BOXES = 10_000_000, 200_000  # the budget; the boxes are for each attempt
LONGEST_CONFIRMED = 30_000  # the ordinary forward pass takes the square of this in time


@torch.no_grad()
def prove(model: Any, task: Task, up_to: int | None = None, progress: Progress = silent) -> Proof:
    """Whether the model is right on every input of every length, or of up to `up_to` letters."""
    if problem := order_problem(model) or task_problem(task):
        return Proof("unsupported", up_to, reason=problem)
    work = _Work(model, task, up_to, progress)
    short = partial(work.enumerate, work.reach(FIRST_BAGS, FIRST_LENGTH))
    longer = partial(work.enumerate, work.reach(MAX_BAGS, LONGEST_CLAIM))
    for step in (short, work.bound, work.search, longer, work.bound):
        if (verdict := step()) is not None:
            return verdict
    return work.give_up()


class _Work:
    """What is known so far. Each step returns the verdict if it has reached one."""

    def __init__(self, model: Transformer, task: Task, up_to: int | None, progress: Progress):
        self.model, self.task, self.up_to, self.progress = model, task, up_to, progress
        self.bagged = BagModel(model)
        self.listed = Enumerated(0, 0, None)  # all right, with room
        self.bounded: Bounded | None = None
        self.doubt: str | None = None  # a bag that is neither clearly right nor clearly wrong

    def reach(self, bags: int, longest: int) -> int:
        """The length up to which so many bags cover all."""
        low, high, most = 0, min(longest, self.up_to or longest), affordable(self.bagged, bags)
        high = min(high, most)
        while low < high:
            middle = (low + high + 1) // 2
            fits = number_of_bags(self.task, 1, middle) <= most
            low, high = (middle, high) if fits else (low, middle - 1)
        return low

    def enumerate(self, longest: int) -> Proof | None:
        if self.doubt or longest <= self.listed.up_to:
            return None
        done, total = self.listed.bags, number_of_bags(self.task, 1, longest)
        margin, right_to = self.listed.margin or math.inf, longest
        for signals, counts in every_bag(self.task, self.listed.up_to + 1, longest):
            judged = judge(self.bagged, self.task, signals, counts)
            if len(unsure := np.flatnonzero(judged.margin <= ROOM)):
                right_to = min(right_to, int(counts[unsure[0]].sum()) - 1)
                self.doubt = f"a bag of {right_to + 1:,} letters is too close to call"
            margin = judged.margin[counts.sum(1) <= right_to].min(initial=margin)
            for i in np.flatnonzero(judged.margin < -ROOM)[:3]:
                self._note(right_to, margin)
                if (verdict := self._refuted(judged.bag(self.task, i))) is not None:
                    return verdict
            done += len(counts)
            self.progress(f"scoring all {total:,} bags of up to {longest:,} letters", done / total)
        self._note(right_to, margin)
        return self._verdict("proved") if right_to == self.up_to else None

    def bound(self) -> Proof | None:
        self.bounded = self._bounded(self.up_to)
        return self._verdict("proved") if self.bounded else None

    def search(self) -> Proof | None:
        shortest, longest = self.listed.up_to + 1, self.up_to or LONGEST_CLAIM
        found = search(self.bagged, self.task, shortest, longest, self.progress)
        return self._refuted(found) if found else None

    def give_up(self) -> Proof:
        """The bounds may still reach part of the way."""
        for longest in (10**power for power in (3, 4, 6, 9, 12)):
            if self.listed.up_to < longest < (self.up_to or math.inf):
                if not (bounded := self._bounded(longest)):
                    break
                self.bounded = bounded
        obstacle = self._obstacle(self.up_to) or (
            f"no bound within the budget of {MAX_BOXES:,} boxes keeps every gate on its side"
        )
        budget = f"longer bags are past the budget of {affordable(self.bagged, MAX_BAGS):,}"
        reason = self.doubt or f"{budget}, and {obstacle}"
        return self._verdict("undecided", reason=f"{reason}; a search found no wrong bag")

    def _obstacle(self, longest: int | None) -> str | None:
        """Why the bounds do not apply."""
        if not self.bagged.sums or not self.task.declares("counted"):
            return "the bounds are for a sum readout on a task that counts letters"
        if len(self.model.encoder.layers) > 1:
            return "the bounds reach through one layer only"
        if longest is None and not self.bagged.rounds:
            return "soft gates are never exactly 0 or 1, so their sum fails at some length"
        if not self.listed.up_to:
            return "there are too many choices of signals to bound"
        return self.doubt

    def _bounded(self, longest: int | None) -> Bounded | None:
        if self._obstacle(longest):
            return None
        needed, shortest = ROOM, self.listed.up_to + 1
        if longest and not self.bagged.rounds:  # each gate errs by under e^−margin
            needed += math.log((self.task.signals + longest) / (0.5 - ROOM))
        self.progress("bounding the gates", 0)
        bounds = GateBounds(self.bagged, self.task, shortest, longest or math.inf)
        margin, boxes = bounds.smallest_margin(needed, affordable(self.bagged, MAX_BOXES))
        return None if margin is None else Bounded(shortest, longest, boxes, margin)

    def _refuted(self, bag: WrongBag) -> Proof | None:
        if confirmed := bag.length <= LONGEST_CONFIRMED:
            answer = forward_answer(self.model, self.task, bag)
            if answer == bag.truth:
                self.doubt = f"{bag.text} is wrong in float64, and right on the forward pass"
                return None
            bag = replace(bag, prediction=answer)
        return self._verdict("refuted", counterexample=bag, confirmed=confirmed)

    def _note(self, right_to: int, margin: float) -> None:
        bags = number_of_bags(self.task, 1, right_to)
        self.listed = Enumerated(right_to, bags, float(margin) if bags else None)

    def _verdict(self, verdict: str, **more: Any) -> Proof:
        reached = self.bounded.up_to if self.bounded else self.listed.up_to
        margins = [self.listed.margin] if self.listed.margin else []
        if bounded := self.bounded:
            drift = (self.task.signals + (bounded.up_to or 0)) * math.exp(-bounded.margin)
            margins.append(bounded.margin if self.bagged.rounds else 0.5 - drift)
        measure = "a rounded gate's score" if self.bagged.rounds else "a sum of gates"
        return Proof(
            verdict, self.up_to, reached, self.listed, self.bounded, min(margins, default=None),
            measure if self.bagged.sums else "the gap between two logits", **more,
        )  # fmt: skip
