"""What `test.py` prints, as text and as JSON."""

from __future__ import annotations

import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from signal_task.views.terminal import table

if TYPE_CHECKING:
    from signal_task.analysis.bounds import Limit
    from signal_task.analysis.evaluate import Evaluation
    from signal_task.analysis.example import Example
    from signal_task.analysis.lengths import LengthResult
    from signal_task.checkpoints import Checkpoint
    from signal_task.config import Config
    from signal_task.tasks import Task

SHOWN_STEPS, SHOWN_COUNTS, SHOWN_FAILURES = 16, 30, 5


def percent(share: float) -> str:
    """Rounded down near the top, so that 100% means no error at all."""
    return f"{math.floor(share * 1e4) / 1e4 if share > 0.9999 else share:.2%}"


def describe(config: Config) -> str:
    attention = f"{config.heads}-head attention" if config.heads else "plain attention"
    extras = {
        "causal": config.causal,
        "log-length scores": config.log_length,
        "sum readout": config.readout == "sum",
    }
    return ", ".join([
        f"{config.task} task",
        f"{'no' if config.pos_enc == 'none' else config.pos_enc} positions",
        f"{config.num_enc_layers} layer{'s' * (config.num_enc_layers != 1)}",
        attention,
        *(name for name, on in extras.items() if on),
    ])  # fmt: skip


def heading(checkpoint: Checkpoint) -> str:
    config = checkpoint.config
    return f"{checkpoint.path}\n{describe(config)}; step {checkpoint.step} of {config.steps}"


def limit_text(limit: Limit, task: Task) -> str:
    if not task.order_matters:
        return "Order-blind limit: none, as order does not matter in this task"
    if limit.loss is None:
        return f"Order-blind limit: left out, as {limit.reason}"
    force = (
        "binding: this model cannot see order"
        if limit.binding
        else "not binding: this model sees order"
    )
    return f"Order-blind limit: loss {limit.loss:.4f}, accuracy {limit.accuracy:.2%} ({force})"


def example_notes(example: Example, config: Config) -> list[str]:
    """What a reader must know before trusting the answer to this input."""
    notes, steps, highest = [], len(example.input), example.probabilities.shape[1] - 1
    shortest, longest = example.signals + config.shortest, example.signals + config.max_len
    if not shortest <= steps <= longest:
        trained = f"{shortest} to {longest}" if shortest < longest else longest
        notes.append(f"this input has {steps} letters, and the model was trained on {trained}")
    if max(example.truth) > highest:
        notes.append(
            f"the true count, {max(example.truth)}, is beyond the classifier's highest class, "
            f"{highest}: the model cannot give it"
        )
    return notes


def as_text(
    checkpoint: Checkpoint,
    example: Example,
    notes: list[str],
    evaluation: Evaluation,
    limit: Limit,
    lengths: list[LengthResult],
) -> str:
    parts = [
        heading(checkpoint),
        "\n".join([_example_text(example), *(f"Note: {note}" for note in notes)]),
        _counts_text(evaluation),
        f"{_totals_text(evaluation, checkpoint.task)}\n{limit_text(limit, checkpoint.task)}",
    ]
    return "\n\n".join([*parts, _lengths_text(lengths)] if lengths else parts)


def as_json(
    checkpoint: Checkpoint,
    example: Example,
    notes: list[str],
    evaluation: Evaluation,
    limit: Limit,
    lengths: list[LengthResult],
) -> dict[str, Any]:
    norms = example.position_norms
    return {
        "checkpoint": str(checkpoint.path),
        "step": checkpoint.step,
        "config": asdict(checkpoint.config),
        **score_json(evaluation),
        "per_count": evaluation.per_count,
        "failures": [asdict(failure) for failure in evaluation.failures[:SHOWN_FAILURES]],
        "order_blind": asdict(limit),
        "example": {
            "input": example.input,
            "prediction": example.prediction,
            "truth": example.truth,
            "attention": example.attention.tolist(),
            "main_steps": example.main_steps,
            "position_norms": None if norms is None else norms.tolist(),
            "notes": notes,
        },
        "lengths": [
            {"length": row.length, "uniform": None, "balanced": None, "note": row.note}
            | {name: score_json(score) for name, score in row.scores.items()}
            for row in lengths
        ],
    }


def score_json(evaluation: Evaluation) -> dict[str, Any]:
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
