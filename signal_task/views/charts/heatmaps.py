"""The heatmaps as a matplotlib Figure, for notebooks and for vector formats."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from signal_task.views.charts.base import new_figure, styled
from signal_task.views.charts.heatmap_images import Grid, Heatmap, binned

MOST_PANELS = 24


@styled
def heatmap_figure(heatmaps: list[Heatmap]) -> Figure:
    """Square maps stand in rows of up to three, and strips on rows of their own."""
    shown = [(heatmap, binned(heatmap)) for heatmap in heatmaps[:MOST_PANELS]]
    squares = [i for i, (heatmap, _) in enumerate(shown) if heatmap.rows is None]
    columns = min(3, max(1, len(squares)))
    rows = [[i] * columns for i, (heatmap, _) in enumerate(shown) if heatmap.rows]
    side = max(
        [4.2, *(0.2 * len(grid.labels) * max(map(len, grid.labels)) ** 0.7 for _, grid in shown)]
    )
    heights = [0.25 * len(shown[row[0]][1].rows) + 0.1 for row in rows]
    for start in range(0, len(squares), columns):
        rows.append((squares[start : start + columns] + [-1] * columns)[:columns])
        heights.append(0.8 * side)
    figure, unused = new_figure((side + 1) * columns, sum(heights) + 1.15 * len(rows) or 1)
    unused[0].remove()
    if not shown:
        figure.suptitle("This model has no attention and no positional vectors")
        return figure
    mosaic = [[str(i) if i >= 0 else "." for i in row] for row in rows]
    panels = figure.subplot_mosaic(mosaic, height_ratios=heights)  # type: ignore[arg-type]
    for i, (heatmap, grid) in enumerate(shown):
        axes = panels[str(i)]
        image = draw_weights(axes, grid)
        marked = [f"[{x}]" if j < heatmap.signals else x for j, x in enumerate(grid.labels)]
        ticks = [f"{x}\n{start}" for x, start in zip(marked, grid.starts, strict=True)]
        axes.set_xticks(range(len(ticks)), ticks, fontsize=8)
        axes.set_yticks(range(len(grid.rows)), grid.rows, fontsize=8)
        axes.set_title(f"{heatmap.title}\n{grid.caption}", fontsize=10)
        label = "position; [ ] marks the signal" if heatmap.signals else "position"
        axes.set_xlabel(label, fontsize=8)
        aspect = 20 if heatmap.rows is None else math.ceil(3 * len(grid.rows))
        figure.colorbar(
            image, ax=axes, aspect=aspect, ticks=[grid.bottom, 0, grid.top], format="%.2g", pad=0.02
        )
    return figure


def draw_weights(axes: Axes, grid: Grid) -> AxesImage:
    """Blue is above zero, and red below it."""
    colours = "RdBu" if grid.bottom else "Blues"
    return axes.imshow(grid.values, cmap=colours, vmin=grid.bottom, vmax=grid.top, aspect="auto")
