"""Charts of scores, as PNG. Figures are made without pyplot, so no display is needed."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

if TYPE_CHECKING:
    from signal_task.analysis.evaluate import Evaluation
    from signal_task.analysis.lengths import LengthResult

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
MAX_CONFUSION_CELLS = 100


def new_figure(
    width: float, height: float, columns: int = 1, rows: int = 1
) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width, height), layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_prop_cycle(color=COLOURS)
    return figure, panels


def png_of(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110, metadata={"Software": None})
    return buffer.getvalue()


def shade(axes: Axes, shares: np.ndarray, labels: list[list[str]] | None, **options: Any) -> Any:
    """A grid of values from 0 to 1, with a label in each cell if there are any."""
    for row, texts in enumerate(labels or []):
        for column, text in enumerate(texts):
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, text, ha="center", va="center", fontsize=8, color=colour)
    return axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, **options)


def length_axes(axes: Axes, lengths: list[int], trained: int) -> None:
    axes.axvline(trained, color="grey", linestyle=":", label="longest in training")
    axes.set(xscale="log", xlabel="letters after the signal", ylabel="accuracy", ylim=(-0.03, 1.03))
    axes.set_xticks(lengths, [f"{length:,}" for length in lengths])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def confusion_matrix(evaluation: Evaluation) -> bytes:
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
    title = f"{evaluation.errors:,} wrong of {evaluation.inputs:,} inputs"
    axes.set(xlabel="predicted count", ylabel="true count", title=title)
    figure.colorbar(image, label="share of the row")
    return png_of(figure)


def accuracy_by_length(results: list[LengthResult], trained: int) -> bytes:
    figure, (axes,) = new_figure(7, 4)
    ran = [row for row in results if row.scores]
    for name, label, style in [("uniform", "uniform", "o-"), ("balanced", "count-balanced", "s--")]:
        accuracies = [row.scores[name].accuracy for row in ran]
        axes.plot([row.length for row in ran], accuracies, style, label=f"{label} inputs")
    if refused := [row.length for row in results if not row.scores]:
        axes.plot(refused, [0] * len(refused), "kx", label="too long for the position table")
    length_axes(axes, [row.length for row in results], trained)
    axes.set_title("Accuracy by length")
    axes.legend(frameon=False)
    return png_of(figure)
