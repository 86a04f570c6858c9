"""The pictures of `test.py --plot`."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from signal_task.results.proofs import EveryInput
from signal_task.results.scores import Evaluation, LengthResult
from signal_task.tasks import Task
from signal_task.views.captions import answer_noun
from signal_task.views.charts.base import COLOURS, length_axes, new_figure, render, shade, styled
from signal_task.views.charts.fonts import legible
from signal_task.views.charts.heatmap_images import example_heatmaps, to_png
from signal_task.views.charts.heatmaps import heatmap_figure
from signal_task.views.proofs import every_input_text
from signal_task.views.scores import Report, sample_names

MAX_CONFUSION_CELLS = 100


@styled
def pictures(report: Report, form: str) -> dict[str, bytes]:
    task = report.checkpoint.task
    drawn = {
        name: to_png(heatmap, zoom=2) if form == "png" else render(heatmap_figure([heatmap]), form)
        for name, heatmap in example_heatmaps(report.example).items()
    }
    figures = {}
    if isinstance(report.evaluation, Evaluation):
        figures["confusion_matrix"] = confusion_matrix(report.evaluation, task)
    if report.lengths:
        figures["accuracy_by_length"] = accuracy_by_length(report.lengths, task)
    for row in report.lengths:
        if row.every_input and row.every_input.triangle is not None:
            figures[f"bags_{row.length}"] = bag_triangles(row.every_input, row.length, task)
    return drawn | {name: render(figure, form) for name, figure in figures.items()}


def confusion_matrix(evaluation: Evaluation, task: Task) -> Figure:
    pairs, times = np.array(list(evaluation.confusion)), list(evaluation.confusion.values())
    low, high = pairs.min() - 0.5, pairs.max() + 0.5
    cells = min(int(high - low), MAX_CONFUSION_CELLS)
    counts, *_ = np.histogram2d(pairs[:, 0], pairs[:, 1], cells, [(low, high)] * 2, weights=times)
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    figure, (axes,) = new_figure(7.5, 6.3)
    if pairs.min() == 0 and cells <= 13:
        image = shade(axes, shares, [[f"{n:.0f}" if n else "" for n in row] for row in counts])
    else:
        image = shade(axes, shares, None, extent=(low, high, high, low))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(13, integer=True))
    if task.class_names and pairs.min() == 0 and cells <= 26:
        axes.set_xticks(range(cells), [*map(legible, task.class_names[:cells])])
        axes.set_yticks(range(cells), [*map(legible, task.class_names[:cells])])
    title = f"{evaluation.errors:,} wrong of {evaluation.inputs:,} inputs"
    axes.set(
        xlabel=f"predicted {answer_noun(task)}", ylabel=f"true {answer_noun(task)}", title=title
    )
    figure.colorbar(image, label="share of the row")
    return figure


def accuracy_by_length(results: list[LengthResult], task: Task) -> Figure:
    figure, (axes,) = new_figure(7, 4)
    ran = [row for row in results if row.scores]
    for name, label, style in zip(
        ["uniform", "balanced"], sample_names(task), ["o-", "s--"], strict=False
    ):
        accuracies = [row.scores[name].accuracy for row in ran]
        axes.plot([row.length for row in ran], accuracies, style, label=f"{label} inputs")
    if refused := [row.length for row in results if not row.scores]:
        axes.plot(refused, [0] * len(refused), "kx", label="no score at this length")
    length_axes(axes, [row.length for row in results], task.max_len)
    axes.set_title("Accuracy by length")
    axes.legend(frameon=False)
    return figure


@styled
def bag_triangles(every: EveryInput, length: int, task: Task) -> Figure:
    """A point is a bag, and a corner is the bag of one letter alone."""
    assert every.triangle is not None
    side = every.triangle.shape[1] - 1
    corners = np.array([(0, 0), (1, 0), (0.5, 0.75**0.5)])
    first, second = np.nonzero(np.add(*np.indices(every.triangle.shape[1:])) <= side)
    points = np.column_stack([first, second, side - first - second]) / side @ corners
    figure, panels = new_figure(max(6.5, 3.6 * len(every.triangle)), 4.2, len(every.triangle))
    for axes, letter, marked in zip(panels, task.symbols, every.triangle, strict=False):
        wrong, size = marked[first, second], min(14, 230 / side)
        right = points[~wrong].T
        axes.plot(*right, "o", label="right", color="#cfe2f3", ms=size, mew=0, rasterized=side > 30)
        axes.plot(*points[wrong].T, "s", label="wrong", color=COLOURS[1], ms=max(size, 4), mew=0)
        for name, (x, y) in zip(task.symbols, corners, strict=True):
            axes.text(x, y + (0.07 if y else -0.08), f"all {name}", ha="center", va="center")
        first_of = "first signal" if task.signals > 1 else "signal"
        axes.set(title=f"{first_of} {letter}" if task.signals else "", aspect="equal")
        axes.set(xlim=(-0.1, 1.1), ylim=(-0.14, 1))
        axes.set_axis_off()
    note = "a mark covers several bags, and is wrong if any is" if side < length else None
    figure.suptitle(f"Length {length:,}: {every_input_text(every)}", wrap=True)
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, title=note,
        frameon=False, markerscale=max(1, side / 60),
    )  # fmt: skip
    return figure
