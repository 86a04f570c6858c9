"""A comparison's files: its tables, its picture and its page."""

from statistics import fmean

import numpy as np
from matplotlib.figure import Figure

from signal_task.analysis.example import run_example
from signal_task.checkpoints import read_checkpoint
from signal_task.config.seeds import stream
from signal_task.results.scores import Example
from signal_task.runs.folders import CHECKPOINT
from signal_task.sweeps import report
from signal_task.sweeps.running import write_tables
from signal_task.sweeps.scorecard import TIMES, Scorecard, whole_points
from signal_task.system.files import write_atomically
from signal_task.views.charts import scorecard as charts
from signal_task.views.charts.base import render
from signal_task.views.pages import render_page
from signal_task.views.tables import as_csv, as_latex, as_markdown, markdown_text

SHOWN_TASK, SHOWN_LENGTH = "flip_flop", 16


def write_scorecard(card: Scorecard) -> None:
    notes = "".join(f"- {markdown_text(note)}\n" for note in card.notes)
    write_tables(card, {
        "scorecard.csv": as_csv(card.scores) if card.scores else "",
        "table.md": f"{as_markdown(*card.table)}\n{card.caption}\n\n{notes}",
        "table.tex": f"% {card.caption}\n{as_latex(*card.table)}",
    })  # fmt: skip
    whole, task = overview(card), SHOWN_TASK if SHOWN_TASK in card.tasks else card.tasks[0]
    examples = _examples(card, task)
    first = card.groups[0].config.flat("model", "recipe")
    page = render_page(
        "scorecard.html",
        card=card,
        overview=report.embedded(whole),
        by_length=report.embedded(_by_length(card)),
        attention=report.embedded(charts.attention_by_row(examples)) if examples else None,
        shown=(task, next(iter(examples.values())).input if examples else ""),
        chosen=report.chosen(card.groups, card.choices) if any(card.choices) else None,
        baseline={name: value for name, value in first.items() if name not in ("lr", "seed")},
    )
    write_atomically(card.path / "scorecard.png", render(whole))
    write_atomically(card.path / "report.html", page)


def overview(card: Scorecard) -> Figure:
    means, labels = [], []
    for name in card.names:
        places = [(name, task, times) for task in card.tasks for times in TIMES]
        means.append([fmean(card.of(*place) or [np.nan]) for place in places])
        labels.append([
            "-" if np.isnan(mean) else f"{whole_points(mean)}{card.mark(*place)}"
            for mean, place in zip(means[-1], places, strict=True)
        ])  # fmt: skip
    return charts.overview(np.array(means), labels, card.names, card.tasks, TIMES)


def _by_length(card: Scorecard) -> Figure:
    panels: dict[str, dict[str, dict[int, list[float]]]] = {task: {} for task in card.tasks}
    for row in card.scores:
        for line, figure in [(row["name"], "accuracy"), (charts.GUESSING, "guessing")]:
            if row[figure] is not None:
                seeds = panels[row["task"]].setdefault(line, {}).setdefault(row["length"], [])
                seeds.append(row[figure])
    return charts.labelled_lines(panels, card.names)


def _examples(card: Scorecard, name_of_task: str) -> dict[str, Example]:
    """Each row's first seed, on one short input."""
    task, found = card.cells[card.names[0], name_of_task].task, {}
    length = min(task.lengths, key=lambda length: abs(length - SHOWN_LENGTH))
    tokens = task.source.examples(stream(0, "example"), 1, length, public=True)[0]
    for name in card.names:
        job, outcome = card.cells[name, name_of_task].runs[0]
        if outcome.status == "done" and (job.folder / CHECKPOINT).exists():
            found[name] = run_example(read_checkpoint(job.folder).model, task, tokens, write=False)
    return found
