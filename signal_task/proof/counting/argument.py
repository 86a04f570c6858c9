"""The argument for counting: list the short bags, bound the long ones, then run real inputs."""

import math
from typing import Any

import numpy as np
import torch

from signal_task.analysis.batching import read_taps
from signal_task.config import Config
from signal_task.config.settings import LONGEST_CLAIM
from signal_task.proof.counting import real
from signal_task.proof.counting.bags import bagged
from signal_task.proof.counting.gates import GateBounds, bounds_problem
from signal_task.proof.counting.listing import (
    affordable,
    assumption,
    check_declaration,
    every_bag,
    judge,
    number_of_bags,
)
from signal_task.proof.counting.search import search
from signal_task.proof.driver import Argument
from signal_task.proof.ranges import MIN_MARGIN
from signal_task.results.proofs import Bounded, Enumerated, Proof, WrongBag
from signal_task.shares import Progress
from signal_task.tasks import Ids, Task

FIRST_LENGTH, FIRST_BAGS = 64, 300_000
MAX_BAGS, MAX_BOXES = 10_000_000, 200_000  # the budget; the boxes are for each attempt
DECLARED_LENGTHS = (40, 300, 5000, 70_000)  # at which a declaration is compared with `label`


class CountingArgument(Argument):
    partial_claims = (10**3, 10**4, 10**6, 10**9, 10**12)

    def __init__(
        self, model: Any, task: Task, config: Config, up_to: int | None, progress: Progress
    ) -> None:
        super().__init__(up_to, progress)
        self.bagged, self.task = bagged(model, task, config), task
        self.model = self.bagged.real
        self.exponent: str | None = None  # one that stands in the way of every length
        check_declaration(task, [min(n, up_to or n) for n in DECLARED_LENGTHS])

    def reach(self, bags: int, longest: int) -> int:
        """The length up to which so many bags cover all."""
        low, high, most = 0, min(longest, self.up_to or longest), affordable(self.bagged, bags)
        high = min(high, most)
        while low < high:
            middle = (low + high + 1) // 2
            fits = number_of_bags(self.task, 1, middle) <= most
            low, high = (middle, high) if fits else (low, middle - 1)
        return low

    def list_inputs(self, thorough: bool) -> Proof | None:
        budget = (MAX_BAGS, LONGEST_CLAIM) if thorough else (FIRST_BAGS, FIRST_LENGTH)
        if (longest := self.reach(*budget)) <= self.listed.up_to:
            return None
        done, total = self.listed.bags, number_of_bags(self.task, 1, longest)
        margin, right_to = self.listed.margin or math.inf, longest
        for signals, counts in every_bag(self.task, self.listed.up_to + 1, longest):
            judged = judge(self.bagged, self.task, signals, counts)
            if len(unsure := np.flatnonzero(judged.margin <= MIN_MARGIN)):
                right_to = min(right_to, int(counts[unsure[0]].sum()) - 1)
                self.doubt = f"a bag of {right_to + 1:,} letters is too close to call"
            margin = judged.margin[counts.sum(1) <= right_to].min(initial=margin)
            for i in np.flatnonzero(judged.margin < -MIN_MARGIN)[:3]:
                self._note(right_to, margin)
                if (verdict := self._refuted(judged.bag(self.task, i))) is not None:
                    return verdict
            done += len(counts)
            self.progress(f"scoring all {total:,} bags of up to {longest:,} letters", done / total)
        self._note(right_to, margin)
        return None

    def search(self) -> Proof | None:
        shortest, longest = self.listed.up_to + 1, self.up_to or LONGEST_CLAIM
        found = search(self.bagged, self.task, shortest, longest, self.progress)
        return self._refuted(found) if found else None

    def why_undecided(self) -> str:
        reaches_far = self.bounded and self.bounded.up_to == LONGEST_CLAIM
        obstacle = (
            self._obstacle(self.up_to)
            or (reaches_far and self.exponent)
            or (f"no bound within the budget of {MAX_BOXES:,} boxes keeps every gate on its side")
        )
        budget = f"longer bags are past the budget of {affordable(self.bagged, MAX_BAGS):,}"
        reason = self.doubt or f"{budget}, and {obstacle}"
        return f"{reason}; a search found no wrong bag"

    def try_real_inputs(self, longest: float) -> Proof | None:
        for tokens in real.real_inputs(self.task, longest):
            self.progress("running real inputs", 0)
            wrong, length = (
                real.first_wrong(self.model, self.task, tokens),
                tokens.shape[1] - self.task.signals,
            )
            if wrong is None and not self._outside_the_bounds(tokens):
                continue
            self.withdraw_claims()
            refuted = None if wrong is None else self._refuted(real.bag_of(self.task, wrong))
            reason = f"at length {length:,}, the forward pass or the label departs from the bags"
            return self.verdict("undecided", reason=reason) if refuted is None else refuted
        return None

    def _outside_the_bounds(self, tokens: Ids) -> bool:
        """Whether a real gate has under half of the margin that was proved for it."""
        if not self.bounded or tokens.shape[1] - self.task.signals < self.bounded.shortest:
            return False
        scores = read_taps(self.model, torch.from_numpy(tokens), ["decoder.attention.scores"])
        return not scores.popitem()[1].abs().min() > self.bounded.margin / 2

    def _obstacle(self, longest: int | None) -> str | None:
        """Why the bounds do not apply."""
        if problem := bounds_problem(self.bagged, self.task):
            return problem
        if longest is None and not self.bagged.rounds:
            return "soft gates are never exactly 0 or 1, so their sum fails at some length"
        if not self.listed.up_to:
            return "there are too many choices of signals to bound"
        return self.doubt

    def bounds(self, longest: int | None) -> Bounded | None:
        if self._obstacle(longest):
            return None
        shortest = self.listed.up_to + 1
        self.progress("bounding the gates", 0)
        bounds = GateBounds(self.bagged, self.task, shortest, longest or math.inf)
        margin, boxes = bounds.smallest_margin(affordable(self.bagged, MAX_BOXES))
        if margin is None and longest is None:
            self.exponent = bounds.rising_exponent()
        return None if margin is None else Bounded(shortest, longest, boxes, margin)

    def _refuted(self, bag: WrongBag) -> Proof | None:
        if wrong := real.confirmed(self.model, self.task, bag):
            return self.verdict(
                "refuted", counterexample=wrong, confirmed=bag.length <= real.LONGEST_RUN
            )
        self.doubt = (
            f"{bag.text} is wrong as a bag, which the forward pass and label do not confirm"
        )
        return None

    def _note(self, right_to: int, margin: float) -> None:
        bags = number_of_bags(self.task, 1, right_to)
        self.listed = Enumerated(right_to, bags, float(margin) if bags else None)

    def details(self) -> dict[str, Any]:
        margins = [self.listed.margin] if self.listed.margin else []
        if bounded := self.bounded:
            drift = (self.task.signals + (bounded.up_to or 0)) * math.exp(-bounded.margin)
            margins.append(bounded.margin if self.bagged.rounds else 0.5 - drift)
        measure = "a rounded gate's score" if self.bagged.rounds else "a sum of gates"
        return {
            "margin": min(margins, default=None),
            "margin_of": measure if self.bagged.sums else "the gap between two logits",
            "assumes": assumption(self.task),
        }
