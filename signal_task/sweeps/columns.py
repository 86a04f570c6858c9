"""A column of a comparison owns the task, its options, the mask and the training. So every row
sits the same exam."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from signal_task.config import Config
from signal_task.config.resolve import resolve
from signal_task.config.settings import AIDS, SOFTMAX
from signal_task.config.values import LONGEST_SCORED, number, scored_lengths
from signal_task.sweeps.plan import Exam, Point, checked_point
from signal_task.sweeps.rows import Row, as_layer, flattened, with_values
from signal_task.tasks import make_task
from signal_task.tasks.skills.base import SHORTEST, SIZES, Skill

TRAINED = "1×"
PLAIN = {"pos_enc": "none", "mixer": SOFTMAX, "heatmaps": 0, **dict.fromkeys(AIDS, 0.0)}


@dataclass(frozen=True)
class Column:
    exam: Exam
    sizes: Mapping[str, Any]  # where a row gives no others
    fixed: Mapping[str, Any]  # whatever a row, or any part of it, would bring

    def point(self, row: Row, **more: Any) -> Point:
        listed = row.values.get("mixer", "").count(",") + 1
        sizes = {**self.sizes, "num_enc_layers": max(listed, self.sizes["num_enc_layers"])}
        layers = [
            as_layer("compare", sizes),
            as_layer(row.name, {**row.values, **row.varied, **more}),
            as_layer("compare", self.fixed),
        ]
        return checked_point(layers, row.label, self.exam)


def column_for(
    name: str, varied: Mapping[str, Any], shared: Mapping[str, Any], lengths: Sequence[str]
) -> Column:
    """A skill brings its own sizes, and any other task gets those of the six. The rest is the
    task's recipe for the plain model."""
    given = {"task": name, **shared, **varied}
    task = make_task(_resolved(given))
    recipe = flattened(task.default_settings())
    sizes = {k: recipe[k] if isinstance(task, Skill) else v for k, v in SIZES.items()} | PLAIN
    if len(task.lengths) == 1 and "min_len" not in recipe:  # One length teaches no rule for others.
        sizes["min_len"] = max(task.answer_kind.shortest, min(SHORTEST, task.max_len // 2))
    causal = bool(given.get("causal", recipe.get("causal", True)))
    given |= {"causal": causal}
    plain = _resolved(sizes | given)
    fixed = flattened(plain.in_use("task", "recipe")) | {"val_every": max(1, plain.steps // 4)}
    # Where rows may look ahead, one that reads from left to right still does so.
    fixed |= {k: v for k, v in given.items() if k != "causal" or causal}
    read = {k: v for k, v in varied.items() if k in plain.origins}
    trained = make_task(plain).max_len
    exam = Exam(with_values(name, read), tuple(_length(x, trained) for x in lengths), causal)
    return Column(exam, sizes, fixed)


def _resolved(values: Mapping[str, Any]) -> Config:
    return resolve(replace(as_layer("compare", values), optional=True), reread=True)


def read_lengths(typed: Iterable[Any] | str | int) -> list[str]:
    """Each is a length, a range of them, or a multiple of the longest in training, such as 4x."""
    text = " ".join(map(str, [typed] if isinstance(typed, str | int) else typed))
    multiple = r"(?<![^\s,])(\d+)[xX×](?![^\s,])"
    times = {number("a multiple", x, int, 1, 1000) for x in re.findall(multiple, text)}
    rest = re.sub(multiple, "", text)
    lengths = scored_lengths([rest]) if rest.strip(", ") or not times else []
    return [TRAINED, *(f"{x}×" for x in sorted(times - {1})), *map(str, lengths)]


def _length(label: str, trained: int) -> int:
    length = trained * int(label[:-1]) if label.endswith("×") else int(label)
    return (
        length if label == TRAINED else int(number("a length", str(length), int, 1, LONGEST_SCORED))
    )
