"""What all charts share. Figures are made without pyplot, so no display is needed."""

import io
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import NullLocator, PercentFormatter

from signal_task.views.charts.fonts import font_with, legible

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
DARK_BLUE = 0.715  # Above this share of "Blues", white text has more contrast than black.
# A decorator. A user's matplotlibrc must not change a chart, nor a `$` turn a name into a formula.
styled = matplotlib.style.context(["default", {"text.parse_math": False}])


class Chart(Figure):
    def draw(self, renderer: Any) -> None:
        for text in self.findobj(Text):
            if not (typed := text.get_text()).isascii():
                fonts = {font[0] for x in typed if (font := font_with(x))}
                text.set(text=legible(typed), fontfamily=["DejaVu Sans", *sorted(fonts)])
        super().draw(renderer)

    def _repr_png_(self) -> bytes:
        """A notebook shows it even if pyplot was never imported."""
        return render(self)


def new_figure(
    width: float, height: float, columns: int = 1, rows: int = 1
) -> tuple[Figure, list[Axes]]:
    figure = Chart(figsize=(width, height), layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_prop_cycle(color=COLOURS)
    return figure, panels


@styled
def render(figure: Figure, form: str = "png") -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=form, dpi=110)
    return buffer.getvalue()


def ink_on(share: float) -> str:
    return "white" if share > DARK_BLUE else "black"


def shade(axes: Axes, shares: np.ndarray, labels: list[list[str]] | None, **options: Any) -> Any:
    """A grid of values from 0 to 1, with a label in each cell if there are any."""
    for row, texts in enumerate(labels or []):
        for column, text in enumerate(texts):
            colour = ink_on(shares[row, column])
            axes.text(column, row, text, ha="center", va="center", fontsize=8, color=colour)
    return axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, **options)


def length_axes(axes: Axes, lengths: list[int], trained: int) -> None:
    axes.axvline(trained, color="grey", linestyle=":", label="longest in training")
    axes.set(xscale="log", xlabel="length", ylabel="accuracy", ylim=(-0.03, 1.03))
    log_ticks(axes, [trained, *lengths], most=5)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def log_ticks(axes: Axes, values: list[int], most: int) -> None:
    """In their order, each value gets a label if there is room for it on the logarithmic axis."""
    ticks, room = values[:1], (max(values) / min(values)) ** (1 / most)
    for value in values:
        if all(max(value, tick) / min(value, tick) > room for tick in ticks):
            ticks.append(value)
    axes.set_xticks(ticks, [f"{value:,}" for value in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
