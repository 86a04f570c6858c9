"""The argument for any task that lists its windows."""

import copy
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from signal_task.analysis.batching import batch_rows, thread_pool
from signal_task.analysis.generating import generate
from signal_task.config import Config
from signal_task.config.seeds import stream
from signal_task.labels import IGNORED
from signal_task.nn.model import Transformer
from signal_task.proof.checks import Unsupported, checked_copy
from signal_task.proof.driver import Argument
from signal_task.proof.ranges import MIN_MARGIN, known_or
from signal_task.proof.windows.bounds import WindowBounds
from signal_task.proof.windows.coverage import (
    ASSUMED,
    check_model,
    check_windows,
    fingerprints,
)
from signal_task.registry import built_in
from signal_task.results.proofs import Bounded, Enumerated, Proof, WrongAnswer
from signal_task.shares import Progress
from signal_task.tasks import Ids, Task, WindowTask

FIRST_TOKENS, MAX_TOKENS = 250_000, 3_000_000  # in all the rows of a length that is listed
LENGTHS, LONGEST_ROW = (3, 4, 6, 10, 30, 100, 300), 1000  # of the real inputs that are tried
REAL_TOKENS, SEARCHED_TOKENS = 9000, 500_000  # of each kind and length
SUSPECTS = 200  # the windows with the worst bounds, which are then sought in real inputs


class WindowArgument(Argument):
    partial_claims: tuple[int, ...] = (10, 1000)

    def __init__(
        self, model: Any, task: Task, config: Config, up_to: int | None, progress: Progress
    ) -> None:
        super().__init__(up_to, progress)
        if not isinstance(task, WindowTask):
            raise Unsupported(
                f"the {task.name} task does not list its windows, the few tokens that decide each "
                "next one; a Machine or a GridTask does"
            )
        self.task, self.model = task, checked_copy(model, task, config)
        check_model(self.model, task)
        self.windows = np.asarray(task.windows(), np.int64)
        check_windows(task, self.windows, self._real_prompts(math.inf))
        self.assumes = None if built_in(task) else ASSUMED.format(task.name)
        if self.assumes:  # The ids are tried on the longest row that can be generated.
            length = task.answer_kind.length(int(task.answer_kind.longest_row))
            check_windows(task, self.windows, [task.sample(stream(0, "proof"), 2, length)])
        self.suspects = self.windows[:0]
        self.obstacle: str | None = None
        self._worst_case = ""

    def list_inputs(self, thorough: bool) -> Proof | None:
        task, budget = self.task, MAX_TOKENS if thorough else FIRST_TOKENS
        in_float64 = copy.deepcopy(self.model).double()
        shortest = self.listed.up_to + 1 if self.listed.bags else min(1, task.answer_kind.shortest)
        for length in range(shortest, 1 + min(self.up_to or 30, 30)):
            if task.count_prompts(length) * task.answer_kind.positions(length) > budget:
                break
            self.progress(f"running every input of {length} {task.answer_kind.unit}", 0)
            prompts = task.every_prompt(length)
            margins = _margins(in_float64, task, prompts).minimum(self._margins(prompts))
            if not margins.min() > MIN_MARGIN:
                return self._refuted(prompts, margins)
            least = min(margins.min().item(), self.listed.margin or math.inf)
            self.listed = Enumerated(length, self.listed.bags + len(prompts), least)
        return None

    def bounds(self, longest: int | None) -> Bounded | None:
        if not (self.task.answer_kind.shortest or self.listed.bags):
            return None  # The empty input has no window, so only listing can cover it.
        shortest, cases = self.listed.up_to + 1, len(self.windows)
        bounds = WindowBounds(self.model, self.task, *self.keys_in_sight(shortest, longest))
        seen = bounds.as_read(torch.from_numpy(self.windows))
        distinct = _distinct_rows(seen.numpy())
        margins = bounds.margins(seen[distinct], self.progress)
        if (least := margins.min().item()) > MIN_MARGIN:
            return Bounded(shortest, longest, cases, least)
        self.suspects = self.windows[distinct[margins.argsort()[:SUSPECTS].numpy()]]
        if longest == self.up_to:
            self._worst_case = case_text(self.task, self.suspects[0])
            self.obstacle = bounds.obstacle() or f"the bounds fail in some of the {cases:,} cases"
        return None

    def keys_in_sight(self, shortest: int, longest: int | None) -> tuple[int, float]:
        """The fewest and the most, for a query of an input that is not listed."""
        kind = self.task.answer_kind
        return kind.first(shortest) + 1, kind.positions(longest) if longest else math.inf

    def search(self) -> Proof | None:
        longest = self.up_to or math.inf
        for prompts in [*self._suspected_prompts(longest), *self._real_prompts(longest)]:
            self.progress("searching for a wrong input", 0)
            margins = self._margins(prompts)
            if margins.min() < 0 and (refuted := self._refuted(prompts, margins)) is not None:
                return refuted
        return None

    def why_undecided(self) -> str:
        reason = self.doubt or f"{self.obstacle}. The worst case is {self._worst_case}"
        return f"{reason}. A search found no wrong input. Try another --seed, or more --steps"

    def try_real_inputs(self, longest: float) -> Proof | None:
        """Runs real inputs, each of which must keep half of the margin that was proved."""
        needed = self.details()["margin"] / 2
        for prompts in self._real_prompts(longest):
            self.progress("running real inputs", 0)
            if not (margins := self._margins(prompts)).min() > needed:
                self.withdraw_claims()
                refuted = self._refuted(prompts, margins)
                return self.verdict("undecided", reason=self.doubt) if refuted is None else refuted
        return None

    def details(self) -> dict[str, Any]:
        margins = [part.margin for part in (self.listed, self.bounded) if part and part.margin]
        return {
            "margin": min(margins, default=None),
            "margin_of": "the gap between two logits",
            "assumes": self.assumes,
            "shortest": min(1, self.task.answer_kind.shortest),
            "unit": self.task.answer_kind.unit,
            "nouns": (*self.task.nouns, "cases"),
            "equals": None if self.assumes else self.task.rule,
        }

    def _margins(self, prompts: Ids) -> Tensor:
        return _margins(self.model, self.task, prompts)

    def _lengths(self, longest: float) -> list[int]:
        most = max(1, min(longest, self.task.answer_kind.length(LONGEST_ROW)))
        return sorted({int(min(n, most)) for n in (*LENGTHS, self.task.max_len)})

    def _real_prompts(self, longest: float) -> Iterator[Ids]:
        """Draws uniform prompts, rare ones, and prompts that repeat one column with a few others
        among it."""
        task, rng = self.task, stream(0, "proof", 3)
        for length in self._lengths(longest):
            size = 4 + REAL_TOKENS // task.answer_kind.positions(length)
            crowds = np.where(
                rng.random((size, length)) < 2 / length,
                rng.integers(task.choices, size=(size, length)),
                rng.integers(task.choices, size=(size, 1)),
            )
            drawn = [draw(rng, size, length) for draw in (task.sample, task.sample_balanced)]
            yield np.concatenate([*drawn, task.prompts(crowds)])

    def _suspected_prompts(self, longest: float) -> Iterator[Ids]:
        """Draws many prompts, and keeps those that hold a window whose bounds were among the
        worst."""
        task, rng = self.task, stream(0, "proof", 4)
        for length in sorted({int(min(n, longest)) for n in (self.listed.up_to + 1, task.max_len)}):
            size = 1 + SEARCHED_TOKENS // task.answer_kind.positions(length)
            for draw in (task.sample, task.sample_balanced):
                prompts = draw(rng, size, length)
                held = fingerprints(task.windows_in(task.answer_kind.rows(prompts)))
                if (found := np.isin(held, fingerprints(self.suspects)).any(1)).any():
                    yield prompts[found][: size // 10]

    def _refuted(self, prompts: Ids, margins: Tensor) -> Proof | None:
        """Only if generating gives a wrong answer."""
        closest = prompts[margins.argsort()[:20].numpy()]
        if found := self.wrong_answer(closest):
            return self.verdict("refuted", counterexample=found, confirmed=True)
        shown = self.task.format(closest[0]) or "the empty input"
        self.doubt = f"{shown} is too close to call, or departs from the bounds"
        return None

    def wrong_answer(self, prompts: Ids) -> WrongAnswer | None:
        """An answer that reads wrong comes before one in which only the working is wrong."""
        task, kind, in_working = self.task, self.task.answer_kind, None
        length = kind.input_length(prompts.shape[1])
        for prompt in prompts:
            said, truth = generate(self.model, task, prompt), task.answer(prompt).tolist()
            written, right = kind.text(said, prompt), kind.text(truth, prompt)
            if written != right:
                return WrongAnswer(task.format(prompt), written, right, length)
            if said != truth and not in_working:
                written, right = (" ".join(kind.vocabulary[i] for i in x) for x in (said, truth))
                in_working = WrongAnswer(task.format(prompt), written, right, length)
        return in_working


def case_text(task: WindowTask, window: Ids) -> str:
    query, *keys, right = (repr(task.answer_kind.vocabulary[x]) if x >= 0 else "" for x in window)
    places = [f"{place} is {key}" for place, key in zip(task.slots, keys, strict=True) if key]
    return f"that {right} must follow {query} where {', and '.join(places)}"


def _margins(model: Transformer, task: WindowTask, prompts: Ids) -> Tensor:
    """(prompts,): the least by which a right token's logit leads, on the ordinary forward pass."""

    @torch.no_grad()
    def least_lead(tokens: Tensor, labels: Tensor) -> Tensor:
        logits, right = model(tokens).double(), labels.relu()[..., None]
        lead = logits.gather(2, right)[..., 0] - logits.scatter(2, right, -math.inf).amax(2)
        return known_or(lead, -math.inf).masked_fill(labels == IGNORED, math.inf).amin(1)

    rows = task.answer_kind.rows(prompts)
    size = batch_rows(model, rows.shape[1])
    batches = (torch.from_numpy(x).split(size) for x in (rows, task.answer_kind.labels(rows)))
    with thread_pool() as pool:
        return torch.cat(list(pool.map(least_lead, *batches)))


def _distinct_rows(rows: Ids) -> Ids:
    """The index of one of each kind. Rows are compared whole, as bytes."""
    whole = np.ascontiguousarray(rows).view(np.dtype((np.void, rows[0].nbytes)))
    return np.unique(whole, return_index=True)[1]
