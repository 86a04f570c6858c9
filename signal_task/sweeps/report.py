"""A sweep's results as CSV, as a table and as a page."""

import base64
import csv
import io
from dataclasses import asdict

import numpy as np
from matplotlib.figure import Figure

from signal_task.analysis.bounds import order_blind_limit
from signal_task.config.settings import settings_in
from signal_task.sweeps.outcomes import Group, Outcome, mean_and_spread
from signal_task.sweeps.plan import Job
from signal_task.tasks import make_task
from signal_task.views import sweep_charts
from signal_task.views.charts import render
from signal_task.views.pages import render_page

HEADER = ["settings", "seeds", "solved", "failed", "accuracy %", "loss"]
OPTIONAL = {"token_accuracy": "tokens %", "held_out_accuracy": "held out %"}
BY_LENGTH = "Accuracy % by length; per token where each position has an answer"


def summary(groups: list[Group]) -> tuple[list[str], list[list[str]]]:
    header, rows = list(HEADER), [summary_row(group) for group in groups]
    for field, title in OPTIONAL.items():
        found = [[getattr(outcome, field) for outcome in group.ended] for group in groups]
        if any(share is not None for shares in found for share in shares):
            header.append(title)
            for row, shares in zip(rows, found, strict=True):
                row.append(_percents([share for share in shares if share is not None]))
    return header, rows


def length_summary(groups: list[Group]) -> tuple[list[str], list[list[str]]]:
    lengths, rows = groups[0].runs[0][0].lengths, []
    for title, lines in length_panels(groups).items():
        for line, seeds in lines.items():
            rows.append([f"{title}: {line}", *(_percents(seeds.get(n, [])) for n in lengths)])
    return ["settings", *map(str, lengths)], rows


def length_panels(groups: list[Group]) -> dict[str, dict[str, dict[int, list[float]]]]:
    """By task, then by the other settings, then by length: each seed's accuracy."""
    panels: dict[str, dict[str, dict[int, list[float]]]] = {}
    guesses: dict[str, dict[int, list[float]]] = {}
    for group in groups:
        config, lengths = group.config, group.runs[0][0].lengths
        peers = [g.config for g in groups if g.config.task == config.task]
        words = [word.partition("=") for word in group.label.split()]
        line = " ".join(
            f"{name}={value}"
            for name, _, value in words
            if len({getattr(peer, name, None) for peer in peers}) > 1
            and value not in ("None", "False")
        )
        figure = make_task(config).answer_kind.figures[-1]
        seeds = {n: found for n in lengths if (found := group.at_length(n, figure))}
        panels.setdefault(config.task, {})[line or "base"] = seeds
        guess = {n: found[:1] for n in lengths if (found := group.at_length(n, "guessing"))}
        guesses[config.task] = dict(sorted((guess | guesses.get(config.task, {})).items()))
    return {task: lines | {sweep_charts.GUESSING: guesses[task]} for task, lines in panels.items()}


def length_chart(groups: list[Group]) -> Figure:
    trained = {group.config.task: make_task(group.config).max_len for group in groups}
    return sweep_charts.by_length(length_panels(groups), trained)


def _percents(shares: list[float]) -> str:
    return mean_and_spread([100 * share for share in shares], ".1f")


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
        for length in job.lengths:
            figures = outcome.lengths.get(str(length)) or {}
            for name in ("accuracy", "token_accuracy", "guessing"):
                row[f"{name}_at_{length}"] = figures.get(name)
        left_out = "curve", "savepath", "lengths"
        rows.append({key: _inert(value) for key, value in row.items() if key not in left_out})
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
        charts = (
            sweep_charts.learning_curves(curves, limits),
            sweep_charts.comparison(scores, limits),
        )
        pictures.append([_embedded(chart) for chart in charts])
    settings = [settings_in(group.config, "task", "model", "recipe") for group in groups]
    shared = {k: v for k, v in settings[0].items() if all(other[k] == v for other in settings)}
    ranks = {i: _rank(group) for i, group in enumerate(groups) if group.losses}
    has_lengths = groups[0].runs[0][0].lengths and any(group.losses for group in groups)
    return render_page(
        "report.html",
        name=name,
        results=summary(groups),
        best=max(ranks, key=ranks.__getitem__) if ranks and len(groups) > 1 else None,
        shared={k: v for k, v in shared.items() if k != "seed" and v is not None},
        lengths=has_lengths
        and (BY_LENGTH, length_summary(groups), _embedded(length_chart(groups))),
        pictures=pictures,
        failures=[run for group in groups for run in group.runs if run[1].error],
    )


def _rank(group: Group) -> tuple[float, float]:
    return float(np.mean(group.accuracies)), -float(np.mean(group.losses))


def _embedded(figure: Figure) -> str:
    return base64.b64encode(render(figure)).decode()
