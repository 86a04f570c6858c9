"""What `test.py` prints, as text and as JSON."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from signal_task.views.captions import example_notes, heading, limit_text
from signal_task.views.terminal import table

if TYPE_CHECKING:
    from signal_task.analysis.bounds import Limit
    from signal_task.analysis.evaluate import Evaluation
    from signal_task.analysis.example import Example
    from signal_task.analysis.lengths import LengthResult
    from signal_task.checkpoints import Checkpoint
    from signal_task.tasks import Task

SHOWN_STEPS, SHOWN_COUNTS, SHOWN_FAILURES = 16, 30, 5


def percent(share: float) -> str:
    """Rounded down near the top, so that 100% means no error at all."""
    return f"{math.floor(share * 1e4) / 1e4 if share > 0.9999 else share:.2%}"


@dataclass(frozen=True)
class Report:
    checkpoint: Checkpoint
    example: Example
    evaluation: Evaluation
    limit: Limit
    lengths: list[LengthResult]

    def as_text(self) -> str:
        task, notes = self.checkpoint.task, example_notes(self.example, self.checkpoint.config)
        parts = [
            heading(self.checkpoint),
            "\n".join([_example_text(self.example), *(f"Note: {note}" for note in notes)]),
            _counts_text(self.evaluation),
            f"{_totals_text(self.evaluation, task)}\n{limit_text(self.limit, task)}",
        ]
        return "\n\n".join([*parts, _lengths_text(self.lengths)] if self.lengths else parts)

    def as_json(self) -> dict[str, Any]:
        checkpoint, example, evaluation = self.checkpoint, self.example, self.evaluation
        norms = example.position_norms
        return {
            "checkpoint": str(checkpoint.path),
            "step": checkpoint.step,
            "config": asdict(checkpoint.config),
            **_score_json(evaluation),
            "per_count": evaluation.per_count,
            "failures": [asdict(failure) for failure in evaluation.failures[:SHOWN_FAILURES]],
            "order_blind": asdict(self.limit),
            "example": {
                "input": example.input,
                "prediction": example.prediction,
                "truth": example.truth,
                "attention": example.attention.tolist(),
                "main_steps": example.main_steps,
                "position_norms": None if norms is None else norms.tolist(),
                "notes": example_notes(example, checkpoint.config),
            },
            "lengths": [
                {"length": row.length, "uniform": None, "balanced": None, "note": row.note}
                | {name: _score_json(score) for name, score in row.scores.items()}
                for row in self.lengths
            ],
        }


def _score_json(evaluation: Evaluation) -> dict[str, Any]:
    keys = ("inputs", "exhaustive", "errors", "accuracy", "interval", "loss", "beyond_classes")
    return {key: getattr(evaluation, key) for key in keys}


def _numbers(values: list[int], most: int = 64) -> str:
    return ", ".join(map(str, values[:most])) + (", ..." if len(values) > most else "")


def _shortened(letters: str) -> str:
    return letters if len(letters) <= 70 else f"{letters[:50]}... ({len(letters):,} letters)"


def _example_text(example: Example) -> str:
    letters, several = example.input[:SHOWN_STEPS], len(example.truth) > 1
    names = [f" ({name})" if several else "" for name in example.output_names]
    numbers = {f"attention{name}": row for name, row in zip(names, example.attention, strict=True)}
    if example.position_norms is not None:
        numbers["positional norm"] = example.position_norms
    rows = [
        ["letter", *(f"[{x}]" if i < example.signals else x for i, x in enumerate(letters))],
        *([name, *(f"{x:.2f}" for x in row[:SHOWN_STEPS])] for name, row in numbers.items()),
    ]
    lines = [
        f"Input:       {_shortened(example.input)}",
        f"Prediction:  {_numbers(example.prediction)}",
        f"Truth:       {_numbers(example.truth)}",
        table(["step", *map(str, range(len(letters)))], rows),
    ]
    if len(letters) < len(example.input):
        lines.append(f"  (the first {SHOWN_STEPS} steps; --json has them all)")
    for name, steps in zip(names, example.main_steps, strict=True):
        where = (
            f"mainly to step{'s' * (len(steps) > 1)} {_numbers(steps, 12)}" if steps else "evenly"
        )
        lines.append(f"The decoder{name} attends {where}")
    return "\n".join(lines)


def _counts_text(evaluation: Evaluation) -> str:
    counts = evaluation.per_count
    rows = [
        [c["count"], f"{c['inputs']:,}", f"{c['errors']:,}", percent(c["accuracy"])] for c in counts
    ]
    lines = [table(["count", "answers", "wrong", "accuracy"], rows[:SHOWN_COUNTS])]
    if len(rows) > SHOWN_COUNTS:
        lines.append(f"  (and {len(rows) - SHOWN_COUNTS} more counts; --json has them all)")
    if evaluation.failures:
        lines.append("Some failures:")
    for failure in evaluation.failures[:SHOWN_FAILURES]:
        answers = f"predicted {_numbers(failure.prediction)}; truth {_numbers(failure.truth)}"
        lines.append(f"  {_shortened(failure.input)}  {answers}")
    return "\n".join(lines)


def _totals_text(evaluation: Evaluation, task: Task) -> str:
    accuracy = f"accuracy {percent(evaluation.accuracy)}"
    scope = "Every input"
    if interval := evaluation.interval:
        scope = f"A random sample, as {len(task.symbols)}^{task.steps} inputs are too many"
        accuracy += f" (95% confidence interval {percent(interval[0])} to {percent(interval[1])})"
    loss = "undefined" if evaluation.loss is None else f"{evaluation.loss:.4f}"
    return f"{scope}: {evaluation.errors:,} wrong of {evaluation.inputs:,}, loss {loss}, {accuracy}"


def _lengths_text(lengths: list[LengthResult]) -> str:
    def cell(score: Evaluation) -> str:
        return f"{percent(score.accuracy)} ({score.errors:,} wrong of {score.inputs:,})"

    rows = [
        [row.length, *(map(cell, row.scores.values()) if row.scores else "--")] for row in lengths
    ]
    notes = [f"At length {row.length}: {row.note}" for row in lengths if row.note]
    title = "Accuracy by length, on random samples:"
    return "\n".join([title, table(["length", "uniform", "count-balanced"], rows), *notes])
