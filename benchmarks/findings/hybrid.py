"""The hybrid on the Chomsky tasks: its scores, and which of its layers does the work."""

from collections.abc import Iterator

import numpy as np
import torch
from matplotlib.axes import Axes

from benchmarks.findings.mixers import draw_map
from benchmarks.findings.runs import Section, finished, markdown
from signal_task.analysis.batching import answers, read_taps
from signal_task.analysis.example import run_example
from signal_task.checkpoints import Checkpoint, read_checkpoint
from signal_task.config.seeds import stream
from signal_task.labels import IGNORED
from signal_task.nn.taps import patch
from signal_task.sweeps import hierarchy
from signal_task.sweeps.report import length_chart
from signal_task.views.charts.base import new_figure

ABLATED_LENGTH, ABLATED_INPUTS, SHOWN_LENGTH = 101, 100, 9


def scores() -> Section:
    """The last row, of seconds, is left out, as it belongs to one machine at one time."""
    groups = finished("chomsky")
    header, rows, _ = hierarchy.table(groups)
    hybrids = [group for group in groups if hierarchy.model_name(group) == "hybrid"]
    return markdown(header, rows[:-1]), length_chart(hybrids)


def solved() -> Iterator[Checkpoint]:
    """The best seed of each task that the hybrid solves."""
    for group in finished("chomsky"):
        seeds = list(hierarchy.unseen_scores([group])[group.label].values())
        if hierarchy.model_name(group) == "hybrid" and max(seeds) >= hierarchy.SOLVED:
            yield read_checkpoint(group.runs[int(np.argmax(seeds))][0].folder)


@torch.no_grad()
def without_each_mixer(run: Checkpoint) -> list[float]:
    """The share of right tokens with all mixers, and then with each replaced by its mean."""
    kind = run.task.answer_kind
    rows = kind.rows(run.task.sample(stream(0, "explain"), ABLATED_INPUTS, ABLATED_LENGTH))
    tokens, labels = torch.from_numpy(rows), torch.from_numpy(kind.labels(rows))
    taps = [f"encoder.layers.{i}.attention.heads" for i in range(run.config.num_enc_layers)]
    means = [{tap: x.mean(0)} for tap, x in read_taps(run.model, tokens, taps).items()]
    shares = []
    for edits in [{}, *means]:
        with patch(run.model, edits):
            right = answers(run.model, tokens) == labels
        shares.append(right[labels != IGNORED].float().mean().item())
    return shares


def layers() -> Section:
    runs, rows = list(solved()), []
    mixers = runs[0].config.mixer.split(",")
    figure, grid = new_figure(10, 3.2 * -(-len(runs) // 3), columns=3, rows=-(-len(runs) // 3))
    for run, axes in zip(runs, grid, strict=False):
        name = run.config.task.removeprefix("chomsky_").replace("_", " ")
        whole, *left = without_each_mixer(run)
        needed = [f"`{x}`" for x, share in zip(mixers, left, strict=True) if share < whole - 0.1]
        rows.append([name, *(f"{100 * x:.0f}" for x in (whole, *left)), ", ".join(needed)])
        layer = int(np.argmin(left))
        _draw_layer(axes, run, layer, f"{name}\n{mixers[layer]}")
    for axes in grid[len(runs) :]:
        axes.remove()
    return markdown(["Task", "Whole", *(f"No `{x}`" for x in mixers), "Needs"], rows), figure


@torch.no_grad()
def _draw_layer(axes: Axes, run: Checkpoint, layer: int, title: str) -> None:
    """The weights of the head that is most decided in the slots, or else the mixer's output."""
    typed = run.task.sample(stream(0, "example"), 1, SHOWN_LENGTH)
    example = run_example(run.model, run.task, typed[0])
    symbols, heads = example.symbols, example.self_attention[layer]
    if len(heads):
        head = int(heads[:, typed.shape[1] :].max(-1).mean(-1).argmax())
        draw_map(axes, heads[head], symbols, f"{title}, head {head}")
        return
    tap = f"encoder.layers.{layer}.attention.heads"
    rows = torch.from_numpy(run.task.answer_kind.rows(typed))
    output = read_taps(run.model, rows, [tap])[tap][0, 0].numpy()  # (n, hidden)
    alike = np.corrcoef(output)
    draw_map(axes, alike, symbols, f"{title}, likeness of outputs")
