"""A comparison's pictures and its page. On the page each task has a picture of its own, so that
all of it can be read on a phone."""

from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean

from matplotlib.figure import Figure

from signal_task.api import open_run
from signal_task.config.parts import mixers_of
from signal_task.config.seeds import stream
from signal_task.errors import NoAnswer, UserError
from signal_task.results.scores import Example
from signal_task.runs.folders import CHECKPOINT
from signal_task.sweeps import report
from signal_task.sweeps.scorecard import Scorecard
from signal_task.sweeps.scores import percents
from signal_task.system.files import make_writable_folder, write_atomically, write_pictures
from signal_task.views.charts import scorecard as charts
from signal_task.views.charts.base import render
from signal_task.views.pages import render_page

SHOWN_TASK, SHOWN_LENGTH = "flip_flop", 16


def write_pictures_and_page(card: Scorecard, form: str | None) -> None:
    task = SHOWN_TASK if SHOWN_TASK in card.tasks else card.tasks[0]
    examples, states, lengths = _examples(card, task), state_panels(card), _length_panels(card)
    names = list(dict.fromkeys(row.name for row in card.plan.rows))
    first = card.groups[0].config.flat("model", "recipe")
    page = render_page(
        "scorecard.html",
        card=card,
        states={x: report.embedded(charts.by_state({x: y}, names)) for x, y in states.items()},
        overviews={x: report.embedded(overview(card, [x], keyed=False)) for x in card.tasks},
        key=_key(card),
        lengths={
            x: report.embedded(charts.by_length({x: y}, card.names)) for x, y in lengths.items()
        },
        attention={
            x: report.embedded(charts.attention_by_row({x: y}, 2)) for x, y in examples.items()
        },
        shown=(task, next(iter(examples.values())).input if examples else ""),
        chosen=report.chosen(card.choices),
        baseline={name: value for name, value in first.items() if name not in ("lr", "seed")},
    )
    write_atomically(card.path / "scorecard.png", render(overview(card, card.tasks)))
    write_atomically(card.path / "report.html", page)
    if form:
        figures = {
            "scorecard": overview(card, card.tasks),
            "lengths": charts.by_length(lengths, card.names) if lengths else None,
            "state": charts.by_state(states, names) if states else None,
            "attention": charts.attention_by_row(examples, 4) if examples else None,
        }
        make_writable_folder(card.path / "charts")
        write_pictures(
            card.path / "charts", {k: render(x, form) for k, x in figures.items() if x}, form
        )


def overview(card: Scorecard, tasks: Sequence[str], keyed: bool = True) -> Figure:
    places = [(task, length) for task in tasks for length in card.plan.lengths]
    cells = {
        name: [
            charts.Cell(
                fmean(seeds) if (seeds := card.of(name, *place)) else None,
                percents(seeds, 0) + card.cells[name, place[0]].lacking(seeds),
                card.marks.get((name, *place), ""),
            )
            for place in places
        ]
        for name in card.names
    }
    baselines = sum(row.name == card.plan.rows[0].name for row in card.plan.rows)
    return charts.overview(cells, tasks, card.plan.lengths, baselines, _key(card) if keyed else "")


def _key(card: Scorecard) -> str:
    seeds = len(card.plan.sweep.seeds)
    key = f"Mean ± standard deviation over {seeds} seeds." if seeds > 1 else "One seed."
    key += " 0 is guessing, and 100 is all right. 1× is the longest length of training."
    marks = f" ▲ ▼: an established gap to {card.plan.rows[0].name}. ?: a large gap that is not."
    return key + marks if card.can_mark else key


def _length_panels(card: Scorecard) -> charts.Panels:
    panels: charts.Panels = {}
    for score in card.scores if len(card.plan.lengths) > 1 else ():
        line = panels.setdefault(score["task"], {}).setdefault(score["name"], {})
        line.setdefault(score["length"], []).append(score["score"])
    return panels


def state_panels(card: Scorecard) -> charts.Panels:
    """A panel for each task and length, if --vary has changed the size of some row's state. A line
    is one name at all its sizes, and rows of the same size are not pooled."""
    panels: charts.Panels = {}
    for task in card.tasks:
        for label, length in card.lengths_of(task).items():
            lines: charts.Lines = {}
            for row in card.plan.rows:
                if sizes := card.of(row.label, task, label, "state_size"):
                    is_taken = int(sizes[0]) in lines.get(row.name, {})
                    line = lines.setdefault(row.label if is_taken else row.name, {})
                    line[int(sizes[0])] = card.of(row.label, task, label, "accuracy")
            if any(len(line) > 1 for line in lines.values()):
                panels[f"{task}, length {length}"] = lines
    return panels


def _examples(card: Scorecard, column: str) -> dict[str, Example]:
    """The first seed of each row that has weights, on one short input."""
    task, found = card.cells[card.names[0], column].task, {}
    length = min(task.lengths, key=lambda length: abs(length - SHOWN_LENGTH))
    text = task.format(task.source.examples(stream(0, "example"), 1, length, public=True)[0])
    for name in card.names:
        job, outcome = card.cells[name, column].runs[0]
        has_weights = any(mixer.has_weights for mixer in mixers_of(job.config))
        if has_weights and outcome.status == "done" and (job.folder / CHECKPOINT).exists():
            with suppress(NoAnswer, UserError):  # The scores are worth a page without it.
                found[name] = open_run(job.folder).example(text)
    return found
