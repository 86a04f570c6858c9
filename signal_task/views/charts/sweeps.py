"""Charts that compare settings over seeds. A limit is a (loss, accuracy) pair."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from signal_task.views.charts.base import COLOURS, length_axes, new_figure, styled

MOST_CURVES = len(COLOURS)
LIMIT_STYLE: dict[str, Any] = {"color": "#444444", "linestyle": "--", "linewidth": 1}
LIMIT_LABEL = "order-blind limit"
GUESSING = "guessing"


def band(
    axes: Axes, x: Sequence[float], values: list[list[float]], label: str, opacity: float = 0.18
) -> None:
    """Each seed is a dot. Their mean is a line, in a band from the lowest to the highest."""
    (line,) = axes.plot(x, [np.mean(v) for v in values], label=label)
    places = np.repeat(x, [len(v) for v in values])
    seeds = [seed for v in values for seed in v]
    axes.scatter(places, seeds, s=9, color=line.get_color(), alpha=0.6, linewidths=0)
    low, high = [min(v) for v in values], [max(v) for v in values]
    axes.fill_between(x, low, high, color=line.get_color(), alpha=opacity, linewidth=0)


@styled
def learning_curves(
    curves: dict[str, list[np.ndarray]], limits: list[tuple[float, float]]
) -> Figure:
    """A curve has rows of (step, loss, accuracy). One that diverged just ends early."""
    figure, panels = new_figure(10, 3.8 + 0.13 * len(curves), columns=2)
    for column, (axes, name) in enumerate(zip(panels, ["loss", "accuracy"], strict=True)):
        for label, runs in curves.items():
            seen = defaultdict(list)
            for step, *values in (point for run in runs for point in run):
                seen[step].append(values[column])
            band(
                axes, sorted(seen), [seen[step] for step in sorted(seen)], textwrap.fill(label, 45)
            )
        for i, limit in enumerate(limits):
            axes.axhline(limit[column], label=None if i else LIMIT_LABEL, **LIMIT_STYLE)
        axes.set(xlabel="step", title=f"Validation {name}")
        axes.set_xlim(left=0)
    panels[0].set_ylim(0, min(panels[0].get_ylim()[1], 4))  # a blow-up must not flatten the rest
    panels[1].yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(
        *panels[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=2,
        frameon=False,
    )
    return figure


@styled
def comparison(
    scores: dict[str, tuple[list[float], list[float]]], limits: list[tuple[float, float]]
) -> Figure:
    """`scores` has each setting's (accuracies, losses). A dot is a seed."""
    figure, (left, right) = new_figure(10, 1.5 + 0.45 * len(scores), columns=2)
    for column, (axes, name) in enumerate([(left, "Accuracy"), (right, "Loss")]):
        for row, both in enumerate(scores.values()):
            dots(axes, row, both[column], COLOURS[0])
        for i, limit in enumerate(limits):
            axes.axvline(limit[1 - column], label=None if i else LIMIT_LABEL, **LIMIT_STYLE)
        axes.set(title=f"{name} of each seed", ylim=(len(scores) - 0.5, -0.5))
        names = [textwrap.fill(name, 40) for name in scores]
        axes.set_yticks(range(len(scores)), names if axes is left else [""] * len(names))
        axes.grid(axis="y", color="#eeeeee")
    left.xaxis.set_major_formatter(PercentFormatter(1))
    left.locator_params(axis="x", nbins=5)  # close scores get long labels
    low, high = left.get_xlim()
    left.set_xticks([tick for tick in left.get_xticks() if max(0, low) <= tick <= min(1, high)])
    if limits:
        figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", frameon=False)
    return figure


def dots(
    axes: Axes, row: float, values: list[float], colour: str, label: str | None = None
) -> None:
    """Fanned out a little, so that equal values can be counted."""
    rows = row + np.linspace(-0.2, 0.2, len(values) + 2)[1:-1]
    axes.plot(values, rows, "o", color=colour, alpha=0.7, markersize=5, label=label)


@styled
def by_length(
    panels: dict[str, dict[str, dict[int, list[float]]]], trained: dict[str, int]
) -> Figure:
    """`panels` has each seed's accuracy by title, line and length. "guessing" is drawn apart."""
    columns = min(2 if len(panels) < 7 else 3, len(panels))
    rows = -(-len(panels) // columns)
    lines = list(dict.fromkeys(line for panel in panels.values() for line in panel))
    side_by_side = 2 if max(map(len, lines), default=0) > 30 else 4
    figure, grid = new_figure(
        10,
        (3.2 if columns < 3 else 2.4) * rows + 0.4 + 0.2 * (2 + len(lines) // side_by_side),
        columns,
        rows,
    )
    handles: dict[str, Any] = {}
    for axes, (title, panel) in zip(grid, panels.items(), strict=False):
        for line, seeds in panel.items():
            if line == GUESSING:
                means = [np.mean(x) for x in seeds.values()]
                axes.plot(list(seeds), means, label=line, marker="x", **LIMIT_STYLE)
                continue
            i = [x for x in lines if x != GUESSING].index(line)
            axes.set_prop_cycle(color=[COLOURS[i % 8]], linestyle=[["-", ":", "-."][i // 8 % 3]])
            band(axes, list(seeds), list(seeds.values()), textwrap.fill(line, 50), opacity=0.07)
        length_axes(axes, sorted({n for seeds in panel.values() for n in seeds}), trained[title])
        if columns < 3:
            axes.set_title(title)
        else:  # There is room only for a short title.
            axes.set_title(textwrap.fill(title, 36), fontsize=9)
        handles |= dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    for axes in grid[len(panels) :]:
        axes.remove()
    figure.legend(
        handles.values(),
        handles,
        loc="outside lower center",
        ncols=side_by_side,
        frameon=False,
        fontsize=9,
    )
    return figure
