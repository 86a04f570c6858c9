"""Each seed chooses its own tuned settings, on validation. One choice for all seeds would give them
all the same luck, and the spread of their scores would hide it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from signal_task.sweeps.jobs import Job, Trial
from signal_task.sweeps.outcomes import Outcome


@dataclass(frozen=True)
class Choice:
    """What was tried for one seed of one row."""

    trial: Trial
    outcomes: list[Outcome]  # of the trial's judges

    @property
    def is_made(self) -> bool:
        return len(self.outcomes) == 1 or all(outcome.settled for outcome in self.outcomes)

    @property
    def is_shared(self) -> bool:
        """Whether all the seeds of its row have it, as in a sweep that format 4 tuned."""
        return self.trial.judges != self.trial.jobs

    @property
    def best(self) -> int:
        """Until all have been tried, a run that failed or has yet to end stands for the seed."""
        ranks = [(x.settled, x.status != "failed", x.validation_loss) for x in self.outcomes]
        return ranks.index(min(ranks))

    @property
    def job(self) -> Job:
        return self.trial.jobs[self.best]

    @property
    def edges(self) -> list[str]:
        """Such as "the highest lr", for each number whose best value may lie beyond those tried."""
        found = []
        for name, best in tuned_values(self.job).items():
            tried = {tuned_values(job)[name] for job in self.trial.jobs}
            if all(type(x) in (int, float) for x in tried):
                ends = {min(tried): "lowest", max(tried): "highest"}
                found += [f"the {ends[best]} {name}"] if best in ends else []
        return found


def tuned_values(job: Job) -> dict[str, Any]:
    return {name: job.config.flat().get(name) for name in job.tuned}


def by_row(choices: Sequence[Choice]) -> dict[str, list[Choice]]:
    """The choices that have been made, by their row's label."""
    found: dict[str, list[Choice]] = {}
    for choice in choices:
        if choice.is_made and choice.job.tuned:
            found.setdefault(choice.job.label, []).append(choice)
    return found


def shared_edges(seeds: Sequence[Choice]) -> list[str]:
    return [x for first in seeds[:1] for x in first.edges if all(x in each.edges for each in seeds)]


def tuning_rows(choices: Sequence[Choice]) -> list[dict[str, Any]]:
    rows = {
        (job.label, job.folder): {"run": f"runs/{job.folder.name}", "settings": job.label}
        | {"seed": job.config.seed, **tuned_values(job)}
        | {"validation_loss": outcome.validation_loss, "chosen": i == choice.best}
        for seeds in by_row(choices).values()
        for choice in seeds
        for i, (job, outcome) in enumerate(zip(choice.trial.judges, choice.outcomes, strict=True))
    }
    return list(rows.values())
