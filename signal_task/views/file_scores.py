"""What `test.py --data` prints, as text and as JSON."""

from dataclasses import asdict
from typing import Any

from signal_task.results.predictions import FileScore
from signal_task.shares import percent
from signal_task.views.scores import SHOWN_FAILURES, shortened
from signal_task.views.terminal import table

SHOWN_DISAGREEMENTS = 20
FIGURES = (
    "inputs",
    "errors",
    "accuracy",
    "accuracy_with_working",
    "token_accuracy",
    "trained_on",
    "cut",
)


def as_text(score: FileScore) -> str:
    rows = [[length, *_cells(part)] for length, part in score.by_length.items()]
    header = ["length", "lines", "wrong", "exact match", "tokens right", "trained on"]
    lines = [table(header, [*rows, ["all", *_cells(score)]])]
    if score.trained_on is None:
        lines.append("The training file is missing or has changed, so the overlap is not known.")
    else:
        lines.append(f"{score.trained_on:,} of the {score.inputs:,} prompts were trained on.")
    if score.accuracy_with_working is not None:
        lines.append(f"With all the working right too: {percent(score.accuracy_with_working)}")
    if score.cut:
        lines.append(
            f"{score.cut:,} answers had not ended at the limit of tokens, and were cut there. "
            "They end in …, and count as wrong."
        )
    if score.foreign_answers:
        lines.append(
            f"The task's own table or rule, with no model, differs from the file on "
            f"{score.foreign_answers:,} of the lines:"
        )
    for line in score.disagreements[:SHOWN_DISAGREEMENTS]:
        prompt, own, answer = map(shortened, [line.prompt, line.rule_gives or "", line.answer])
        lines.append(f"  line {line.line}: {prompt!r} gives {own!r}, and the file has {answer!r}")
    if score.foreign_answers > SHOWN_DISAGREEMENTS:
        lines.append("  (and more; --predictions writes them all)")
    failures = [x for x in score.predictions if not x.right and x.prediction != x.rule_gives]
    if failures:
        lines.append("Some failures of the model:")
    for line in failures[:SHOWN_FAILURES]:
        prompt, said, answer = map(shortened, [line.prompt, line.prediction, line.answer])
        lines.append(f"  line {line.line}: {prompt!r} gives {said!r}, and the file has {answer!r}")
    return "\n".join(lines)


def as_json(score: FileScore) -> dict[str, Any]:
    wrong = [line for line in score.predictions if not line.right][:SHOWN_FAILURES]
    return _figures(score) | {
        "foreign_answers": score.foreign_answers,
        "disagreements": [asdict(line) for line in score.disagreements[:SHOWN_DISAGREEMENTS]],
        "lengths": [{"length": n} | _figures(part) for n, part in score.by_length.items()],
        "failures": [asdict(line) for line in wrong],
    }


def _figures(score: FileScore) -> dict[str, Any]:
    return {name: getattr(score, name) for name in FIGURES}


def _cells(score: FileScore) -> list[str]:
    tokens = "-" if score.token_accuracy is None else percent(score.token_accuracy)
    seen = "?" if score.trained_on is None else f"{score.trained_on:,}"
    return [f"{score.inputs:,}", f"{score.errors:,}", percent(score.accuracy), tokens, seen]
