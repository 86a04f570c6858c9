"""The argument from windows for a Turing machine, whose answers have no end in sight.

Only the first steps of a short tape can be listed. The bounds must cover all its later steps too.
"""

import math
from dataclasses import replace
from typing import Any

from signal_task.analysis.generating import generate_batch
from signal_task.config import Config
from signal_task.config.seeds import stream
from signal_task.proof.windows.argument import WindowArgument
from signal_task.results.proofs import Proof, WrongAnswer
from signal_task.shares import Progress
from signal_task.tasks import Ids
from signal_task.tasks.rules.turing_layout import TuringLayout

TRIED_TAPES, TRIED_TOKENS = 16, 300  # whole runs from each of a few lengths, and how far they go


class RunArgument(WindowArgument):
    task: TuringLayout
    partial_claims = ()

    def __init__(
        self, model: Any, task: TuringLayout, config: Config, up_to: int | None, progress: Progress
    ) -> None:
        """A short tape can grow without end, so a limit on its length makes no claim easier."""
        super().__init__(model, task, config, None, progress)

    def list_inputs(self, thorough: bool) -> Proof | None:
        """More openings would not help, as the later steps of the shortest tape have few keys."""
        return None if thorough else super().list_inputs(thorough)

    def keys_in_sight(self, shortest: int, longest: int | None) -> tuple[int, float]:
        kind = self.task.answer_kind
        return min(kind.first(shortest), kind.positions(1)) + 1, math.inf

    def verdict(self, verdict: str, **more: Any) -> Proof:
        proof = super().verdict(verdict, **more)
        nouns = ("openings of two steps, from tapes", "later step, and every step", proof.nouns[2])
        return replace(proof, nouns=nouns, shortest=0, proved_up_to=None if self.bounded else 0)

    def search(self) -> Proof | None:
        refuted = super().search()
        return self._wrong_run() if refuted is None else refuted

    def try_real_inputs(self, longest: float) -> Proof | None:
        overturned = super().try_real_inputs(longest)
        return self._wrong_run() if overturned is None else overturned

    def wrong_answer(self, prompts: Ids) -> WrongAnswer | None:
        """The first token that is not the plain simulator's. Neither run is followed to its end,
        so nothing is said of how it ends."""
        task, kind = self.task, self.task.answer_kind
        length = kind.input_length(prompts.shape[1])
        places = max(TRIED_TOKENS, task.longest_answer(length) + 1)
        runs = generate_batch(self.model, task, prompts, max_new_tokens=places)
        for prompt, said in zip(prompts, runs, strict=True):
            if said != (truth := kind.true_answer(prompt, places)):
                at = next(i for i, token in enumerate(said) if token != truth[i])
                wrong, right = (
                    f"{kind.vocabulary[x[at]]} as token {at + 1}" for x in (said, truth)
                )
                return WrongAnswer(task.format(prompt), wrong, right, length)
        return None

    def _wrong_run(self) -> Proof | None:
        rng = stream(0, "proof", 5)
        for length in (1, 3, 8):
            if found := self.wrong_answer(self.task.sample_balanced(rng, TRIED_TAPES, length)):
                self.withdraw_claims()
                return self.verdict("refuted", counterexample=found, confirmed=True)
        return None
