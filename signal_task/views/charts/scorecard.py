"""The pictures of a comparison. Each names its rows where they stand, and so needs no legend."""

import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from signal_task.results.scores import Example
from signal_task.views.charts.base import COLOURS, ink_on, log_ticks, new_figure, shade, styled
from signal_task.views.charts.heatmap_images import binned, example_heatmaps
from signal_task.views.charts.heatmaps import draw_weights

Lines = dict[str, dict[int, list[float]]]  # each seed's value, by a line's name and then by x
Panels = dict[str, Lines]  # by title
LEADER = {"arrowstyle": "-", "relpos": (0, 0.5), "linewidth": 0.8, "linestyle": ":"}
MOST_MAPS = 4  # of one row
LABEL_INCHES, LETTER_INCHES = 0.16, 0.08  # the height of a small label, and the width of a letter


class Cell(NamedTuple):
    mean: float | None
    text: str  # the mean, and after a space whatever else there is to say
    mark: str


@styled
def overview(
    cells: dict[str, list[Cell]],
    tasks: Sequence[str],
    lengths: Sequence[str],
    baselines: int,
    key: str,
) -> Figure:
    """Each name has a cell for each task and length. The first `baselines` of them stand apart."""
    names, columns = [_short(name) for name in cells], len(tasks) * len(lengths)
    task_inches = max(1.3, 0.56 * len(lengths))
    titles = [textwrap.fill(task, int(task_inches / LETTER_INCHES) - 1) for task in tasks]
    width = 0.5 + LETTER_INCHES * max(map(len, names)) + task_inches * len(tasks)
    key = textwrap.fill(key, int(width / LETTER_INCHES * 1.1))
    text_lines = len(key.splitlines()) + max(len(title.splitlines()) for title in titles)
    figure, (axes,) = new_figure(width, 0.5 + 0.18 * text_lines + 0.36 * len(names))
    shade(
        axes, np.array([[x.mean or 0 for x in row] for row in cells.values()]), None, aspect="auto"
    )
    for y, row in enumerate(cells.values()):
        for x, cell in enumerate(row):
            mean, _, rest = cell.text.partition(" ")
            style: dict[str, Any] = {
                "ha": "center",
                "va": "center",
                "color": ink_on(cell.mean or 0),
            }
            axes.text(x, y - 0.15 * bool(rest), f"{mean} {cell.mark}".strip(), fontsize=9, **style)
            axes.text(
                x, y + 0.26, rest.replace(" of ", "/").replace("± ", "±"), fontsize=7, **style
            )
    axes.set_yticks(range(len(names)), names)
    axes.set_xticks(range(columns), [*lengths] * len(tasks), fontsize=8)
    above = axes.secondary_xaxis("top")
    above.set_ticks(np.arange(len(tasks)) * len(lengths) + (len(lengths) - 1) / 2, titles)
    above.tick_params(length=0)
    for edge in range(len(lengths), columns, len(lengths)):
        axes.axvline(edge - 0.5, color="white", linewidth=4)
    axes.axhline(baselines - 0.5, color="white", linewidth=3)
    figure.supxlabel(key, fontsize=8)
    return figure


@styled
def by_length(panels: Panels, names: list[str]) -> Figure:
    return _labelled_lines(panels, names, "length", "score")


@styled
def by_state(panels: Panels, names: list[str]) -> Figure:
    return _labelled_lines(panels, names, "numbers in the state", "answers right, %")


def _labelled_lines(panels: Panels, names: list[str], across: str, up: str) -> Figure:
    """A line is the seeds' mean, and a bar runs from the lowest seed to the highest."""
    names = list(dict.fromkeys([*names, *(name for panel in panels.values() for name in panel)]))
    columns, height = min(3, len(panels)), max(2.8, 1.1 + LABEL_INCHES * len(names))
    rows, width = -(-len(panels) // columns), 3.2 + 0.07 * max(len(_short(x)) for x in names)
    figure, grid = new_figure(columns * width, rows * height, columns, rows)
    for axes, (title, panel) in zip(grid, panels.items(), strict=False):
        ends = []
        for name, seeds in panel.items():
            x, i = sorted(n for n in seeds if seeds[n]), names.index(name)
            mean, low, high = (
                np.array([100 * f(seeds[n]) for n in x]) for f in (np.mean, min, max)
            )
            colour, dashes = COLOURS[i % len(COLOURS)], ["-", "--", ":"][i // len(COLOURS) % 3]
            axes.plot(x, mean, marker=".", color=colour, linestyle=dashes)
            axes.vlines(x, low, high, color=colour, alpha=0.4, linewidth=3)
            ends += [(mean[-1], x[-1], name, colour)] if x else []
        axes.set(xscale="log", xlabel=across, ylabel=up, yticks=range(0, 101, 25), ylim=(-3, 103))
        log_ticks(axes, sorted({n for seeds in panel.values() for n in seeds}), most=4)
        _label_ends(axes, sorted(ends), 100 * LABEL_INCHES / (height - 0.9))
        axes.set_title(textwrap.fill(title, 32), fontsize=10)
    for axes in grid[len(panels) :]:
        axes.remove()
    return figure


def _label_ends(axes: Axes, ends: list[tuple[float, int, str, str]], gap: float) -> None:
    """Each label stands beside its line's end, or as near as the others let it."""
    heights: list[float] = []
    for end, *_ in ends:
        heights.append(max(end, heights[-1] + gap if heights else 0))
    for above, (end, x, name, colour) in enumerate(reversed(ends)):
        axes.annotate(
            _short(name), (x, end), (1.08, min(heights.pop(), 100 - above * gap)),
            textcoords=("axes fraction", "data"), va="center", fontsize=8,
            arrowprops=LEADER | {"color": colour},
        )  # fmt: skip


@styled
def attention_by_row(examples: dict[str, Example], columns: int) -> Figure:
    """The first heads of each name, on one input."""
    rows = len(examples) * MOST_MAPS // columns
    figure, grid = new_figure(2.4 * columns, 2.2 * rows, columns, rows)
    for row, (name, example) in enumerate(examples.items()):
        maps = [x for x in example_heatmaps(example).values() if x.rows is None][:MOST_MAPS]
        panels = grid[MOST_MAPS * row : MOST_MAPS * (row + 1)]
        for axes, heatmap in zip(panels, maps, strict=False):
            cells = binned(heatmap)
            figure.colorbar(draw_weights(axes, cells), format="%.2g").ax.tick_params(labelsize=7)
            axes.set_xticks(range(len(cells.labels)), cells.labels, fontsize=6)
            axes.set_yticks(range(len(cells.labels)), cells.labels, fontsize=6)
            axes.tick_params(length=0)
            axes.tick_params("x", labelrotation=90 if max(map(len, cells.labels)) > 1 else 0)
            axes.set_title(f"{_short(name)}\n{heatmap.title.partition(', ')[2]}", fontsize=9)
        for axes in panels[len(maps) :]:
            axes.set_axis_off()
    return figure


def _short(name: str) -> str:
    return name if len(name) <= 30 else f"{name[:12]}…{name[-17:]}"
