"""What the skills share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.random import Generator

from signal_task.labels import IGNORED
from signal_task.tasks.contract import Task
from signal_task.tasks.text import Ids

# `compare` gives every row these sizes, on any task. So on a skill, `train` makes the same model.
SIZES = {
    "num_enc_layers": 2, "hidden": 32, "heads": 2, "norm": "pre", "conv": 3, "steps": 800,
    "batchsize": 32,
}  # fmt: skip
SHORTEST = 4  # length of training


class Skill(Task):
    skill: str  # what it tests, for the line under a scorecard
    recipe: Mapping[str, Any] = {}

    def default_settings(self) -> dict[str, Any]:
        return {**SIZES, "causal": True, "min_len": SHORTEST, "max_len": 32, **self.recipe}


class LateSkill(Skill):
    """Its first positions can be answered from a few nearby tokens. So only the last quarter of a
    row is examined."""

    per_position = True

    def exam(self, rng: Generator, size: int, length: int) -> tuple[Ids, Ids]:
        rows, labels = super().exam(rng, size, length)
        labels[:, : 3 * length // 4] = IGNORED
        return rows, labels


def distinct(rng: Generator, rows: int, count: int, below: int) -> Ids:
    """(rows, count): numbers that differ within each row, in random order."""
    return np.array([rng.choice(below, count, replace=False) for _ in range(rows)])
