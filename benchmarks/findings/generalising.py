"""A table for each question about inputs that training never saw."""

import json
import subprocess
import sys
from pathlib import Path

from matplotlib.ticker import PercentFormatter
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from benchmarks.findings.runs import Section, finished, markdown, percents
from signal_task.sweeps.scores import Group
from signal_task.system.files import write_atomically
from signal_task.views.charts.base import new_figure
from signal_task.views.charts.sweeps import band

PUBLISHED = {4: "68.1 ± 1.7", 16: "95.6 ± 1.5", 32: "98.2 ± 0.6"}  # Behrens et al., five runs
PARTS = {"trained_on": "pairs trained on", "held_out": "pairs held out"}


def _held_out(group: Group) -> list[float]:
    return group.of("held_out_accuracy")


def holdout() -> Section:
    rows = []
    for group in finished("holdout"):
        share = group.config.holdout
        left = round((1 - share) * (group.task.source.count(group.config.max_len) or 0))
        solved = f"{group.solved} of {len(group.runs)}"
        rows.append([share, f"{left:,}", solved, percents(_held_out(group), ".3f")])
    return markdown(["`holdout`", "Inputs left", "Exact seeds", "Held-out accuracy %"], rows), None


def grokking() -> Section:
    figure, panels = new_figure(10, 3.8, columns=2)
    rows = []
    for group, axes in zip(finished("grokking"), panels, strict=True):
        logs = [EventAccumulator(str(job.folder)).Reload() for job, _ in group.runs]
        reached = []
        for part, label in PARTS.items():
            curves = [log.Scalars(f"accuracy/val_{part}") for log in logs]
            by_step = [[point.value for point in points] for points in zip(*curves, strict=True)]
            band(axes, [point.step for point in curves[0]], by_step, label)
            firsts = (next((p.step for p in curve if p.value >= 0.99), None) for curve in curves)
            steps = sorted(step for step in firsts if step)
            ends = dict.fromkeys(f"{step:,}" for step in steps[:1] + steps[-1:])
            reached.append(" to ".join(ends) or "never")
        decay, held = group.config.weight_decay, _held_out(group)
        axes.set(title=f"Weight decay {decay:g}", xlabel="step", ylabel="accuracy", ylim=(0, 1.03))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        passed = f"{sum(share >= 0.99 for share in held)} of {len(held)}"
        rows.append([f"{decay:g}", *reached, percents(held, ".1f"), passed])
    panels[0].legend(frameon=False, loc="lower right")
    header = ["Weight decay", *(f"Step of 99% on {label}" for label in PARTS.values())]
    return markdown([*header, "Held-out accuracy %", "Seeds that end at 99%"], rows), figure


def paper() -> Section:
    ours = {group.config.hidden: group for group in finished("histogram")}
    rows = [
        [
            width,
            published,
            percents([_papers_model(width, seed) for seed in range(3)], ".1f"),
            percents([outcome.token_accuracy or 0 for outcome in ours[width].ended], ".1f"),
        ]
        for width, published in PUBLISHED.items()
    ]
    header = ["Width", "Published", "Their model, run here", "Our layers, 7,800 steps"]
    return markdown(header, rows), None


def _papers_model(width: int, seed: int) -> float:
    result = Path("sweeps", "paper", f"hidden_{width}_seed_{seed}", "accuracy.json")
    if not result.exists():
        flags = f"--hidden={width}", f"--seed={seed}", f"--savepath={result.parent}"
        printed = subprocess.check_output([sys.executable, "examples/histogram_paper.py", *flags])
        write_atomically(result, printed.splitlines()[-1])
    return float(json.loads(result.read_bytes())["accuracy"])
