"""Choosing settings on validation, with a seed that no score uses."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from signal_task.sweeps.jobs import Job, plan_jobs
from signal_task.sweeps.outcomes import Outcome
from signal_task.sweeps.plan import Point, Sweep


@dataclass(frozen=True)
class Choice:
    """What was tried for one point, and what was chosen."""

    tried: list[tuple[Point, Job, Outcome]]
    names: list[str]  # of the settings that were tuned

    @property
    def best(self) -> tuple[Point, Job, Outcome]:
        return min(self.tried, key=lambda each: each[2].validation_loss)

    def values(self, job: Job) -> dict[str, Any]:
        return {name: job.config.flat().get(name) for name in self.names}

    @property
    def edges(self) -> list[str]:
        """Such as "the highest lr", for each number whose best value may lie beyond those tried."""
        found = []
        for name, best in self.values(self.best[1]).items():
            tried = {self.values(job)[name] for _, job, _ in self.tried}
            if len(tried) > 1 and all(type(x) in (int, float) for x in tried):
                ends = {min(tried): "lowest", max(tried): "highest"}
                found += [f"the {ends[best]} {name}"] if best in ends else []
        return found


class Tuning:
    """The runs that choose the settings under `tune`, and the sweep that follows from them."""

    def __init__(self, sweep: Sweep, out: Path) -> None:
        self.sweep, self.candidates = sweep, [sweep.candidates(point) for point in sweep.points]
        self.points = [point for each in self.candidates if len(each) > 1 for point in each]
        plan = replace(
            sweep, points=self.points, seeds=[sweep.tuning_seed], axes=(*sweep.axes, *sweep.tune)
        )
        self.jobs = plan_jobs(plan, out, tested=False) if self.points else []

    def choices(self, outcomes: dict[Job, Outcome]) -> list[Choice | None]:
        """One for each point. It is None where the point's own row leaves nothing to choose."""
        jobs, found = iter(self.jobs), []
        for each in self.candidates:
            runs = zip(each if len(each) > 1 else [], jobs, strict=False)
            tried = [(point, job, outcomes[job]) for point, job in runs]
            found.append(Choice(tried, list(self.sweep.tune)) if tried else None)
        return found

    def chosen(self, outcomes: dict[Job, Outcome]) -> Sweep:
        both = zip(self.choices(outcomes), self.candidates, strict=True)
        return replace(self.sweep, points=[x.best[0] if x else each[0] for x, each in both])


def tuning_rows(choices: list[Choice | None]) -> list[dict[str, Any]]:
    return [
        {"run": f"runs/{job.folder.name}", "settings": job.label, "seed": job.config.seed}
        | choice.values(job)
        | {"validation_loss": outcome.validation_loss, "chosen": job == choice.best[1]}
        for choice in filter(None, choices)
        for _, job, outcome in choice.tried
    ]
