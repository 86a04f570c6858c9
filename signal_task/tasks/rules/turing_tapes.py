"""The tapes on which a Turing machine's model is validated and scored."""

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from signal_task.tasks.rules.windows import Columns
from signal_task.tasks.sources import Sampler, Selection
from signal_task.tasks.text import Ids

if TYPE_CHECKING:
    from signal_task.tasks.rules.turing_layout import TuringLayout

SCORED_TOKENS = 2000  # of each run in a score
SCORED_TAPES, SCORED_CELLS = 50, 20
VALIDATED_TAPES, VALIDATED_TOKENS = 8, 500
LONGEST_EXAMPLE = 200  # cells, for a machine's own example to be scored


class Tapes(Columns):
    """A score follows each run far, so it is on few tapes. They are longer than in training."""

    task: "TuringLayout"
    name = "random tapes"

    def count(self, length: int) -> None:
        return None

    @property
    def scored_length(self) -> int:
        return max(SCORED_CELLS, 4 * self.task.max_len)

    def default_samples(self) -> int:
        return SCORED_TAPES

    def samples_at(self, length: int) -> int:
        return SCORED_TAPES

    def sample(self, rng: Generator, size: int, length: int, sampler: Sampler) -> Selection:
        tapes = self._tapes(rng, size, length, sampler)
        return self._runs([(x, SCORED_TOKENS) for x in tapes], f"random tapes of {length} cells")

    def for_test(self, rng: Generator, size: int | None) -> Selection:
        return self._with_the_example(rng, size or SCORED_TAPES, SCORED_TOKENS)

    def for_validation(self, rng: Generator) -> Selection:
        return self._with_the_example(rng, VALIDATED_TAPES, VALIDATED_TOKENS)

    def _with_the_example(self, rng: Generator, size: int, places: int) -> Selection:
        """The input that a user tries first is always among them, and is followed far."""
        example, length = self.task.about.example or "", self.scored_length
        example = example if len(example) <= LONGEST_EXAMPLE else ""
        tapes = self._tapes(rng, size - 1, length, self.task.sample)
        runs = [(self.task.parse(example), SCORED_TOKENS), *((tape, places) for tape in tapes)]
        first = "the machine's own example" if example else "the empty tape"
        return self._runs(runs, f"{first} and random tapes of {length} cells")

    def _tapes(self, rng: Generator, size: int, length: int, sampler: Sampler) -> list[Ids]:
        blocks = super().sample(rng, size, length, sampler).blocks
        return [prompt for rows in blocks for prompt in self.task.answer_kind.inputs(rows)]

    def _runs(self, runs: list[tuple[Ids, int]], tapes: str) -> Selection:
        """Each row is a prompt and the plain simulator's run, up to its number of tokens."""
        kind, blocks, cuts = self.task.answer_kind, defaultdict(list), []
        for prompt, places in runs:
            answer = kind.true_answer(prompt, places)
            blocks[len(prompt), len(answer)].append([*prompt, *answer[:-1]])
            cuts += [places] if kind.is_cut(answer) else []
        name = f"whole runs from {tapes}"
        if cuts:
            limits = " or ".join(f"{places:,}" for places in sorted(set(cuts)))
            name = f"runs from {tapes}, of which {len(cuts)} were stopped at {limits} tokens"
        return Selection([*map(np.array, blocks.values())], len(runs), name)
