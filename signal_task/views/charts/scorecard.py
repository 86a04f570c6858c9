"""The pictures of a comparison. Each names its rows where they stand, and so needs no legend."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from signal_task.results.scores import Example
from signal_task.views.charts.base import COLOURS, length_axes, new_figure, shade, styled
from signal_task.views.charts.heatmap_images import binned, example_heatmaps
from signal_task.views.charts.heatmaps import draw_weights
from signal_task.views.charts.sweeps import GUESSING, LIMIT_STYLE

MOST_MAPS = 4  # of one row
LABEL_INCHES = 0.16


@styled
def overview(
    means: np.ndarray,
    labels: list[list[str]],
    names: list[str],
    tasks: list[str],
    times: Sequence[int],
) -> Figure:
    """`means` has a row for each name, and a column for each task and multiple of its length."""
    columns = means.shape[1]
    figure, (axes,) = new_figure(max(6, 2.2 + 0.48 * columns), 1.5 + 0.32 * len(names))
    shade(axes, np.nan_to_num(means), labels, aspect="auto")
    axes.set_yticks(range(len(names)), [_short(name) for name in names])
    axes.set_xticks(range(columns), [f"{x}×" for x in times] * len(tasks), fontsize=8)
    axes.set_xlabel("times the trained length; 0 is guessing, and ▲ ▼ differ from the first row")
    above = axes.secondary_xaxis("top")
    above.set_ticks(np.arange(len(tasks)) * len(times) + (len(times) - 1) / 2, tasks)
    above.tick_params(length=0)
    for edge in range(len(times), columns, len(times)):
        axes.axvline(edge - 0.5, color="white", linewidth=5)
    axes.axhline(0.5, color="white", linewidth=5)
    return figure


@styled
def labelled_lines(
    panels: dict[str, dict[str, dict[int, list[float]]]], names: list[str]
) -> Figure:
    """`panels` has each seed's accuracy by title, line and length. A line is the seeds' mean."""
    columns, height = min(2, len(panels)), max(2.6, 1 + LABEL_INCHES * (len(names) + 1))
    rows = -(-len(panels) // columns)
    figure, grid = new_figure(10, rows * height, columns, rows)
    for axes, (title, panel) in zip(grid, panels.items(), strict=False):
        ends = []
        for name, seeds in panel.items():
            means = [float(np.mean(x)) for x in seeds.values()]
            style = LIMIT_STYLE if name == GUESSING else {"color": COLOURS[names.index(name) % 8]}
            axes.plot(list(seeds), means, marker=".", **style)
            ends.append((means[-1], max(seeds), name, style["color"]))
        if lengths := sorted({length for seeds in panel.values() for length in seeds}):
            length_axes(axes, lengths, lengths[0])
        _label_ends(axes, sorted(ends), LABEL_INCHES / (height - 0.9))
        axes.set_title(title)
    for axes in grid[len(panels) :]:
        axes.remove()
    return figure


def _label_ends(axes: Axes, ends: list[tuple[float, int, str, str]], gap: float) -> None:
    """Each label stands beside its line's end, or as near as the others let it."""
    heights: list[float] = []
    for end, *_ in ends:
        heights.append(max(end, heights[-1] + gap if heights else 0))
    for above, (end, length, name, colour) in enumerate(reversed(ends)):
        height = heights.pop()
        axes.annotate(
            _short(name), (length, end), (1.08, min(height, 1 - above * gap)),
            textcoords=("axes fraction", "data"), va="center", fontsize=8,
            arrowprops={"arrowstyle": "-", "color": colour, "relpos": (0, 0.5), "linewidth": 0.8},
        )  # fmt: skip


@styled
def attention_by_row(examples: dict[str, Example]) -> Figure:
    """A row of pictures for each name: its first heads, on one input."""
    figure, grid = new_figure(10, 2.3 * len(examples), MOST_MAPS, len(examples))
    for row, (name, example) in enumerate(examples.items()):
        maps = [x for x in example_heatmaps(example).values() if x.rows is None][:MOST_MAPS]
        panels = grid[MOST_MAPS * row : MOST_MAPS * (row + 1)]
        for axes, heatmap in zip(panels, maps, strict=False):
            cells = binned(heatmap)
            figure.colorbar(draw_weights(axes, cells), format="%.2g").ax.tick_params(labelsize=7)
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_ticks(range(len(cells.labels)), cells.labels, fontsize=6)
            axes.tick_params(length=0)
            axes.set_title(f"{_short(name)}\n{heatmap.title.partition(', ')[2]}", fontsize=9)
        for axes in panels[len(maps) :]:
            axes.set_axis_off()
        if not maps:
            panels[0].text(0, 0.5, f"{_short(name)} has no\nmatrix of weights", fontsize=9)
    return figure


def _short(name: str) -> str:
    return name if len(name) <= 30 else f"…{name[-29:]}"
