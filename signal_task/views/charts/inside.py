"""Figures of the logit lens, and of a head's QK and OV matrices."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from signal_task.views.charts.base import new_figure, shade, styled
from signal_task.views.explanation import site_label

MOST_LABELS = 40  # on one axis


@styled
def lens_figure(
    chances: np.ndarray, sites: list[str], outputs: list[str], classes: list[str], notes: list[str]
) -> Figure:
    """`chances` is (sites, outputs, classes). A long row is shown from its end."""
    first = max(0, len(outputs) - MOST_LABELS)
    chances = chances[:, first:]
    cell = 0.25 + 0.07 * max(map(len, [*classes, *outputs]))
    figure, (axes,) = new_figure(max(7, 3 + cell * chances.shape[1]), 2.2 + 0.4 * len(sites))
    likeliest = [[classes[i] for i in row] for row in chances.argmax(-1)]
    image = shade(axes, chances.max(-1), likeliest, aspect="auto")
    axes.set_xticks(range(chances.shape[1]), outputs[first:])
    axes.set_yticks(range(len(sites)), [site_label(site) for site in sites])
    axes.set_title("Logit lens: the likeliest answer after each layer")
    axes.set_xlabel(f"read at, from position {first} on" if first else "read at")
    figure.colorbar(image, label="its probability")
    _footnote(figure, notes)
    return figure


@styled
def circuits_figure(
    name: str,
    qk: np.ndarray,
    ov: np.ndarray,
    tokens: list[str],
    classes: list[str],
    notes: list[str],
) -> Figure:
    side = min(8, 4 + 0.1 * len(tokens))
    figure, (left, right) = new_figure(2 * side + 1, side + 0.6 + 0.2 * len(notes), columns=2)
    _matrix(left, qk, tokens, tokens, "attention score")
    left.set(title=f"QK of {name}", xlabel="key token", ylabel="query token")
    _matrix(right, ov, tokens, classes, "added to the logit")
    right.set(title=f"OV of {name}", xlabel="answer", ylabel="token attended to")
    _footnote(figure, notes)
    return figure


def _matrix(
    axes: Axes, values: np.ndarray, rows: Sequence[str], columns: Sequence[str], meaning: str
) -> None:
    top = float(np.abs(values).max()) or 1
    image = axes.imshow(values, cmap="RdBu", vmin=-top, vmax=top, aspect="auto")
    for axis, names in [(axes.yaxis, rows), (axes.xaxis, columns)]:
        every = -(-len(names) // MOST_LABELS)
        axis.set_ticks(range(0, len(names), every), names[::every], fontsize=8)
    if max(map(len, columns)) > 1:
        axes.tick_params(axis="x", rotation=90)
    axes.figure.colorbar(image, ax=axes, label=meaning)


def _footnote(figure: Figure, notes: list[str]) -> None:
    width = int(15 * figure.get_figwidth())
    figure.supxlabel("\n".join(textwrap.fill(note, width) for note in notes), fontsize=8)
