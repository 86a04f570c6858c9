"""A table for each question about mixers."""

import re
from functools import cache
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

import signal_task
from benchmarks.findings.runs import (
    SCORE_HEADER,
    Section,
    finished,
    markdown,
    percents,
    score_cells,
)
from signal_task.analysis.example import run_example
from signal_task.checkpoints import read_checkpoint
from signal_task.explorer.bench import CHOICES
from signal_task.sweeps.scorecard import Scorecard
from signal_task.sweeps.scorecard_report import overview, state_panels
from signal_task.sweeps.scores import Group
from signal_task.views.charts.base import new_figure
from signal_task.views.charts.scorecard import by_state

SHARED_INPUT = "w0i1w1i0i0r1i0r"
ONE_RATE = [0.01]  # that of `train`, for the tables beside the scorecard
# Each is a skill, a multiple of the trained length, and the rows that the claim is about.
CLAIMS = [
    ("prefix_parity", 1, ["delta_negative", "delta", "decay", "softmax"]),
    ("cups", 1, ["delta_negative", "delta", "decay", "softmax"]),
    ("flip_flop", 8, ["path", "rotary", "softmax"]),
    ("recall", 4, ["softmax", "linear", "delta", "decay"]),
]


@cache
def card() -> Scorecard:
    return signal_task.compare([*CHOICES["mixer"], "rotary"], out=Path("sweeps", "scorecard"))


def table_of(found: Scorecard) -> str:
    """The seconds are left out, as they belong to one machine at one time."""
    header, rows = found.table
    print("\n".join(found.notes))
    return re.sub("(?<=[▲▼?±]) | (?=±)", "", markdown(header[:-1], [row[:-1] for row in rows]))


def scorecard() -> Section:
    return table_of(card()), overview(card(), card().tasks)


def harder() -> Section:
    names = ["linear", "delta_negative", "gated_delta", "delta_product"]
    tasks = ["overwrite", "hops", "word_problem"]
    found = signal_task.compare(
        names, Path("sweeps", "harder"), tasks=tasks, rates=ONE_RATE, lengths="4x"
    )
    return table_of(found), None


def hops() -> Section:
    vary = {"hops": [1, 2], "num_enc_layers": [1, 2]}
    found = signal_task.compare(
        ["softmax"], Path("sweeps", "harder"), tasks="hops", vary=vary, rates=ONE_RATE, lengths="1x"
    )
    return table_of(found), None


def state() -> Section:
    names, vary = ["linear", "gla", "kda"], {"hidden": [16, 32, 64]}
    found = signal_task.compare(
        names, Path("sweeps", "scorecard"), tasks="recall", vary=vary, rates=ONE_RATE
    )
    print(found)
    return "", by_state(state_panels(found), ["softmax", *names])


def known() -> Section:
    rows = []
    for task, times, names in CLAIMS:
        cells = (
            f"`{x}` {percents(card().of(x, task, f'{times}×', 'accuracy'), '.1f')}" for x in names
        )
        rows.append([f"`{task}`, at {times}×", "; ".join(cells)])
    widths = (
        f"`conv` {x.config.conv}: {percents(_right(x), '.1f')}" for x in finished("convolution")
    )
    rows.append(["`recall`, with one layer", "; ".join(widths)])
    return markdown(["Skill", "Answers right, %"], rows), None


def _right(group: Group) -> list[float]:
    return [outcome.token_accuracy or 0 for outcome in group.ended]


def mqar() -> Section:
    (group,) = finished("mqar")
    rows = [
        [job.config.seed, f"{100 * (x.token_accuracy or 0):.2f}", f"{x.seconds:.0f}"]
        for job, x in group.runs
    ]
    return markdown(["Seed", "Answers right, %", "Seconds"], rows), None


def first_letter() -> Section:
    rows = [[f"`{x.config.mixer}`", *score_cells(x)] for x in finished("mixers")]
    return markdown(["Mixer", *SCORE_HEADER], rows), None


def weights() -> Section:
    """Of each mixer's first flip-flop model, the head in which the last read weighs the bit of the
    last write most."""
    figure, grid = new_figure(10, 10, columns=4, rows=4)
    panels, bit = iter(grid), SHARED_INPUT.rindex("w") + 1
    for name in CHOICES["mixer"]:
        run = read_checkpoint(card().cells[name, "flip_flop"].runs[0][0].folder)
        layers = run_example(run.model, run.task, run.task.parse(SHARED_INPUT)).self_attention
        heads = [(i, h, x) for i, layer in enumerate(layers) for h, x in enumerate(layer)]
        if heads:
            layer, head, best = max(heads, key=lambda x: _part_on(x[2][-1], bit))
            title = f"{name}\nlayer {layer}, head {head}"
            draw_map(next(panels), best, [*SHARED_INPUT], title)
    return f"The input is `{SHARED_INPUT}`.", figure


def _part_on(row: np.ndarray, position: int) -> float:
    """The convolution also shows a token to the two positions after it."""
    return float(abs(row[position : position + 3]).sum() / (abs(row).sum() + 0.1))


def draw_map(axes: Axes, values: np.ndarray, symbols: list[str], title: str) -> None:
    top = max(abs(values).max(), 1e-6)
    image = axes.imshow(values, cmap="RdBu", vmin=-top, vmax=top, aspect="auto")
    axes.figure.colorbar(image, format="%.2g").ax.tick_params(labelsize=7)
    axes.set_xticks(range(len(symbols)), symbols, fontsize=7)
    axes.set_yticks(range(len(symbols)), symbols, fontsize=7)
    axes.tick_params(length=0)
    axes.set_title(title, fontsize=9)
