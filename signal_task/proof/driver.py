"""The steps that every argument goes through: list the short inputs, bound the long ones, search
for a wrong input if that fails, and last of all try the claim on the real model."""

import math
from abc import ABC, abstractmethod
from functools import partial
from typing import Any

from signal_task.errors import NoAnswer
from signal_task.results.proofs import Bounded, Enumerated, Proof
from signal_task.shares import Progress

NOTHING_LISTED = Enumerated(0, 0, None)


class Argument(ABC):
    """It holds what is known so far. Each step returns the verdict if it has reached one."""

    partial_claims: tuple[int, ...]  # the lengths to which bounds are tried if the claim fails

    def __init__(self, up_to: int | None, progress: Progress) -> None:
        self.up_to, self.progress = up_to, progress
        self.listed = NOTHING_LISTED  # All of these are right, by more than rounding.
        self.bounded: Bounded | None = None
        self.doubt: str | None = None  # an input that is neither clearly right nor clearly wrong
        self._bounded_after: Enumerated | None = None

    @abstractmethod
    def list_inputs(self, thorough: bool) -> Proof | None:
        """Runs the model on every input of the next lengths, and adds them to `listed`."""

    @abstractmethod
    def bounds(self, longest: int | None) -> Bounded | None:
        """Covers the lengths from those that are listed to `longest`, if it can."""

    @abstractmethod
    def search(self) -> Proof | None:
        """Looks for a wrong input among those that are too long to list."""

    @abstractmethod
    def why_undecided(self) -> str: ...

    @abstractmethod
    def try_real_inputs(self, longest: float) -> Proof | None:
        """None if the ordinary forward pass bears out the claim, up to that length."""

    @abstractmethod
    def details(self) -> dict[str, Any]:
        """The fields of a `Proof` that depend on the argument, such as its margin."""

    def run(self) -> Proof:
        try:
            return self._argue()
        except NoAnswer as problem:
            self.withdraw_claims()
            return self.verdict("undecided", reason=f"on an input that was tried, {problem}")

    def _argue(self) -> Proof:
        quick, thorough = partial(self._list, False), partial(self._list, True)
        steps = quick, self._bound, self.search, thorough, self._bound, self._give_up
        proof = next(verdict for step in steps if (verdict := step()) is not None)
        reached = math.inf if proof.proved_up_to is None else proof.proved_up_to
        overturned = self.try_real_inputs(reached) if reached else None
        return proof if overturned is None else overturned

    def verdict(self, verdict: str, **more: Any) -> Proof:
        reached = self.bounded.up_to if self.bounded else self.listed.up_to
        details = self.details() | more
        return Proof(verdict, self.up_to, reached, self.listed, self.bounded, **details)

    def withdraw_claims(self) -> None:
        self.listed, self.bounded = NOTHING_LISTED, None

    def _list(self, thorough: bool) -> Proof | None:
        if not self.doubt and (refuted := self.list_inputs(thorough)) is not None:
            return refuted
        return self.verdict("proved") if self.listed.up_to == self.up_to else None

    def _bound(self) -> Proof | None:
        if self.listed == self._bounded_after:  # Nothing has changed since the last try.
            return None
        self._bounded_after, self.bounded = self.listed, self.bounds(self.up_to)
        return self.verdict("proved") if self.bounded else None

    def _give_up(self) -> Proof:
        """The bounds may still reach part of the way."""
        for longest in self.partial_claims:
            if self.listed.up_to < longest < (self.up_to or math.inf):
                if not (bounded := self.bounds(longest)):
                    break
                self.bounded = bounded
        return self.verdict("undecided", reason=self.why_undecided())
