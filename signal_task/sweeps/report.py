"""A sweep's results as CSV, as a table and as a page."""

import base64
import csv
import io
from dataclasses import asdict

import numpy as np

from signal_task.analysis.bounds import order_blind_limit
from signal_task.sweeps.outcomes import Group, Outcome, mean_and_spread
from signal_task.sweeps.plan import Job
from signal_task.tasks import make_task
from signal_task.views import sweep_charts
from signal_task.views.pages import render_page

HEADER = ["settings", "seeds", "solved", "failed", "accuracy %", "loss"]


def summary_row(group: Group) -> list[str]:
    seeds, ended, scored = len(group.runs), len(group.ended), len(group.losses)
    sampled = any(outcome.exhaustive is False for outcome in group.ended)
    return [
        group.label,
        str(seeds) if ended == seeds else f"{ended} of {seeds}",
        f"{group.solved}{' (sampled)' * sampled}",
        str(group.failed),
        mean_and_spread([100 * share for share in group.accuracies], ".4f"),
        mean_and_spread(group.losses, ".4f") + f" (of {scored})" * (0 < scored < ended),
    ]


def as_csv(outcomes: dict[Job, Outcome]) -> str:
    rows = []
    for job, outcome in outcomes.items():
        row = {"run": f"runs/{job.folder.name}"} | asdict(outcome) | asdict(job.config)
        rows.append(
            {key: _inert(value) for key, value in row.items() if key not in ("curve", "savepath")}
        )
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _inert(value: object) -> object:
    """A spreadsheet would run text that begins like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def curves_of(group: Group) -> list[np.ndarray]:
    return [np.array(outcome.curve) for outcome in group.ended if outcome.curve]


def limits_of(groups: list[Group]) -> list[tuple[float, float]]:
    """The distinct (loss, accuracy) limits among the groups' tasks."""
    limits = (order_blind_limit(group.config, make_task(group.config)) for group in groups)
    return sorted({(x.loss, x.accuracy) for x in limits if x.loss and x.accuracy})


def as_html(name: str, groups: list[Group]) -> str:
    pictures = []
    for start in range(0, len(groups), sweep_charts.MOST_CURVES):
        some = groups[start : start + sweep_charts.MOST_CURVES]
        curves, limits = {g.label: curves_of(g) for g in some}, limits_of(some)
        scores = {g.label: (g.accuracies, g.losses) for g in some}
        pngs = sweep_charts.learning_curves(curves, limits), sweep_charts.comparison(scores, limits)
        pictures.append([base64.b64encode(png).decode() for png in pngs])
    return render_page(
        "report.html",
        name=name,
        header=HEADER,
        rows=[summary_row(group) for group in groups],
        pictures=pictures,
        failures=[run for group in groups for run in group.runs if run[1].error],
    )
