"""Next-token tasks whose answers stand in the prompt."""

from typing import Any

import numpy as np
from numpy.random import Generator

from signal_task.errors import UserError
from signal_task.tasks.lessons import INDUCTION, Lesson
from signal_task.tasks.next_token import NextTokenTask
from signal_task.tasks.simple.recipes import WITH_POSITIONS
from signal_task.tasks.text import Ids


class Copy(NextTokenTask):
    """Write the prompt again. `ABCA` gives ABCA."""

    name = "copy"

    def default_settings(self) -> dict[str, Any]:
        model = WITH_POSITIONS | {"num_enc_layers": 2, "hidden": 48}
        return model | {"min_len": 1, "steps": 1500, "batchsize": 48, "lr": 0.005, "threads": 1}

    def answer(self, prompt: Ids) -> Ids:
        return prompt


class Induction(NextTokenTask):
    """The last symbol begins a stretch that came earlier. Go on with it: `XABCDEYZA` gives BCDE."""

    name = "induction"
    separated = ends = False
    shortest = 2
    STRETCH = 4  # symbols after the first, which is the only one that cannot be known

    def default_settings(self) -> dict[str, Any]:
        """Two layers of attention alone form an induction circuit."""
        model = {"pos_enc": "rotary", "num_enc_layers": 2, "mlp_ratio": 0, "heads": 2}
        return model | {"steps": 1000, "batchsize": 64, "lr": 0.005, "threads": 1}

    @property
    def lesson(self) -> Lesson:
        return INDUCTION

    def longest_answer(self, length: int) -> int:
        return max(1, min(self.STRETCH, length - 2, len(self.symbols) - 2))

    def sample(self, rng: Generator, size: int, length: int) -> Ids:
        """The stretch stands anywhere. Its symbols occur once, so each has one successor."""
        kept, symbols = min(self.longest_answer(length) + 1, length - 1), len(self.symbols)
        if symbols <= kept:
            raise UserError(
                f"an induction prompt of length {length} needs a vocab_size of 3 or more: two "
                "symbols for the stretch, and one to stand around it"
            )
        start = rng.integers(length - kept, size=(size, 1))
        prompts, stretch = (
            rng.integers(symbols - kept, size=(size, length)),
            np.zeros((size, 0), int),
        )
        for taken in range(kept):
            new = _skipping(rng.integers(symbols - taken, size=(size, 1)), stretch)
            stretch = np.hstack([stretch, new])
        prompts = _skipping(prompts, stretch)
        np.put_along_axis(prompts, start + np.arange(kept), stretch, 1)
        prompts[:, -1] = stretch[:, 0]
        return prompts

    def answer(self, prompt: Ids) -> list[int]:
        text = prompt.tolist()
        if text[-1] not in text[:-1]:
            raise UserError("the last symbol of an induction prompt must also come earlier")
        distance = text[-2::-1].index(text[-1]) + 1
        for _ in range(self.longest_answer(len(prompt))):
            text.append(text[-distance])
        return text[len(prompt) :]


def _skipping(numbers: Ids, taken: Ids) -> Ids:
    """Number k becomes the k-th symbol that its row has not taken."""
    for symbol in np.sort(taken, axis=1).T:
        numbers = numbers + (numbers >= symbol[:, None])
    return numbers
