"""What the six skills share."""

from collections.abc import Mapping
from typing import Any

from signal_task.tasks.contract import Task

# `compare` gives every row these sizes, on any task.
SIZES = {
    "num_enc_layers": 2, "hidden": 32, "heads": 2, "norm": "pre", "conv": 3, "causal": True,
    "steps": 800, "batchsize": 32,
}  # fmt: skip


class Skill(Task):
    recipe: Mapping[str, Any] = {}

    def default_settings(self) -> dict[str, Any]:
        return {**SIZES, "pos_enc": "rotary", "min_len": 4, "max_len": 32, **self.recipe}
