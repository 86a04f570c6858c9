"""What came of a run, as kept in its `result.json`, and the statistics over seeds."""

import json
import math
import statistics
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

from signal_task.config import Config
from signal_task.errors import UserError
from signal_task.registry import TASKS
from signal_task.runs.migrations import FORMAT_VERSION, scores_have_changed
from signal_task.shares import points
from signal_task.sweeps.jobs import Job, differing
from signal_task.system.files import strict_json, write_atomically
from signal_task.tasks import Task, make_task

RESULT = "result.json"
SIZES = ("data", "machine", "regex", "max_len", "vocab_size", "num_signals")
FIGURES = ("accuracy", "token_accuracy", "guessing")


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
    # By length: accuracy, token_accuracy and guessing. None if the model cannot read that length.
    lengths: dict[str, dict[str, float | None] | None] = field(default_factory=dict)
    guessing: float | None = None
    accuracy_with_working: float | None = None
    samples: int | None = None  # what the plan asked for
    parameters: int | None = None
    seconds: float | None = None  # of training
    format_version: int = FORMAT_VERSION

    def at_length(self, length: int, trained: int | None) -> dict[str, float | None]:
        """At the longest length of training, the main score stands in for the small sample."""
        if length == trained and self.status == "done":
            return {name: getattr(self, name) for name in FIGURES}
        return self.lengths.get(str(length)) or {}

    def unseen(self, lengths: Iterable[int], task: Task, figure: str) -> float | None:
        """The mean over those lengths that training never saw and that the model can read."""
        if self.status == "diverged":
            return 0.0
        shares = [self.at_length(n, None).get(figure) for n in lengths if n not in task.lengths]
        known = [share for share in shares if share is not None]
        return statistics.fmean(known) if known else None

    def answers(self, job: Job) -> bool:
        """Other lengths or samples have a finished run scored again, and not trained."""
        scored = all(str(length) in self.lengths for length in job.lengths)
        scored = scored and self.inputs is not None and self.samples == job.samples
        return self.settled and (scored or self.status != "done" or not job.tested)

    @property
    def validation_loss(self) -> float:
        """At the end of training. It is infinite for a run that did not get there."""
        loss = self.curve[-1][1] if self.curve and self.status == "done" else None
        return math.inf if loss is None else loss

    @property
    def still_improving(self) -> bool:
        """Whether it ended with mistakes, and its loss fell by a twentieth in the last quarter."""
        before = [loss for step, loss, _ in self.curve if step <= 0.75 * self.curve[-1][0]]
        unsolved = bool(before) and self.curve[-1][2] < 0.99
        return unsolved and self.validation_loss < 0.95 * before[-1]

    def is_outdated(self, job: Job) -> bool:
        if self.status != "done" or self.format_version == FORMAT_VERSION:
            return False
        return scores_have_changed(asdict(self), make_task(job.config))

    @property
    def settled(self) -> bool:
        """A diverged run would only diverge again. Any other failure is worth another try."""
        return self.status in ("done", "diverged")


PENDING = Outcome("pending")


def length_figure(task: Task) -> str:
    """Lengths are compared by whole answers, unless each position has an answer of its own."""
    return "token_accuracy" if task.per_position else "accuracy"


def main_length(task: Task) -> int | None:
    """The length of the main score. A task that lists its inputs is scored on all their lengths."""
    return None if task.source.has_list else task.source.scored_length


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


@dataclass(frozen=True)
class Group:
    """One point of the grid, with all of its seeds."""

    label: str
    runs: list[tuple[Job, Outcome]]

    @property
    def config(self) -> Config:
        """The config of the first seed."""
        return self.runs[0][0].config

    @cached_property
    def task(self) -> Task:
        return make_task(self.config)

    @property
    def ended(self) -> list[Outcome]:
        return [outcome for _, outcome in self.runs if outcome.status != "pending"]

    @property
    def accuracies(self) -> list[float]:
        """A run that diverged answers nothing, and counts as 0. One that failed is missing."""
        return [outcome.accuracy or 0.0 for outcome in self.ended if outcome.settled]

    @property
    def losses(self) -> list[float]:
        return [outcome.loss for outcome in self.ended if outcome.loss is not None]

    def at_length(self, length: int, figure: str = "accuracy") -> list[float]:
        """Gives the figure of each seed that has it. A run that diverged counts as 0."""
        found = [o.at_length(length, main_length(self.task)).get(figure) for o in self.ended]
        diverged = [0.0 for o in self.ended if o.status == "diverged" and figure != "guessing"]
        return [share for share in found if share is not None] + diverged

    def unseen(self, figure: str = "accuracy") -> list[float]:
        """For each seed that has it, the mean over the lengths that training never saw."""
        found = [outcome.unseen(job.lengths, self.task, figure) for job, outcome in self.runs]
        return [share for share in found if share is not None]

    @property
    def solved(self) -> int:
        return sum(outcome.errors == 0 for outcome in self.ended)

    @property
    def failed(self) -> int:
        return sum(outcome.status != "done" for outcome in self.ended)


def unseen_guessing(peers: Iterable[Group]) -> list[float]:
    """Guessing's score on one task's unseen lengths, from the first run that did not diverge."""
    return [share for group in peers for share in group.unseen("guessing") if share][:1]


def group_by_point(outcomes: dict[Job, Outcome]) -> list[Group]:
    groups: dict[str, Group] = {}
    for job, outcome in outcomes.items():
        groups.setdefault(job.label, Group(job.label, [])).runs.append((job, outcome))
    return list(groups.values())


def by_task(groups: list[Group]) -> dict[str, list[Group]]:
    """Gathers the groups whose scores can be compared, as they have one task and size. Each key
    names those."""
    found: dict[str, list[Group]] = {}
    for group in groups:
        peers = [x.config for x in groups if x.config.task == group.config.task]
        own = {*SIZES, *TASKS[group.config.task]._declared_options()} & {*differing(peers)}
        sizes = (f"{name}={value}" for name, value in group.config.flat().items() if name in own)
        found.setdefault(" ".join([group.config.task, *sizes]), []).append(group)
    return found


def percents(shares: list[float], digits: int = 1) -> str:
    """The mean and the sample standard deviation, in percent."""
    if not shares:
        return "-"
    spread = f" ± {100 * statistics.stdev(shares):.{digits}f}" if len(shares) > 1 else ""
    return points(statistics.fmean(shares), digits) + spread


def mean_and_spread(values: list[float], form: str) -> str:
    """The mean and the sample standard deviation."""
    if not values:
        return "-"
    spread = f" ± {statistics.stdev(values):{form}}" if len(values) > 1 else ""
    return f"{statistics.fmean(values):{form}}{spread}"
