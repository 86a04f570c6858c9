"""Heatmaps of one input, drawn with Pillow. Matplotlib would take longer than the training."""

import io
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw, ImageFont

if TYPE_CHECKING:
    from signal_task.analysis.example import Example

SHOWN_STEPS, BINS = 24, 12  # a longer input shows its first steps singly and the rest in bins
# One hue from light to dark reads the same with any colour vision, and in print.
RAMP = np.array([(247, 251, 255), (158, 202, 225), (49, 130, 189), (8, 48, 107)])
# A palette image is quick to encode and small: 64 shades of the ramp, then 8 of each ink.
SHADES, INK, SIGNAL_INK = 64, 64, 72
PALETTE = np.concatenate([
    np.stack([np.interp(np.linspace(0, 3, SHADES), range(4), channel) for channel in RAMP.T], 1),
    np.linspace((255, 255, 255), (20, 24, 32), 8),
    np.linspace((255, 255, 255), (200, 70, 0), 8),
]).astype(np.uint8)  # fmt: skip
CELL, TOP, BAR_WIDTH = 26, 80, 14


@dataclass(frozen=True)
class Heatmap:
    title: str
    caption: str
    values: np.ndarray  # (rows, steps)
    letters: str  # the input, along the top
    signals: int
    rows: list[str] | None = None  # None if the rows are the steps too


def example_heatmaps(example: "Example") -> dict[str, Heatmap]:
    """Every picture of an example, by file name."""
    axis = example.input, example.signals
    heads = len(example.decoder_attention)
    rows = [
        f"{name}, head {head}" if heads > 1 else name
        for head in range(heads)
        for name in example.output_names
    ]
    answers = f"predicted {str(example.prediction)[1:-1]}; truth {str(example.truth)[1:-1]}"
    weights = example.decoder_attention.reshape(len(rows), -1)
    maps = {"decoder_attention": Heatmap("Decoder attention", answers, weights, *axis, rows)}
    for layer, layer_heads in enumerate(example.self_attention):
        for head, weights in enumerate(layer_heads):
            maps[f"encoder_attention_layer_{layer}_head_{head}"] = Heatmap(
                f"Self-attention, layer {layer}, head {head}",
                "each row attends to the columns", weights, *axis,
            )  # fmt: skip
    if example.position_norms is not None:
        norms = example.position_norms[None]
        maps["position_norms"] = Heatmap(
            "Positional vectors", "length at each step", norms, *axis, ["L2 norm"]
        )
    return maps


def to_png(heatmap: Heatmap) -> bytes:
    letters, signals = heatmap.letters, heatmap.signals
    starts = _column_starts(len(letters))
    sizes = np.diff(starts, append=len(letters))
    values = np.add.reduceat(heatmap.values, starts, axis=1) / sizes
    if heatmap.rows is None:
        values = np.add.reduceat(values, starts, axis=0) / sizes[:, None]
    labels = [
        letters[start] if size == 1 else "…" for start, size in zip(starts, sizes, strict=True)
    ]
    rows = heatmap.rows or [
        f"{start}  {label}" for start, label in zip(starts, labels, strict=True)
    ]
    caption = heatmap.caption + ("; … is the mean of a range of steps" if sizes.max() > 1 else "")

    left = 20 + max(_glyphs(row, 13).shape[1] for row in [*rows, "step"])
    right, bottom = left + CELL * len(labels), TOP + CELL * len(rows)
    bar_bottom = max(bottom, TOP + CELL + 18)
    width = max(
        max(right, left + 50) + 90,
        24 + _glyphs(caption, 13).shape[1],
        24 + _glyphs(heatmap.title, 17).shape[1],
    )
    canvas = np.full((bottom + 46, width), INK, dtype=np.uint8)  # INK + 0 is white

    def write(text: str, x: int, y: int, size: int = 13, align: float = 0, ink: int = INK) -> None:
        """`y` is the middle of the text; `align` is 0 for its left edge at `x`, 1 for its right."""
        glyphs = _glyphs(text, size)
        x, y = x - int(align * glyphs.shape[1]), y - len(glyphs) // 2
        canvas[y : y + len(glyphs), x : x + glyphs.shape[1]] = ink + glyphs

    write(heatmap.title, 12, 18, 17)
    write(caption, 12, 40)
    for i, (start, label) in enumerate(zip(starts, labels, strict=True)):
        x, ink = left + CELL * i + CELL // 2, SIGNAL_INK if start < signals else INK
        write(f"[{label}]" if start < signals else label, x, TOP - 12, 15, 0.5, ink)
        if start < 1000 or i % 2:  # longer numbers would touch
            write(str(start), x, bottom + 10, 11, 0.5)
    write("step", left - 8, bottom + 10, 11, 1)
    if signals:
        write("[ ] marks the signal", left, bottom + 30, 13, 0, SIGNAL_INK)
    for i, row in enumerate(rows):
        ink = SIGNAL_INK if heatmap.rows is None and starts[i] < signals else INK
        write(row, left - 8, TOP + CELL * i + CELL // 2, 13, 1, ink)

    values = np.nan_to_num(values, posinf=0)
    highest = float(values.max()) or 1.0
    shades = np.rint(values / highest * (SHADES - 1)).astype(np.uint8)
    cells = canvas[TOP:bottom, left:right]
    cells[:] = shades.repeat(CELL, 0).repeat(CELL, 1)
    cells[::CELL] = cells[:, ::CELL] = INK
    bar = np.linspace(SHADES - 1, 0, bar_bottom - TOP)[:, None]
    canvas[TOP:bar_bottom, right + 14 : right + 14 + BAR_WIDTH] = bar
    for share, y in [(1, TOP + 5), (0.5, (TOP + bar_bottom) // 2), (0, bar_bottom - 5)]:
        write(f"{share * highest:.3g}", right + 20 + BAR_WIDTH, y, 11)

    image, png = Image.fromarray(canvas), io.BytesIO()
    image.putpalette(PALETTE.tobytes())
    image.save(png, "PNG", compress_level=4)
    return png.getvalue()


def _column_starts(steps: int) -> np.ndarray:
    if steps <= SHOWN_STEPS + BINS:
        return np.arange(steps)
    bins = np.linspace(SHOWN_STEPS, steps, BINS, endpoint=False).astype(int)
    return np.concatenate([np.arange(SHOWN_STEPS), bins])


@lru_cache(maxsize=1024)
def _glyphs(text: str, size: int) -> np.ndarray:
    """(height, width): how much ink each pixel of the text has, from 0 to 7."""
    font = _font(size)
    image = Image.new("L", (int(font.getlength(text)) + 1, size + 4))
    ImageDraw.Draw(image).text((0, 0), text, fill=255, font=font)
    return np.asarray(image) // 32


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
