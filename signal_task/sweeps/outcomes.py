"""What came of a run, as kept in its `result.json`."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path

from signal_task.config import Config
from signal_task.errors import UserError
from signal_task.runs.migrations import FORMAT_VERSION, scores_have_changed
from signal_task.shares import still_falling
from signal_task.system.files import strict_json, write_atomically
from signal_task.tasks import make_task

RESULT = "result.json"
FIGURES = ("accuracy", "token_accuracy", "guessing")
ByLength = dict[str, dict[str, float | None] | None]  # None if that length cannot be scored


@dataclass(frozen=True)
class Outcome:
    status: str  # done, diverged, failed or pending
    error: str | None = None
    inputs: int | None = None
    exhaustive: bool | None = None
    errors: int | None = None
    accuracy: float | None = None
    loss: float | None = None
    curve: list[list[float]] = field(default_factory=list)  # validation: [step, loss, accuracy]
    token_accuracy: float | None = None
    held_out_accuracy: float | None = None
    lengths: ByLength = field(default_factory=dict)  # of the usual test: the FIGURES
    guessing: float | None = None
    accuracy_with_working: float | None = None
    samples: int | None = None  # what the plan asked for
    parameters: int | None = None
    seconds: float | None = None  # of training
    exams: ByLength = field(default_factory=dict)  # of `compare`: accuracy and guessing
    format_version: int = FORMAT_VERSION

    @property
    def validation_loss(self) -> float:
        """At the end of training. It is infinite for a run that did not get there."""
        loss = self.curve[-1][1] if self.curve and self.status == "done" else None
        return math.inf if loss is None else loss

    @property
    def still_improving(self) -> bool:
        """Whether it ended with mistakes, and its loss was still falling."""
        if self.status != "done" or not self.curve or self.curve[-1][2] >= 0.99:
            return False
        return still_falling({int(step): loss for step, loss, _ in self.curve}) is not None

    def is_outdated(self, config: Config) -> bool:
        if self.status != "done" or self.inputs is None or self.format_version == FORMAT_VERSION:
            return False
        return scores_have_changed(asdict(self), make_task(config))

    @property
    def settled(self) -> bool:
        """A diverged run would only diverge again. Any other failure is worth another try."""
        return self.status in ("done", "diverged")


PENDING = Outcome("pending")


def write_outcome(folder: Path, outcome: Outcome) -> None:
    write_atomically(folder / RESULT, strict_json(asdict(outcome)))


def read_outcome(folder: Path) -> Outcome:
    """A missing or damaged result is pending: the checkpoint will give it again."""
    try:
        content = json.loads((folder / RESULT).read_bytes())
        if content["format_version"] <= FORMAT_VERSION:
            return Outcome(**content)
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return PENDING
    raise UserError(f"{folder / RESULT} is in a newer format; upgrade signal-task")
