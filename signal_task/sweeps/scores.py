"""The one tidy table of a sweep's scores. Every other table and chart is a view of it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, stdev

from signal_task.config import Config
from signal_task.registry import TASKS
from signal_task.shares import points
from signal_task.sweeps.jobs import Job, differing
from signal_task.sweeps.outcomes import FIGURES, Outcome
from signal_task.tasks import Task, make_task

SIZES = ("data", "machine", "regex", "max_len", "vocab_size", "num_signals")
OF_THE_MAIN_TEST = (*FIGURES, "loss", "accuracy_with_working", "held_out_accuracy")


@dataclass(frozen=True)
class Score:
    """One line of the table: one run, at one length."""

    row: str
    task: str
    length: int | None  # None stands for the main test
    seed: int
    lr: float
    figures: Mapping[str, float | None]  # such as accuracy; in a comparison, also the score


def scores_of(job: Job, outcome: Outcome, task: Task) -> Iterator[Score]:
    """A run that diverged answers nothing, and counts as 0. One that failed has no lines."""
    row, title = job.name or job.label, job.exam.title if job.exam else job.config.task
    by_length = _examined(job.exam.lengths, outcome) if job.exam else _tested(job, outcome, task)
    for length, figures in by_length.items() if outcome.settled else ():
        if figures:
            yield Score(row, title, length, job.config.seed, job.config.lr, figures)


Figures = dict[int | None, Mapping[str, float | None] | None]


def _tested(job: Job, outcome: Outcome, task: Task) -> Figures:
    """At the longest length of training, the main score stands in for the small sample. A task
    that lists its inputs has no such length, as its main score is of all of them."""
    main = {name: getattr(outcome, name) for name in OF_THE_MAIN_TEST}
    found: Figures = {n: outcome.lengths.get(str(n)) for n in job.lengths} | {None: main}
    if not task.source.has_list:
        found[task.source.scored_length] = main
    if outcome.status == "diverged":
        held_out = ["held_out_accuracy"] if task.source.holdout else []
        return dict.fromkeys(found, dict.fromkeys([*task.answer_kind.figures, *held_out], 0.0))
    return found


def _examined(lengths: Sequence[int], outcome: Outcome) -> Figures:
    """A score runs from 0, for guessing or worse, to 1 for all right."""
    if outcome.status == "diverged":
        return {length: {"score": 0.0, "accuracy": 0.0} for length in lengths}
    found: Figures = {}
    for length in lengths:
        exam = outcome.exams.get(str(length)) or {}
        if (guessing := exam.get("guessing")) is not None and guessing < 1:
            score = max(0.0, ((exam["accuracy"] or 0) - guessing) / (1 - guessing))
            found[length] = {"score": score} | exam
    return found


@dataclass(frozen=True)
class Group:
    """One point of the grid, with all of its seeds, and its part of the table."""

    label: str
    runs: list[tuple[Job, Outcome]]

    @property
    def job(self) -> Job:
        """That of the first seed. The others differ from it in what is tuned, at most."""
        return self.runs[0][0]

    @property
    def config(self) -> Config:
        return self.job.config

    @cached_property
    def task(self) -> Task:
        return make_task(self.config)

    @cached_property
    def scores(self) -> list[Score]:
        return [score for run in self.runs for score in scores_of(*run, self.task)]

    def by_seed(self, figure: str, length: int | None = None) -> dict[int, float]:
        """The figure of each seed that has it."""
        found = {x.seed: x.figures.get(figure) for x in self.scores if x.length == length}
        return {seed: value for seed, value in found.items() if value is not None}

    def of(self, figure: str, length: int | None = None) -> list[float]:
        return list(self.by_seed(figure, length).values())

    def mean_over(self, lengths: Sequence[int], figure: str) -> dict[int, float]:
        """For each seed that has all of them. A mean of fewer would be of an easier test."""
        tables = [self.by_seed(figure, length) for length in lengths]
        seeds = (seed for table in tables[:1] for seed in table if all(seed in x for x in tables))
        return {seed: fmean(table[seed] for table in tables) for seed in seeds}

    def lacking(self, values: Sequence[float]) -> str:
        """What follows a figure that some of the seeds are missing from."""
        seeds = len(self.runs)
        return f" ({len(values)} of {seeds})" if 0 < len(values) < seeds else ""

    @property
    def accuracies(self) -> list[float]:
        return self.of("accuracy")

    @property
    def losses(self) -> list[float]:
        return self.of("loss")

    @property
    def ended(self) -> list[Outcome]:
        return [outcome for _, outcome in self.runs if outcome.status != "pending"]

    @property
    def solved(self) -> int:
        return sum(outcome.errors == 0 for outcome in self.ended)

    @property
    def failed(self) -> int:
        return sum(outcome.status != "done" for outcome in self.ended)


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


def guessing_at(peers: Iterable[Group], length: int) -> list[float]:
    """One figure for all the rows of a task, or none if no run was scored at that length."""
    shares = [share for group in peers for share in group.of("guessing", length)]
    return [fmean(shares)] if shares else []


def unseen_lengths(peers: Sequence[Group]) -> list[int]:
    """The scored lengths at which none of these rows was trained."""
    lengths = (n for n in peers[0].job.lengths if guessing_at(peers, n))
    return [n for n in lengths if not any(n in group.task.lengths for group in peers)]


def unseen_guessing(peers: Sequence[Group]) -> list[float]:
    shares = [share for n in unseen_lengths(peers) for share in guessing_at(peers, n)]
    return [fmean(shares)] if shares else []


def length_figure(task: Task) -> str:
    """Lengths are compared by whole answers, unless each position has an answer of its own."""
    return "token_accuracy" if task.per_position else "accuracy"


def percents(shares: Sequence[float], digits: int = 1) -> str:
    mean = points(fmean(shares), digits) if shares else None
    return mean_and_spread([100 * share for share in shares], f".{digits}f", mean)


def mean_and_spread(values: Sequence[float], form: str, mean: str | None = None) -> str:
    """The mean, which may be written already, and the sample standard deviation."""
    if not values:
        return "-"
    spread = f" ± {stdev(values):{form}}" if len(values) > 1 else ""
    return (mean or f"{fmean(values):{form}}") + spread
