"""What `signal_task.sweep` returns."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from signal_task.api import open_run
from signal_task.sweeps import tables
from signal_task.sweeps.jobs import Job
from signal_task.sweeps.outcomes import Outcome
from signal_task.sweeps.scores import Group, group_by_point
from signal_task.sweeps.tuning import Choice
from signal_task.views.terminal import table

if TYPE_CHECKING:
    from signal_task.api.run import Run


@dataclass(frozen=True, repr=False)
class SweepResult:
    """What `sweep` returns. Its rows are plain dicts, which `pandas.DataFrame` takes as they are.

    Attributes:
        path: the sweep's folder.
        outcomes: for each run, what its `result.json` holds.
        choices: of the tuned settings, for each seed of each point.
        stopped: the number of the signal that stopped it, or 0.
        groups: the runs of each point of the grid.
        rows: one for each run, as in `results.csv`.
        curves: one for each validation, as in `curves.csv`.
        lengths: one for each run and scored length, as in `lengths.csv`.
    """

    path: Path
    outcomes: dict[Job, Outcome]
    choices: list[Choice]
    stopped: int

    def __repr__(self) -> str:
        from signal_task.sweeps.report import summary

        return table(*summary(self.groups))

    @cached_property
    def groups(self) -> list[Group]:
        return group_by_point(self.outcomes)

    @property
    def rows(self) -> list[tables.Row]:
        return tables.result_rows(self.groups)

    @property
    def curves(self) -> list[tables.Row]:
        return tables.curve_rows(self.outcomes)

    @property
    def lengths(self) -> list[tables.Row]:
        return tables.length_rows(self.groups)

    @cached_property
    def runs(self) -> "list[Run | None]":
        """Lists the runs in the order of `rows`, with None for a run that is not done."""
        return [
            open_run(job.folder) if x.status == "done" else None for job, x in self.outcomes.items()
        ]
