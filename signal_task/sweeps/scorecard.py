"""What a comparison found: a score for each row, skill, length and seed."""

from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, stdev
from typing import Any

from signal_task.sweeps.jobs import differing
from signal_task.sweeps.outcomes import Group, Outcome, main_length
from signal_task.sweeps.result import SweepResult
from signal_task.views.terminal import table

BASELINE = "rotary"
TIMES = (1, 4, 8)  # the trained length
FEWEST_SEEDS, LEAST_GAP = 3, 0.05  # for a difference to be marked
CAPTION = (
    "A score is the share of right answers, scaled so that guessing is 0 and all right is 100: the "
    "mean ± the standard deviation over {seeds}, at 1, 4 and 8 times the trained length. The "
    f"baseline, {BASELINE}, is softmax with rotary positions. ▲ or ▼ means that every seed is "
    f"above, or below, all of the baseline's, and the mean by {100 * LEAST_GAP:.0f} points or "
    f"more; that takes {FEWEST_SEEDS} seeds. A dash is a length that has no score. The parameters "
    "are on the first task, and the seconds those of an average run."
)


@dataclass(frozen=True, repr=False)
class Scorecard(SweepResult):
    """`scores` are plain dicts, which `pandas.DataFrame` takes as they are."""

    def __repr__(self) -> str:
        return "\n".join([table(*self.table), *self.notes])

    @cached_property
    def cells(self) -> dict[tuple[str, str], Group]:
        """By a row's name and a task."""
        return {(group.runs[0][0].name, group.config.task): group for group in self.groups}

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.cells))

    @property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(task for _, task in self.cells))

    @property
    def caption(self) -> str:
        seeds = len(self.groups[0].runs)
        return CAPTION.format(seeds=f"{seeds} seeds" if seeds > 1 else "one seed")

    @cached_property
    def scores(self) -> list[dict[str, Any]]:
        """One for each run and length that has a score, which is 1 if all is right."""
        found = []
        for (name, task), group in self.cells.items():
            for job, outcome in group.runs:
                for length in (times * group.task.max_len for times in TIMES):
                    run = {"name": name, "task": task, "length": length, "lr": job.config.lr}
                    if figures := _figures(group, outcome, length):
                        found.append(run | {"seed": job.config.seed} | figures)
        return found

    def of(self, name: str, task: str, times: int, figure: str = "score") -> list[float]:
        """Each seed's figure."""
        wanted = name, task, times * self.cells[name, task].task.max_len
        return [x[figure] for x in self.scores if (x["name"], x["task"], x["length"]) == wanted]

    def mark(self, name: str, task: str, times: int) -> str:
        """If two rows were alike, all three seeds of a given one would lead one time in 20."""
        own, base = self.of(name, task, times), self.of(BASELINE, task, times)
        if min(len(own), len(base)) < FEWEST_SEEDS or abs(fmean(own) - fmean(base)) < LEAST_GAP:
            return ""
        return "▲" if min(own) > max(base) else "▼" if max(own) < min(base) else ""

    @property
    def table(self) -> tuple[list[str], list[list[str]]]:
        rows = []
        for name in self.names:
            for times in TIMES:
                cells = [self._cell(name, task, times) for task in self.tasks]
                first, last = ([name], self._cost(name)) if times == 1 else ([""], ["", ""])
                rows.append([*first, f"{times}×", *cells, *last])
        return ["name", "length", *self.tasks, "parameters", "seconds"], rows

    @property
    def notes(self) -> list[str]:
        """What a reader must know before trusting a row."""
        found, choices = [], dict(zip(self.cells, self.choices, strict=False))
        for name in self.names:
            remarks: dict[str, list[str]] = {}
            for task in self.tasks:
                choice, runs = choices.get((name, task)), self.cells[name, task].runs
                said = (
                    [f"{edge} that was tried is the best" for edge in choice.edges]
                    if choice
                    else []
                )
                if any(outcome.still_improving for _, outcome in runs):
                    said.append("a run was still improving")
                if any(outcome.status == "diverged" for _, outcome in runs):
                    said.append("a run diverged, and scores 0,")
                for remark in said:
                    remarks.setdefault(remark, []).append(task)
            found += [f"{name}: {what} on {', '.join(where)}." for what, where in remarks.items()]
        return found + self._other_sizes()

    def _other_sizes(self) -> list[str]:
        """A config file may set any part of its model, and a model may not read them all."""
        base, found = self.cells[BASELINE, self.tasks[0]].config, []
        for name in self.names:
            config = self.cells[name, self.tasks[0]].config
            own, named = config.flat(), ("mixer", "pos_enc", "model", "lr")
            names = [x for x in differing([base, config]) if x in own and x in base.flat()]
            if sizes := [f"{x}={own[x]}" for x in names if x not in named]:
                found.append(f"{name}: unlike the baseline, it has {', '.join(sizes)}.")
        return found

    def _cell(self, name: str, task: str, times: int) -> str:
        if not (seeds := self.of(name, task, times)):
            return "-"
        spread = f" ±{100 * stdev(seeds):.0f}" if len(seeds) > 1 else ""
        return f"{self.mark(name, task, times)} {whole_points(fmean(seeds))}{spread}".strip()

    def _cost(self, name: str) -> list[str]:
        ended = [self.cells[name, task].ended for task in self.tasks]
        sizes = [x.parameters for x in ended[0] if x.parameters]
        seconds = [x.seconds for each in ended for x in each if x.seconds]
        return [f"{sizes[0]:,}" if sizes else "-", f"{fmean(seconds):.1f}" if seconds else "-"]


def whole_points(score: float) -> int:
    """Only a perfect score is written as 100."""
    return round(100 * score) if score == 1 else min(99, round(100 * score))


def _figures(group: Group, outcome: Outcome, length: int) -> dict[str, Any] | None:
    if outcome.status == "diverged":
        return {"score": 0.0, "accuracy": 0.0, "guessing": None}
    found = outcome.at_length(length, main_length(group.task))
    guessing, right = found.get("guessing"), found.get("token_accuracy")
    right = found.get("accuracy") if right is None else right
    if right is None or guessing is None or guessing == 1:
        return None
    return {"score": (right - guessing) / (1 - guessing), "accuracy": right, "guessing": guessing}
