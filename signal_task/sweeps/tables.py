"""A sweep's results as rows of plain values."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from signal_task.config.settings import SETTINGS
from signal_task.sweeps.jobs import Job
from signal_task.sweeps.outcomes import FIGURES, Outcome, main_length
from signal_task.tasks import make_task

Row = dict[str, Any]
# With the seconds, one sweep would not give the same table twice.
NO_COLUMNS = ("curve", "lengths", "seconds", "format_version", "savepath", "options")


def result_rows(outcomes: dict[Job, Outcome]) -> list[Row]:
    """Gives one row for each run."""
    rows, names = (
        [],
        dict.fromkeys([*SETTINGS, *(x for job in outcomes for x in job.config.flat())]),
    )
    for job, outcome in outcomes.items():
        row = {"run": f"runs/{job.folder.name}"} | asdict(outcome) | _settings(job, names)
        row |= {f"{name}_at_{length}": value for length, name, value in _by_length(job, outcome)}
        if job.lengths:
            task = make_task(job.config)
            row |= {f"{x}_unseen": outcome.unseen(job.lengths, task, x) for x in FIGURES[:2]}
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


def length_rows(outcomes: dict[Job, Outcome]) -> list[Row]:
    return [
        _named(job) | {"length": length, "metric": name, "value": value}
        for job, outcome in outcomes.items()
        for length, name, value in _by_length(job, outcome)
        if value is not None
    ]


def _named(job: Job) -> Row:
    return {"run": f"runs/{job.folder.name}"} | _settings(job, [*job.varied, "seed"])


def _settings(job: Job, names: Iterable[str]) -> Row:
    """One that is unset or unread is `none`. Pandas would drop rows with a blank."""
    settings = job.config.flat()
    return {name: "none" if settings.get(name) in (None, "") else settings[name] for name in names}


def _by_length(job: Job, outcome: Outcome) -> list[tuple[int, str, float | None]]:
    trained = main_length(make_task(job.config))
    return [
        (n, name, outcome.at_length(n, trained).get(name)) for n in job.lengths for name in FIGURES
    ]
