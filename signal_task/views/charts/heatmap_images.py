"""Heatmaps of one input, drawn with Pillow. Matplotlib would take longer than the training."""

import io
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from signal_task.config.settings import SOFTMAX
from signal_task.results.scores import Example
from signal_task.tasks.text import answers_text
from signal_task.views.charts.fonts import font_with, legible

SHOWN_POSITIONS, BINS = (
    24,
    12,
)  # a longer input shows its first positions singly and the rest in bins
# One hue from light to dark reads the same with any colour vision, and in print.
RAMP = np.array([(247, 251, 255), (158, 202, 225), (49, 130, 189), (8, 48, 107)])
# A palette image is quick to encode and small: 64 shades of the ramp, 8 of each ink, and 64
# of orange for values below zero.
SHADES, INK, SIGNAL_INK, NEGATIVE = 64, 64, 72, 80
PALETTE = np.concatenate([
    np.stack([np.interp(np.linspace(0, 3, SHADES), range(4), channel) for channel in RAMP.T], 1),
    np.linspace((255, 255, 255), (20, 24, 32), 8),
    np.linspace((255, 255, 255), (200, 70, 0), 8),
    np.linspace(RAMP[0], (166, 54, 3), SHADES),
]).astype(np.uint8)  # fmt: skip
CELL, TOP = 20, 66
ANSWER_ROWS, ANSWER_COLUMNS = 40, 62
CARD_WIDTH = 330  # of a TensorBoard card, which garbles the text of a wider picture by shrinking it


@dataclass(frozen=True)
class Heatmap:
    title: str
    caption: str
    values: np.ndarray  # (rows, positions)
    letters: Sequence[str]  # the input, along the top
    signals: int
    rows: list[str] | None = None  # None if the rows are the positions too
    top: float | None = None  # the value in the darkest shade; None for the highest that is there


@dataclass(frozen=True)
class Grid:
    """A heatmap with few enough columns to draw."""

    values: np.ndarray
    starts: np.ndarray  # each column's first position
    labels: list[str]
    rows: list[str]
    caption: str
    top: float
    bottom: float  # It is 0, or else −top, so that zero is in the middle of the scale.


def example_heatmaps(example: Example) -> dict[str, Heatmap]:
    """Every picture of an example, by file name."""
    axis, maps = (example.symbols, example.signals), {}

    def top(weights: list[np.ndarray]) -> float:
        """Even attention must look pale, and maps that stand side by side must compare."""
        return min(1, max([3 / len(example.symbols), *(float(x.max()) for x in weights)]))

    if heads := len(example.decoder_attention):
        rows = [
            f"{name}, head {head}".removeprefix("count, ") if heads > 1 else name
            for head in range(heads)
            for name in example.output_names
        ]
        said, truth = (
            answers_text(x, example.class_names) for x in (example.prediction, example.truth)
        )
        weights = example.decoder_attention.reshape(len(rows), -1)
        title, scale = ("Gates", 1) if example.gated else ("Decoder attention", top([weights]))
        caption = f"predicted {said}; truth {truth}"
        maps["decoder_attention"] = Heatmap(title, caption, weights, *axis, rows, scale)
    shared = top([x for x in example.self_attention if x.size and _are_shares(x)])
    for layer, layer_heads in enumerate(example.self_attention):
        kind = "Self-attention" if example.mixers[layer] == SOFTMAX else example.mixers[layer]
        for head, weights in enumerate(layer_heads):
            maps[f"encoder_attention_layer_{layer}_head_{head}"] = Heatmap(
                f"{kind}, layer {layer}, head {head}", "each row attends to the columns",
                weights, *axis, top=shared if _are_shares(layer_heads) else None,
            )  # fmt: skip
    if example.position_norms is not None:
        norms = example.position_norms[None]
        maps["position_norms"] = Heatmap(
            "Positional vectors", "length at each position", norms, *axis, ["L2 norm"]
        )
    return maps


def _are_shares(weights: np.ndarray) -> bool:
    return bool(weights.min() >= 0 and weights.sum(-1).max() < 1.001)


def binned(heatmap: Heatmap, single: int = SHOWN_POSITIONS, bins: int = BINS) -> Grid:
    letters, positions = heatmap.letters, len(heatmap.letters)
    starts = np.arange(positions)
    if positions > single + bins:
        rest = np.linspace(single, positions, bins, endpoint=False).astype(int)
        starts = np.concatenate([starts[:single], rest])
    sizes = np.diff(starts, append=positions)
    values = np.add.reduceat(heatmap.values, starts, axis=1) / sizes
    if heatmap.rows is None:
        values = np.add.reduceat(values, starts, axis=0) / sizes[:, None]
    values = np.nan_to_num(values, posinf=0)
    labels = [
        legible(letters[int(i)]) if size == 1 else "…"
        for i, size in zip(starts, sizes, strict=True)
    ]
    rows = [*map(legible, heatmap.rows or [])] or [
        f"{i}  {label}" for i, label in zip(starts, labels, strict=True)
    ]
    caption = legible(heatmap.caption) + "; … is a range's mean" * bool(sizes.max() > 1)
    top = heatmap.top or float(abs(values).max()) or 1.0
    return Grid(values, starts, labels, rows, caption, top, -top if values.min() < 0 else 0)


def to_card(heatmap: Heatmap) -> bytes:
    """Draws the heatmap with smaller cells, and then with fewer, until it fits a TensorBoard
    card."""
    heatmap = replace(heatmap, caption=textwrap.shorten(heatmap.caption, 34, placeholder="…"))
    for single, bins, cell in [(24, 12, CELL), (24, 12, 17), (24, 12, 14), (9, 4, 16), (5, 3, 16)]:
        canvas = _draw(heatmap, binned(heatmap, single, bins), 1, cell)
        if canvas.pixels.shape[1] <= CARD_WIDTH:
            break
    return canvas.png()


def answer_card(heatmap: Heatmap, rows: Sequence[int]) -> bytes:
    """Draws only the rows that write the answer, and none of them is averaged. The columns are
    too narrow for letters, so that each key can keep its own."""
    rows, letters = list(rows[:ANSWER_ROWS]), heatmap.letters
    names = [f"{i}  {textwrap.shorten(letters[i], 7, placeholder=letters[i][:6])}" for i in rows]
    part = replace(
        heatmap, values=heatmap.values[rows], rows=names, caption="rows that write the answer"
    )
    grid = binned(part, 0, ANSWER_COLUMNS)
    return _draw(part, grid, 1, 14, min(CELL, 3 * ANSWER_COLUMNS // len(grid.starts))).png()


def to_png(heatmap: Heatmap, zoom: int = 1) -> bytes:
    return _draw(heatmap, binned(heatmap), zoom, CELL).png()


def _draw(heatmap: Heatmap, grid: Grid, zoom: int, height: int, cell: int = 0) -> "_Canvas":
    starts, labels, rows, signals = grid.starts, grid.labels, grid.rows, heatmap.signals
    needed = max(height, *(_width(label, 13) + 2 for label in labels))
    cell = cell or needed
    left = 12 + max(_width("position", 10), *(_width(row, 12) for row in rows))
    right, bottom = left + cell * len(labels), TOP + height * len(rows)
    width = max(
        right + 52, left + 130, 12 + _width(grid.caption, 12), 12 + _width(heatmap.title, 15)
    )
    canvas = _Canvas(width, bottom + 40, zoom)
    canvas.write(heatmap.title, 6, 14, 15)
    canvas.write(grid.caption, 6, 33)
    for i, (start, label) in enumerate(zip(starts, labels, strict=True)):
        x, marked = left + cell * i + cell // 2, start < signals
        if cell >= needed:
            canvas.write(f"[{label}]" if marked else label, x, TOP - 10, 13, 0.5, marked)
        if i % -(-(14 if start < 100 else 22) // cell) == 0:  # or the numbers would touch
            canvas.write(str(start), x, bottom + 9, 10, 0.5)
    for i, row in enumerate(rows):
        marked = heatmap.rows is None and starts[i] < signals
        canvas.write(row, left - 6, TOP + height * i + height // 2, 12, 1, marked)
    canvas.write("position", left - 6, bottom + 9, 10, 1)
    if signals:
        canvas.write("[ ] marks the signal", left, bottom + 27, marked=True)

    highest, bar_height = grid.top, max(bottom - TOP, 36)
    canvas.shade((grid.values / highest).clip(-1, 1), left, TOP, cell, height, ruled=True)
    scale = np.linspace(highest, grid.bottom, bar_height)
    canvas.shade(scale[:, None] / highest, right + 8, TOP, 10, 1)
    for down, value in enumerate([highest, (highest + grid.bottom) / 2, grid.bottom]):
        y = TOP + 4 + down * (bar_height - 8) // 2
        canvas.write(f"{value:.{3 if highest >= 1 else 2}g}", right + 22, y, 10)
    return canvas


class _Canvas:
    """Palette indices. Places and sizes are given in pixels at zoom 1."""

    def __init__(self, width: int, height: int, zoom: int) -> None:
        self.zoom = zoom
        self.pixels = np.full((height * zoom, width * zoom), INK, dtype=np.uint8)  # no ink: white

    def write(
        self, text: str, x: int, y: int, size: int = 12, align: float = 0, marked: bool = False
    ) -> None:
        """`y` is the middle of the text. `align` is 0 for its left edge at `x`, 1 for its right."""
        glyphs = _glyphs(text, size * self.zoom)
        x, y = x * self.zoom - int(align * glyphs.shape[1]), y * self.zoom - len(glyphs) // 2
        self._paste(glyphs + (SIGNAL_INK if marked else INK), max(x, 0), y)

    def shade(
        self, shares: np.ndarray, x: int, y: int, width: int, height: int, ruled: bool = False
    ) -> None:
        """A grid of cells, one for each value from −1 to 1."""
        width, height = width * self.zoom, height * self.zoom
        shades = np.rint(abs(shares) * (SHADES - 1)) + NEGATIVE * (shares < 0)
        cells = shades.astype(np.uint8).repeat(height, 0).repeat(width, 1)
        if ruled:
            cells[::height] = cells[:, ::width] = INK
        self._paste(cells, x * self.zoom, y * self.zoom)

    def png(self) -> bytes:
        image, buffer = Image.fromarray(self.pixels), io.BytesIO()
        image.putpalette(PALETTE.tobytes())
        image.save(buffer, "PNG", compress_level=4)
        return buffer.getvalue()

    def _paste(self, block: np.ndarray, x: int, y: int) -> None:
        area = self.pixels[y : y + len(block), x : x + block.shape[1]]
        area[:] = block[: area.shape[0], : area.shape[1]]


def _width(text: str, size: int) -> int:
    return int(_glyphs(text, size).shape[1])


@lru_cache(maxsize=1024)
def _glyphs(text: str, size: int) -> np.ndarray:
    """(height, width): how much ink each pixel of the text has, from 0 to 7."""
    rare = "".join(sorted({x for x in text if not x.isascii()} - {"…"}))
    found = rare and font_with(rare + "0")
    font = ImageFont.truetype(found[1], size) if found else _font(size)
    image = Image.new("L", (int(font.getlength(text)) + 1, size * 4 // 3))
    ImageDraw.Draw(image).text((0, 0), text, fill=255, font=font)
    return np.asarray(image) // 32


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
