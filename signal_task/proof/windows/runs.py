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

    def written_and_true(self, prompt: Ids) -> tuple[list[int], list[int]]:
        places = self.task.longest_answer(len(prompt))
        said = generate_batch(self.model, self.task, prompt[None], places=places)[0]
        return said, self.task.answer_kind.true_answer(prompt, places)

    def _wrong_run(self) -> Proof | None:
        """Generates real runs, and compares them with the plain simulator's."""
        task, kind, rng = self.task, self.task.answer_kind, stream(0, "proof", 5)
        for length in (1, 3, 8):
            prompts = task.sample_balanced(rng, TRIED_TAPES, length)
            runs = generate_batch(self.model, task, prompts, places=TRIED_TOKENS)
            for prompt, said in zip(prompts, runs, strict=True):
                if said != (truth := kind.true_answer(prompt, TRIED_TOKENS)):
                    self.withdraw_claims()
                    at = next(i for i, token in enumerate(said) if token != truth[i])
                    wrong, right = (
                        f"{kind.vocabulary[x[at]]} as token {at + 1}" for x in (said, truth)
                    )
                    found = WrongAnswer(task.format(prompt), wrong, right, length)
                    return self.verdict("refuted", counterexample=found, confirmed=True)
        return None
