"""What a comparison found: a view of its scores by row, task and length."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

from signal_task.sweeps import scorecard_text
from signal_task.sweeps.comparison import Comparison
from signal_task.sweeps.differences import FEWEST_SEEDS, LARGE_GAP, established, gap
from signal_task.sweeps.result import SweepResult
from signal_task.sweeps.scores import Group, percents
from signal_task.views.terminal import table

Place = tuple[str, str]  # a task, and the label of a length
Cell = tuple[str, str, str]  # a row's name, and such a place


@dataclass(frozen=True, repr=False)
class Scorecard(SweepResult):
    """What `compare` returns. Printed, it is the table. It also has all that a `SweepResult` has.

    Attributes:
        plan: the rows, the lengths and the runs that were asked for.
    """

    plan: Comparison

    def __repr__(self) -> str:
        return "\n".join([table(*self.table), *self.legend, *self.notes])

    @cached_property
    def cells(self) -> dict[tuple[str, str], Group]:
        """The runs, by a row's name and a task."""
        return {(x.job.name, x.job.exam.title): x for x in self.groups if x.job.exam}

    @property
    def names(self) -> list[str]:
        """The rows, with the baseline first."""
        return [row.label for row in self.plan.rows]

    @property
    def tasks(self) -> list[str]:
        """The columns."""
        return list(dict.fromkeys(task for _, task in self.cells))

    @cached_property
    def scores(self) -> list[dict[str, Any]]:
        """A plain dict for each row, task, length and seed, which `pandas.DataFrame` takes as it
        is. The keys are the columns of `scorecard.csv`."""
        found = []
        for group in self.groups:
            sizes = {job.config.seed: outcome.parameters for job, outcome in group.runs}
            for x in group.scores:
                run = {
                    "name": x.row,
                    "task": x.task,
                    "length": x.length,
                    "lr": x.lr,
                    "seed": x.seed,
                }
                figures = {
                    k: x.figures.get(k) for k in ("score", "accuracy", "guessing", "state_size")
                }
                found.append(run | figures | {"parameters": sizes[x.seed]})
        return found

    def of(self, name: str, task: str, length: str, figure: str = "score") -> list[float]:
        """Each seed's figure, from 0 to 1. `length` is as in the table, such as "4×"."""
        return self.cells[name, task].of(figure, self.lengths_of(task)[length])

    def lengths_of(self, task: str) -> dict[str, int]:
        """What each label of a length stands for, on this task."""
        exam = self.cells[self.names[0], task].job.exam
        return dict(zip(self.plan.lengths, exam.lengths if exam else (), strict=True))

    @cached_property
    def marks(self) -> dict[Cell, str]:
        """▲ or ▼ for each cell whose gap to the baseline is established, and ? for a large gap that
        is not. The keys are a row's name, a task and a length."""
        found: dict[Cell, str] = {}
        for row in self.plan.rows if self.can_mark else ():
            if baseline := self.plan.baseline_of(row):
                rivals = dict.fromkeys(self._places, baseline.label)
                for place, is_clear in self._differs(row.label, rivals).items():
                    lead = gap(self.of(row.label, *place), self.of(baseline.label, *place))
                    if is_clear or abs(lead) >= LARGE_GAP:
                        found[row.label, *place] = "?" if not is_clear else "▲" if lead > 0 else "▼"
        return found

    @cached_property
    def leaders(self) -> set[Cell]:
        """The cells that the same test cannot tell from the best of their task and length."""
        best = {
            place: max(self.names, key=lambda name: fmean(self._evidence(name, place) or [-1]))
            for place in self._places
        }
        return {
            (name, *place)
            for name in (self.names if self.can_mark else ())
            for place, is_clear in self._differs(name, best).items()
            if self._evidence(name, place) and not is_clear
        }

    @property
    def can_mark(self) -> bool:
        """Whether there are seeds and rows enough for any difference to be established."""
        has_rivals = len({row.name for row in self.plan.rows}) > 1
        return has_rivals and len(self.plan.sweep.seeds) >= FEWEST_SEEDS

    @property
    def table(self) -> tuple[list[str], list[list[str]]]:
        """The header and the rows, as text. The last rows say what each column's exam is."""
        rows = []
        for name in self.names:
            for i, length in enumerate(self.plan.lengths):
                cells = [self._text(name, task, length) for task in self.tasks]
                first, last = ("", ["", ""]) if i else (name, self._cost(name))
                rows.append([first, length, *cells, *last])
        columns = [self.cells[self.names[0], task] for task in self.tasks]
        exams = {
            "trained length": [str(x.task.max_len) for x in columns],
            "steps": [f"{x.config.steps:,}" for x in columns],
            "may look ahead": [
                "no" if x.job.exam and x.job.exam.causal else "yes" for x in columns
            ],
        }
        rows += [[title, "", *cells, "", ""] for title, cells in exams.items()]
        return ["name", "length", *self.tasks, "parameters", "seconds"], rows

    @property
    def legend(self) -> list[str]:
        """How to read the table, and a line on what each task tests."""
        return scorecard_text.legend(self)

    @property
    def notes(self) -> list[str]:
        """What a reader must know before trusting a row."""
        return scorecard_text.notes(self)

    @property
    def _places(self) -> list[Place]:
        return [(task, length) for task in self.tasks for length in self.plan.lengths]

    def _evidence(self, name: str, place: Place) -> list[float]:
        """A cell that lacks a seed gives none, as that seed may have been the worst."""
        seeds = self.of(name, *place)
        return seeds if len(seeds) == len(self.plan.sweep.seeds) else []

    def _differs(self, name: str, rivals: Mapping[Place, str]) -> dict[Place, bool]:
        """All the cells of a row are one family of tests."""
        pairs = [(self._evidence(name, x), self._evidence(rival, x)) for x, rival in rivals.items()]
        return dict(zip(rivals, established(pairs), strict=True))

    def _text(self, name: str, task: str, length: str) -> str:
        seeds, mark = self.of(name, task, length), self.marks.get((name, task, length), "")
        return f"{mark} {percents(seeds, 0)}{self.cells[name, task].lacking(seeds)}".strip()

    def _cost(self, name: str) -> list[str]:
        ended = [self.cells[name, task].ended for task in self.tasks]
        sizes = [x.parameters for x in ended[0] if x.parameters]
        seconds = [x.seconds for each in ended for x in each if x.seconds]
        return [f"{sizes[0]:,}" if sizes else "-", f"{fmean(seconds):.1f}" if seconds else "-"]
