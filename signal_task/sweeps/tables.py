"""A sweep's results as rows of plain values."""

from collections.abc import Iterable
from typing import Any

from signal_task.config.settings import SETTINGS
from signal_task.sweeps.jobs import Job
from signal_task.sweeps.outcomes import FIGURES, Outcome
from signal_task.sweeps.scores import Group, unseen_lengths

Row = dict[str, Any]
# With the seconds, one sweep would not give the same table twice.
NO_COLUMNS = ("curve", "lengths", "exams", "seconds", "format_version", "savepath", "options")


def result_rows(groups: list[Group]) -> list[Row]:
    """Gives one row for each run."""
    rows, names = [], dict.fromkeys([*SETTINGS, *(x for g in groups for x in g.config.flat())])
    for group in groups:
        unseen = {x: group.mean_over(unseen_lengths([group]), x) for x in FIGURES[:2]}
        for job, outcome in group.runs:
            row = {"run": f"runs/{job.folder.name}"} | vars(outcome) | _settings(job, names)
            row |= {f"{name}_at_{length}": value for length, name, value in _by_length(group, job)}
            if job.lengths:
                row |= {f"{x}_unseen": means.get(job.config.seed) for x, means in unseen.items()}
            rows.append({k: v for k, v in row.items() if k not in NO_COLUMNS})
    return rows


def curve_rows(outcomes: dict[Job, Outcome]) -> list[Row]:
    """Gives one row for each validation and metric."""
    return [
        _named(job) | {"step": step, "metric": name, "value": value}
        for job, outcome in outcomes.items()
        for step, *values in outcome.curve
        for name, value in zip(["loss", "accuracy"], values, strict=True)
    ]


def length_rows(groups: list[Group]) -> list[Row]:
    return [
        _named(job) | {"length": length, "metric": name, "value": value}
        for group in groups
        for job, _ in group.runs
        for length, name, value in _by_length(group, job)
        if value is not None
    ]


def _named(job: Job) -> Row:
    return {"run": f"runs/{job.folder.name}"} | _settings(job, [*job.varied, "seed"])


def _settings(job: Job, names: Iterable[str]) -> Row:
    """One that is unset or unread is `none`. Pandas would drop rows with a blank."""
    settings = job.config.flat()
    return {name: "none" if settings.get(name) in (None, "") else settings[name] for name in names}


def _by_length(group: Group, job: Job) -> list[tuple[int, str, float | None]]:
    own = {x.length: x.figures for x in group.scores if x.seed == job.config.seed}
    return [(n, name, own.get(n, {}).get(name)) for n in job.lengths for name in FIGURES]
