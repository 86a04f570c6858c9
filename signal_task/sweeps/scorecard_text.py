"""The sentences under a scorecard. Each is given only where it applies."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from signal_task.sweeps.differences import FEWEST_SEEDS, LARGE_GAP, LEAST_GAP
from signal_task.sweeps.scores import Group
from signal_task.sweeps.tuning import Choice, by_row, shared_edges
from signal_task.tasks.skills.base import Skill
from signal_task.views.captions import question

if TYPE_CHECKING:
    from signal_task.sweeps.scorecard import Scorecard

LEARNED = 0.1  # a score, at the trained length
NAMING = ("mixer", "pos_enc", "model", "lr")  # A row's name says these already.


def legend(card: "Scorecard") -> list[str]:
    sweep, cells = card.plan.sweep, [cell for row in card.table[1] for cell in row[2:-2]]
    seeds, rates = sweep.seeds, sweep.tune["lr"]
    lines = ["A score runs from 0, for the best way of guessing or worse, to 100 for all right."]
    if len(seeds) > 1:
        lines.append(
            f"A cell is the mean ± the standard deviation over the seeds {_listed(seeds)}."
        )
    else:
        lines.append(f"A cell is of seed {seeds[0]} alone.")
    if len(rates) > 1:
        lines.append(f"Each seed chose its learning rate from {_listed(rates)}, on validation.")
    else:
        lines.append(f"The learning rate is {rates[0]}.")
    if card.can_mark:
        same = " at the same settings" if card.plan.rows[0].varied else ""
        lines.append(
            f"▲ or ▼ is a gap of {100 * LEAST_GAP:.0f} points or more to {card.plan.rows[0].name}"
            f"{same} that is more than luck, by Welch's t-test with Holm's correction over the "
            f"row. ? is a gap of {100 * LARGE_GAP:.0f} or more that these seeds do not establish."
        )
    elif len(seeds) < FEWEST_SEEDS:
        lines.append(f"It takes {FEWEST_SEEDS} seeds or more to tell a difference from luck.")
    if "-" in cells:
        lines.append(
            "A dash has no score: the model or the task lacks that length, or no run ended."
        )
    if any(" of " in cell for cell in cells):
        lines.append("A cell that lacks some seeds says how many it has, and establishes nothing.")
    lines.append("The parameters are on the first task, and the seconds those of an average run.")
    tasks = {group.config.task: group.task for group in card.groups}
    tests = (
        f"{name}: {x.skill if isinstance(x, Skill) else question(x)}" for name, x in tasks.items()
    )
    return [" ".join(lines), *tests]


def notes(card: "Scorecard") -> list[str]:
    found, choices = [], by_row(card.choices)
    for row in card.plan.rows:
        remarks: dict[str, list[str]] = {}
        baseline = card.plan.baseline_of(row)
        for task in card.tasks:
            group = card.cells[row.label, task]
            said = list(_doubts(group, choices.get(group.label, [])))
            if baseline and (sizes := _other_sizes(group, card.cells[baseline.label, task])):
                said.append(f"unlike the baseline, it has {sizes}")
            for remark in said:
                remarks.setdefault(remark, []).append(task)
        for remark, tasks in remarks.items():
            where = "every task" if len(tasks) == len(card.tasks) > 1 else _listed(tasks)
            found.append(f"{row.label}: {remark} on {where}.")
    return found


def _doubts(group: Group, choices: list[Choice]) -> Iterator[str]:
    outcomes = [outcome for _, outcome in group.runs]
    has_learned = max(group.of("score", group.task.max_len), default=0) >= LEARNED
    if has_learned and len(choices) == len(outcomes) >= FEWEST_SEEDS:
        yield from (f"every seed chose {edge}" for edge in shared_edges(choices))
    if any(outcome.still_improving for outcome in outcomes):
        yield "a run was still improving"
    if any(outcome.status == "diverged" for outcome in outcomes):
        yield "a seed diverged at every rate, and scores 0,"
    if any(outcome.status == "failed" for outcome in outcomes):
        yield "a run failed"
    if broken := sorted(
        {x.length for x in group.scores if x.figures["accuracy"] is None and x.length}
    ):
        yield f"a run's logits are NaN at length {_listed(broken)}, where it scores 0,"


def _other_sizes(group: Group, baseline: Group) -> str:
    """A row may set any part of its model, and a model may not read them all."""
    own, base = group.config.flat("model"), baseline.config.flat("model")
    names = (x for x in own if x in base and own[x] != base[x] and x not in NAMING)
    return ", ".join(f"{name}={own[name]}" for name in names)


def _listed(items: Iterable[object]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last
