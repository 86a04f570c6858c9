"""A sweep's results as CSV, as a table and as a page."""

import base64
from collections.abc import Iterator, Sequence
from statistics import fmean, stdev

import numpy as np
from matplotlib.figure import Figure

from signal_task.analysis.bounds import order_blind_limit
from signal_task.runs.resuming import REPORTING
from signal_task.sweeps import hierarchy
from signal_task.sweeps.jobs import differing
from signal_task.sweeps.outcomes import (
    Group,
    by_task,
    length_figure,
    mean_and_spread,
    percents,
    unseen_guessing,
)
from signal_task.sweeps.tuning import Choice
from signal_task.views.charts import sweeps as sweep_charts
from signal_task.views.charts.base import render
from signal_task.views.pages import render_page

HEADER = ["settings", "seeds", "solved", "failed", "accuracy %", "loss"]
OPTIONAL = {
    "accuracy_with_working": "with working %",
    "token_accuracy": "tokens %",
    "held_out_accuracy": "held out %",
}
BY_LENGTH = "Accuracy % on random inputs of each length; the trained length has the main score"


def summary(groups: list[Group]) -> tuple[list[str], list[list[str]]]:
    header, rows = list(HEADER), [summary_row(group) for group in groups]
    for field, title in OPTIONAL.items():
        found = [[getattr(outcome, field) for outcome in group.ended] for group in groups]
        if any(share is not None for shares in found for share in shares):
            header.append(title)
            for row, shares in zip(rows, found, strict=True):
                row.append(percents([share for share in shares if share is not None]))
    return header, rows


def differences(groups: list[Group]) -> Iterator[tuple[str, list[str], list[list[str]]]]:
    """For each set of rows that are compared, the settings that differ though no label says so:
    the title, the header and the rows. A dash is a setting that a row does not read."""
    for title, peers in by_task(groups).items():
        named = (*peers[0].runs[0][0].axes, "seed", *REPORTING)
        if names := [x for x in differing(group.config for group in peers) if x not in named]:
            rows = [[g.label, *(str(g.config.flat().get(x, "-")) for x in names)] for g in peers]
            yield title, ["settings", *names], rows


def chosen(groups: list[Group], choices: list[Choice | None]) -> tuple[list[str], list[list[str]]]:
    rows = []
    for group, choice in zip(groups, choices, strict=True):
        if choice:
            values = " ".join(f"{k}={v}" for k, v in choice.values(choice.best[1]).items())
            rows.append([group.label, values, ", ".join(choice.edges) or "no"])
    return ["settings", "chosen", "at an edge of the grid"], rows


def length_summary(groups: list[Group]) -> tuple[list[str], list[list[str]]]:
    lengths, rows = groups[0].runs[0][0].lengths, []
    for (title, lines), peers in zip(
        length_panels(groups).items(), by_task(groups).values(), strict=True
    ):
        unseen = [group.unseen(length_figure(group.task)) for group in peers]
        means = dict(zip(lines, [*unseen, unseen_guessing(peers)], strict=False))
        for line, seeds in lines.items():
            cells = [*(seeds.get(n, []) for n in lengths), means[line]]
            rows.append([f"{title}: {line}", *map(percents, cells)])
    return ["settings", *map(str, lengths), "unseen"], rows


def length_panels(groups: list[Group]) -> dict[str, dict[str, dict[int, list[float]]]]:
    """By task, then by the other settings, then by length: each seed's accuracy. The longest
    length of training is always among them, so that a line starts from what was learned."""
    panels, named = {}, hierarchy.has_table(groups)
    for title, peers in by_task(groups).items():
        job, task = peers[0].runs[0][0], peers[0].task
        figure, lengths = length_figure(task), sorted({*job.lengths, task.max_len})
        varied = [
            n
            for n in job.varied
            if n in job.axes and len({g.config.flat().get(n) for g in peers}) > 1
        ]
        lines = {}
        guesses: dict[int, list[float]] = {}
        for group, column in zip(peers, hierarchy.column_names(peers), strict=True):
            settings = {name: group.config.flat().get(name) for name in varied}
            line = " ".join(
                f"{k}={v}" for k, v in settings.items() if v is not None and v is not False
            )
            seeds = {n: x for n in lengths if (x := group.at_length(n, figure))}
            lines[column if named else group.runs[0][0].name or line or "base"] = seeds
            guesses |= {n: x[:1] for n in lengths if (x := group.at_length(n, "guessing"))}
        # A guess is of one output, and cannot stand beside the share of longer answers.
        if guesses and (figure == "token_accuracy" or len(task.output_names) == 1):
            lines[sweep_charts.GUESSING] = dict(sorted(guesses.items()))
        panels[f"{title} (per token)" if figure == "token_accuracy" else title] = lines
    return panels


def length_chart(groups: list[Group]) -> Figure:
    panels, trained = length_panels(groups), (x[0].task.max_len for x in by_task(groups).values())
    return sweep_charts.by_length(panels, dict(zip(panels, trained, strict=True)))


def summary_row(group: Group) -> list[str]:
    seeds, ended = len(group.runs), len(group.ended)
    sampled = any(outcome.exhaustive is False for outcome in group.ended)
    return [
        group.label,
        str(seeds) if ended == seeds else f"{ended} of {seeds}",
        f"{group.solved} (sampled)" if sampled else str(group.solved),
        str(group.failed),
        percents(group.accuracies, 4) + _of(group.accuracies, ended),
        mean_and_spread(group.losses, ".4f") + _of(group.losses, ended),
    ]


def _of(values: list[float], seeds: int) -> str:
    return f" (of {len(values)})" if 0 < len(values) < seeds else ""


def curves_of(group: Group) -> list[np.ndarray]:
    return [np.array(outcome.curve, dtype=float) for outcome in group.ended if outcome.curve]


def limits_of(groups: list[Group]) -> list[tuple[float, float]]:
    """The distinct (loss, accuracy) limits among the groups' tasks."""
    limits = (order_blind_limit(group.config, group.task) for group in groups)
    return sorted({(x.loss, x.accuracy) for x in limits if x.loss and x.accuracy})


def charts(groups: list[Group]) -> Iterator[tuple[str, Figure | None, Figure]]:
    """For each task, a few rows at a time: its title, learning curves and final scores. Runs that
    were validated only once have no curves."""
    most = sweep_charts.MOST_CURVES
    for title, peers in by_task(groups).items():
        for some in (peers[i : i + most] for i in range(0, len(peers), most)):
            curves, limits = {g.label: curves_of(g) for g in some}, limits_of(some)
            scores = {g.label: (g.accuracies, g.losses) for g in some}
            has_lines = any(len(run) > 1 for runs in curves.values() for run in runs)
            yield (
                title,
                sweep_charts.learning_curves(curves, limits) if has_lines else None,
                sweep_charts.comparison(scores, limits),
            )


def has_lengths(groups: list[Group]) -> bool:
    return bool(groups[0].runs[0][0].lengths) and any(group.losses for group in groups)


def pictures(groups: list[Group], form: str) -> dict[str, bytes]:
    drawn = {"lengths": length_chart(groups) if has_lengths(groups) else None}
    for number, (_, curves, scores) in enumerate(charts(groups), 1):
        drawn |= {f"curves_{number}": curves, f"scores_{number}": scores}
    return {name: render(figure, form) for name, figure in drawn.items() if figure}


def as_html(name: str, groups: list[Group], choices: Sequence[Choice | None] = ()) -> str:
    tasks = by_task(groups)
    hidden = {"seed", *differing(group.config for group in groups)}
    shared = groups[0].config.flat("task", "model", "recipe")
    rivals = [[g for g in peers if g.losses] for peers in tasks.values() if len(peers) > 1]
    by_length = None
    if has_lengths(groups):
        by_length = BY_LENGTH, length_summary(groups), embedded(length_chart(groups))
    drawn = [
        (title, curves and embedded(curves), embedded(scores))
        for title, curves, scores in charts(groups)
    ]
    return render_page(
        "report.html",
        name=name,
        results=summary(groups),
        best=[groups.index(best) for scored in rivals if (best := clear_best(scored))],
        hierarchy=hierarchy.table(groups) if hierarchy.has_table(groups) else None,
        limited={title for title, peers in tasks.items() if limits_of(peers)},
        shared={k: v for k, v in shared.items() if k not in hidden and v not in (None, {})},
        differences=list(differences(groups)),
        chosen=chosen(groups, list(choices)) if any(choices) else None,
        lengths=by_length,
        pictures=drawn,
        failures=[run for group in groups for run in group.runs if run[1].error],
    )


def clear_best(groups: list[Group]) -> Group | None:
    """The group whose mean accuracy leads every other by more than both of their spreads."""
    if len(groups) < 2 or any(len(group.accuracies) < 2 for group in groups):
        return None
    *others, best = sorted(groups, key=lambda group: fmean(group.accuracies))
    least = fmean(best.accuracies) - stdev(best.accuracies)
    return best if all(least > fmean(x.accuracies) + stdev(x.accuracies) for x in others) else None


def embedded(figure: Figure) -> str:
    return base64.b64encode(render(figure)).decode()
