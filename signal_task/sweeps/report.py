"""A sweep's results as CSV, as a table and as a page."""

import base64
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure

from signal_task.analysis.bounds import order_blind_limit
from signal_task.runs.resuming import REPORTING
from signal_task.sweeps import hierarchy
from signal_task.sweeps.differences import established
from signal_task.sweeps.jobs import differing
from signal_task.sweeps.scores import (
    Group,
    by_task,
    guessing_at,
    length_figure,
    mean_and_spread,
    percents,
    unseen_guessing,
    unseen_lengths,
)
from signal_task.sweeps.tuning import Choice, by_row, shared_edges, tuned_values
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
        if any(group.of(field) for group in groups):
            header.append(title)
            for row, group in zip(rows, groups, strict=True):
                row.append(percents(group.of(field)) + group.lacking(group.of(field)))
    return header, rows


def differences(groups: list[Group]) -> Iterator[tuple[str, list[str], list[list[str]]]]:
    """For each set of rows that are compared, the settings that differ though no label says so:
    the title, the header and the rows. A dash is a setting that a row does not read."""
    for title, peers in by_task(groups).items():
        named = (*peers[0].job.axes, *(x for g in peers for x in g.job.tuned), "seed", *REPORTING)
        if names := [x for x in differing(group.config for group in peers) if x not in named]:
            rows = [[g.label, *(str(g.config.flat().get(x, "-")) for x in names)] for g in peers]
            yield title, ["settings", *names], rows


def chosen(choices: Sequence[Choice]) -> tuple[list[str], list[list[str]]]:
    """It has no rows if nothing was tuned."""
    rows = []
    for label, seeds in by_row(choices).items():
        values = [" ".join(f"{k}={v}" for k, v in tuned_values(x.job).items()) for x in seeds]
        counted = ", ".join(f"{text} ({times})" for text, times in Counter(values).most_common())
        rows.append([label, counted, ", ".join(shared_edges(seeds)) or "no"])
    return ["settings", "chosen (by so many seeds)", "all at an edge"], rows


def length_summary(groups: list[Group]) -> tuple[list[str], list[list[str]]]:
    lengths, rows = groups[0].job.lengths, []
    for (title, lines), peers in zip(
        length_panels(groups).items(), by_task(groups).values(), strict=True
    ):
        figure, beyond = length_figure(peers[0].task), unseen_lengths(peers)
        for group, (line, seeds) in zip_longest(peers, lines.items()):  # Guessing may come last.
            unseen = (
                [*group.mean_over(beyond, figure).values()] if group else unseen_guessing(peers)
            )
            cells = [*(seeds.get(n, []) for n in lengths), unseen]
            texts = (percents(x) + (group.lacking(x) if group else "") for x in cells)
            rows.append([f"{title}: {line}", *texts])
    return ["settings", *map(str, lengths), "unseen"], rows


def length_panels(groups: list[Group]) -> dict[str, dict[str, dict[int, list[float]]]]:
    """By task, then by the other settings, then by length: each seed's accuracy. The longest
    length of training is always among them, so that a line starts from what was learned."""
    panels, named = {}, hierarchy.has_table(groups)
    for title, peers in by_task(groups).items():
        job, task = peers[0].job, peers[0].task
        figure, lengths = length_figure(task), sorted({*job.lengths, task.max_len})
        varied = [
            n
            for n in job.varied
            if n in job.axes and len({g.config.flat().get(n) for g in peers}) > 1
        ]
        lines = {}
        guesses = {n: x for n in lengths if (x := guessing_at(peers, n))}
        for group, column in zip(peers, hierarchy.column_names(peers), strict=True):
            settings = {x: group.config.flat().get(x) for x in varied if x not in group.job.tuned}
            line = " ".join(
                f"{k}={v}" for k, v in settings.items() if v is not None and v is not False
            )
            line = column if named else group.job.name or line or "base"
            seeds = {n: x for n in lengths if (x := group.of(figure, n))}
            lines[group.label if line in lines else line] = seeds
        # A guess is of one output, and cannot stand beside the share of longer answers.
        if guesses and (figure == "token_accuracy" or len(task.output_names) == 1):
            lines[sweep_charts.GUESSING] = guesses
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
        percents(group.accuracies, 4) + group.lacking(group.accuracies),
        mean_and_spread(group.losses, ".4f") + group.lacking(group.losses),
    ]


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
    return bool(groups[0].job.lengths) and any(group.losses for group in groups)


def pictures(groups: list[Group], form: str) -> dict[str, bytes]:
    drawn = {"lengths": length_chart(groups) if has_lengths(groups) else None}
    for number, (_, curves, scores) in enumerate(charts(groups), 1):
        drawn |= {f"curves_{number}": curves, f"scores_{number}": scores}
    return {name: render(figure, form) for name, figure in drawn.items() if figure}


def as_html(name: str, groups: list[Group], choices: Sequence[Choice] = ()) -> str:
    tasks = by_task(groups)
    hidden = {"seed", *differing(job.config for group in groups for job, _ in group.runs)}
    hidden |= {name for group in groups for name in group.job.tuned}
    shared = groups[0].config.flat("task", "model", "recipe")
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
        best=[groups.index(best) for best in starred(groups, choices)],
        hierarchy=hierarchy.table(groups) if hierarchy.has_table(groups) else None,
        limited={title for title, peers in tasks.items() if limits_of(peers)},
        shared={k: v for k, v in shared.items() if k not in hidden and v not in (None, {})},
        differences=list(differences(groups)),
        chosen=chosen(choices),
        shared_choices=any(choice.is_shared for choice in choices),
        lengths=by_length,
        pictures=drawn,
        failures=[run for group in groups for run in group.runs if run[1].error],
    )


def starred(groups: list[Group], choices: Sequence[Choice] = ()) -> list[Group]:
    """For each task, the row whose lead over every other is established. A row's seeds give no
    evidence if some are missing, or if they share one choice of the tuned settings."""
    shared = {choice.job.label for choice in choices if choice.is_shared}

    def evidence(group: Group) -> list[float]:
        is_whole = len(group.accuracies) == len(group.runs)
        return group.accuracies if is_whole and group.label not in shared else []

    contests = []
    for peers in by_task(groups).values():
        best = max(peers, key=lambda group: fmean(group.accuracies or [0]))
        contests += [(best, other) for other in peers if other is not best]
    leads = established([(evidence(best), evidence(other)) for best, other in contests])
    in_doubt = {best.label for (best, _), clear in zip(contests, leads, strict=True) if not clear}
    return list({best.label: best for best, _ in contests if best.label not in in_doubt}.values())


def embedded(figure: Figure) -> str:
    return base64.b64encode(render(figure)).decode()
