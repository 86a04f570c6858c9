"""What `test.py` prints, as text and as JSON."""

import math
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from signal_task.labels import IGNORED
from signal_task.results.scores import Evaluation, Example, LengthResult, Limit, Stored
from signal_task.shares import percent
from signal_task.tasks import Task
from signal_task.tasks.text import answers_text
from signal_task.views.captions import answer_noun, example_notes, heading, limit_text
from signal_task.views.proofs import bag_text, every_input_text
from signal_task.views.terminal import table

SHOWN_POSITIONS, SHOWN_COUNTS, SHOWN_FAILURES = 16, 30, 5
SCORE_KEYS = (
    "inputs", "exhaustive", "scored_on", "errors", "accuracy", "interval", "loss", "beyond_classes",
    "token_accuracy", "accuracy_with_working", "guessing", "draws",
)  # fmt: skip
WRITTEN_KEYS = ("answer", "truth", "right", "working", "cut")


@dataclass(frozen=True)
class Report:
    checkpoint: Stored
    example: Example
    evaluation: Evaluation | str  # or why there is none
    limit: Limit
    lengths: list[LengthResult]

    def as_text(self) -> str:
        task, notes = self.checkpoint.task, example_notes(self.example, self.checkpoint.task)
        written = self.example.written
        if written and written.cut and task.answer_kind.open_ended:
            notes[-1] += "; --max_tokens sets that limit"
        parts = [
            heading(self.checkpoint),
            "\n".join([_example_text(self.example, task), *(f"Note: {note}" for note in notes)]),
        ]
        if isinstance(self.evaluation, str):
            parts.append(f"No score: {self.evaluation}")
        else:
            parts.append(_counts_text(self.evaluation, task))
            parts.append(f"{_totals_text(self.evaluation, task)}\n{limit_text(self.limit, task)}")
        return "\n\n".join([*parts, _lengths_text(self.lengths, task)] if self.lengths else parts)

    def as_json(self) -> dict[str, Any]:
        checkpoint, example, evaluation = self.checkpoint, self.example, self.evaluation
        norms, written = example.position_norms, example.written
        return {
            "checkpoint": str(checkpoint.path),
            "step": checkpoint.step,
            "config": checkpoint.config.in_use(),
            **_main_score_json(evaluation),
            "order_blind": asdict(self.limit),
            "example": {
                "input": example.input,
                "prediction": example.prediction,
                "truth": example.truth,
                "written": written and {key: getattr(written, key) for key in WRITTEN_KEYS},
                "attention": example.attention.tolist(),
                "main_steps": example.main_steps,
                "position_norms": None if norms is None else norms.tolist(),
                "notes": example_notes(example, checkpoint.task),
            },
            "lengths": [
                {"length": row.length, "uniform": None, "balanced": None, "note": row.note}
                | {name: _score_json(score) for name, score in row.scores.items()}
                | {"every_input": _every_json(row), "every_input_note": row.every_input_note}
                for row in self.lengths
            ],
            "unseen_lengths": unseen_mean(self.lengths, checkpoint.task),
        }


def unseen_mean(lengths: list[LengthResult], task: Task) -> dict[str, Any] | None:
    """Each length that training never saw counts once, with its score on uniform inputs."""
    rows = [row for row in lengths if (row.scores or row.broke) and row.length not in task.lengths]
    if not rows:
        return None

    def mean(figure: str) -> float:
        return fmean(0 if row.broke else getattr(row.scores["uniform"], figure) for row in rows)

    has_tokens = "token_accuracy" in task.answer_kind.figures
    return {
        "lengths": [row.length for row in rows],
        "accuracy": mean("accuracy"),
        "token_accuracy": mean("token_accuracy") if has_tokens else None,
    }


def _score_json(evaluation: Evaluation) -> dict[str, Any]:
    held_out = evaluation.held_out and asdict(evaluation.held_out)
    return {key: getattr(evaluation, key) for key in SCORE_KEYS} | {"held_out": held_out}


def _main_score_json(evaluation: Evaluation | str) -> dict[str, Any]:
    if isinstance(evaluation, str):
        return dict.fromkeys([*SCORE_KEYS, "held_out", "per_count", "failures"]) | {
            "note": evaluation
        }
    failures = [asdict(failure) for failure in evaluation.failures[:SHOWN_FAILURES]]
    return _score_json(evaluation) | {"per_count": evaluation.per_count, "failures": failures}


def _every_json(row: LengthResult) -> dict[str, Any] | None:
    if not row.every_input:
        return None
    return {key: value for key, value in asdict(row.every_input).items() if key != "triangle"}


def shortened(letters: str) -> str:
    return letters if len(letters) <= 70 else f"{letters[:50]}... ({len(letters):,} characters)"


def _example_text(example: Example, task: Task) -> str:
    letters, several = example.symbols[:SHOWN_POSITIONS], len(example.truth) > 1
    names = [f" ({name})" if several else "" for name in example.output_names]
    kind = "gate" if example.gated else "attention"
    numbers = {kind + name: row for name, row in zip(names, example.attention, strict=True)}
    if example.position_norms is not None:
        numbers["positional norm"] = example.position_norms
    rows = [
        ["input", *(f"[{x}]" if i < example.signals else x for i, x in enumerate(letters))],
        *([name, *(f"{x:.2f}" for x in row[:SHOWN_POSITIONS])] for name, row in numbers.items()),
    ]
    said = [
        y if y == IGNORED else x for x, y in zip(example.prediction, example.truth, strict=True)
    ]
    answered = task.answer_kind.answered
    lines = [
        f"Input:       {shortened(example.input)}",
        f"Prediction:  {answers_text(answered(said), example.class_names)}",
        f"Truth:       {answers_text(answered(example.truth), example.class_names)}",
        table(["position", *map(str, range(len(letters)))], rows),
    ]
    if written := example.written:
        mark = (
            "" if written.right or written.answer != written.truth else "  (but its tokens differ)"
        )
        truth = "not known" if written.truth is None else written.truth
        lines = [lines[0], f"Answer:      {written.answer}{mark}", f"Truth:       {truth}"]
        if written.working:
            lines.append("Working:     " + written.working.replace("\n", "\n" + 13 * " "))
        return "\n".join(lines)
    if len(letters) < len(example.symbols):
        lines.append(f"  (the first {SHOWN_POSITIONS} positions; --json has them all)")
    for name, positions, row in zip(names, example.main_steps, example.attention, strict=True):
        noun = "positions" if len(positions) > 1 else "position"
        where = f"{noun} {answers_text(sorted(positions), most=12)}"
        if example.gated:
            lines.append(
                f"The gates{name} are open at {where}" if positions else f"No gate{name} is open"
            )
        elif positions:
            share = percent(row[positions].sum(), 0)
            lines.append(f"The decoder{name} gives {share} of its attention to {where}")
        else:
            lines.append(f"The decoder{name} gives no position twice an even share of attention")
    return "\n".join(lines)


def _counts_text(evaluation: Evaluation, task: Task) -> str:
    names, noun = task.class_names, answer_noun(task)
    rows = [
        [
            answers_text([int(c["count"])], names),
            f"{c['inputs']:,}",
            f"{c['errors']:,}",
            percent(c["accuracy"]),
        ]
        for c in evaluation.per_count
    ]
    lines = [
        table(
            [noun if task.answer_kind.counts else "truth", "answers", "wrong", "accuracy"],
            rows[:SHOWN_COUNTS],
        )
    ]
    if len(rows) > SHOWN_COUNTS:
        lines.append(f"  (and {len(rows) - SHOWN_COUNTS} more; --json has them all)")
    if evaluation.failures:
        lines.append("Some failures:")
    for failure in evaluation.failures[:SHOWN_FAILURES]:
        compared = task.answer_kind.compared(failure.prediction, failure.truth)
        lines.append(f"  {shortened(failure.input)}  {compared}")
    return "\n".join(lines)


def _totals_text(evaluation: Evaluation, task: Task) -> str:
    accuracy = f"accuracy {percent(evaluation.accuracy)}"
    scope, count = "Every input", task.source.count(task.max_len)
    if interval := evaluation.interval:
        scope = "Different inputs from the task's own sampler"
        scope = f"On the {evaluation.scored_on}" if task.answer_kind.open_ended else scope
        scope = f"A random sample, as {_many(count)} inputs are too many" if count else scope
        accuracy += f" (95% confidence interval {percent(interval[0])} to {percent(interval[1])})"
    loss = "undefined" if evaluation.loss is None else f"{evaluation.loss:.4f}"
    lines = [
        f"{scope}: {evaluation.errors:,} wrong of {evaluation.inputs:,}, loss {loss}, {accuracy}"
    ]
    if (whole := evaluation.accuracy_with_working) is not None:
        lines.append("That is the accuracy of the final answers, as generated")
        lines.append(f"With all the working right too: accuracy {percent(whole)}")
    if evaluation.token_accuracy is not None:
        lines.append(f"Per token: accuracy {percent(evaluation.token_accuracy)}")
    if evaluation.draws:
        lines.append(f"The inputs were shared among {evaluation.draws:,} draws of random positions")
    if (held := evaluation.held_out) and not task.source.has_list:
        share = "" if held.accuracy is None else f", accuracy {percent(held.accuracy)}"
        lines.append(f"Held out of training: {held.errors:,} wrong of {held.inputs:,}{share}")
    lines.append(f"Guessing the commonest answer gets {percent(evaluation.guessing)} of answers")
    return "\n".join(lines)


def _many(count: int) -> str:
    return f"{count:,}" if count < 10**12 else f"about 10^{math.log10(count):.0f}"


def _lengths_text(lengths: list[LengthResult], task: Task) -> str:
    def cell(score: Evaluation) -> str:
        tokens = (
            "" if score.token_accuracy is None else f"; {percent(score.token_accuracy)} of tokens"
        )
        if score.accuracy_with_working is not None:
            tokens = f"; {percent(score.accuracy_with_working)} with working{tokens}"
        return f"{percent(score.accuracy)} ({score.errors:,} wrong of {score.inputs:,}{tokens})"

    names = sample_names(task)
    rows = [
        [row.length, *(map(cell, row.scores.values()) if row.scores else ["-"] * len(names))]
        for row in lengths
    ]
    notes = [f"At length {row.length}: {row.note}" for row in lengths if row.note]
    title = f"Accuracy by length, on {task.source.name.partition(',')[0]}:"
    lines = [title, table(["length", *names], rows), *notes]
    if mean := unseen_mean(lengths, task):
        lines.append(
            f"Mean over the {len(mean['lengths']):,} scored lengths that training never saw, on "
            f"{names[0]} inputs: {percent(mean['accuracy'])}"
        )
        if mean["token_accuracy"] is not None:
            lines[-1] += f"; {percent(mean['token_accuracy'])} of tokens"
    left_out: dict[str, list[str]] = {}
    for row in lengths:
        if every := row.every_input:
            lines.append(f"Every input of length {row.length:,}: {every_input_text(every)}")
            lines += [f"  {bag_text(bag)}" for bag in every.examples[:3]]
        elif row.scores and row.every_input_note and task.answer_kind.queries:
            left_out.setdefault(row.every_input_note, []).append(str(row.length))
    for why, at in left_out.items():
        which = f"length {', '.join(at)}" if len(at) < 8 else f"{len(at):,} of these lengths"
        lines.append(f"Only samples at {which}, as {why}")
    return "\n".join(lines)


def sample_names(task: Task) -> list[str]:
    if task.source.has_list:
        return ["listed"]
    balanced = "count-balanced" if task.answer_kind.counts else "balanced"
    usual = "uniform" if task.source.count(1) else "sampled"
    return [usual, balanced] if task.source.balances else [usual]
