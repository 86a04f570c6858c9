"""A table and a picture for each question about inputs of the training length."""

from collections import Counter

import torch
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from benchmarks.findings.runs import (
    SCORE_HEADER,
    Section,
    checkpoints,
    finished,
    markdown,
    percents,
    pick,
    score_cells,
    uniform_inputs,
)
from signal_task.analysis.interpret.mechanism import find_mechanism
from signal_task.analysis.interpret.patching import patch_by_position
from signal_task.sweeps.report import curves_of, limits_of
from signal_task.sweeps.scores import Group, mean_and_spread
from signal_task.views.charts.base import new_figure
from signal_task.views.charts.sweeps import band, comparison, learning_curves
from signal_task.views.explanation import verdict

TASKS = (
    "counting", "difference", "histogram", "reverse", "sort", "parity", "first_equals_last",
    "modular_addition",
)  # fmt: skip


def _scores(title: str, groups: dict[str, Group]) -> str:
    return markdown([title, *SCORE_HEADER], [[name, *score_cells(g)] for name, g in groups.items()])


def _curves(groups: dict[str, Group]) -> Figure:
    return learning_curves(
        {k: curves_of(g) for k, g in groups.items()}, limits_of([*groups.values()])
    )


def exactness() -> Section:
    ours, tutorial = finished("default", "six_layers", "positions"), finished("tutorial")
    groups = {
        "ours": pick(ours, pos_enc="learned"),
        "ours, 6 layers": pick(ours, pos_enc="learned", num_enc_layers=6),
        "ours, 4 heads": pick(ours, pos_enc="learned", heads=4),
    }
    for layers, suffix in [(1, ""), (6, ", 6 layers")]:
        for lr in ("1e-2", "1e-3"):
            group = pick(tutorial, pos_enc="learned", num_enc_layers=layers, lr=float(lr))
            groups[f"tutorial, {lr}{suffix}"] = group
    return _scores("Recipe", groups), _curves({k: g for k, g in groups.items() if "heads" not in k})


def depth() -> Section:
    groups = finished("default", "depth", "six_layers")
    rows, signal, others = [], [], []
    for group in groups:
        found, followed = [], []
        for checkpoint in checkpoints(group):
            clean = uniform_inputs(checkpoint, 500)
            changed = clean.clone()
            changed[:, 0] = (clean[:, 0] + 1 + torch.arange(len(clean)) % 2) % 3
            if patching := patch_by_position(checkpoint.model, clean, changed, signals=1):
                found.append(patching)
            followed.append(find_mechanism(checkpoint.model, checkpoint.task, 1000).followed)
        signal.append([patching.signal[-1] for patching in found])
        others.append([patching.other_steps[-1] for patching in found])
        verdicts = Counter(map(verdict, found)) + Counter(
            {"no answer changed": len(group.runs) - len(found)}
        )
        counted = ", ".join(f"{n} {name}" for name, n in verdicts.most_common())
        layers = group.config.num_enc_layers
        shares = map(percents, [signal[-1], others[-1]])
        rows.append([layers, score_cells(group)[0], *shares, counted, percents(followed)])

    figure, (axes,) = new_figure(7, 3.6)
    depths = [group.config.num_enc_layers for group in groups]
    band(axes, depths, signal, "restoring the signal alone")
    band(axes, depths, others, "restoring all the other positions")
    axes.set(
        xticks=depths, xlabel="encoder layers", ylabel="answers that return", ylim=(-0.03, 1.03)
    )
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    header = ["Layers", "Exact seeds", "Signal restored, %", "Others restored, %", "Seeds"]
    header.append("Follows the attention, %")
    return markdown(header, rows), figure


def blind() -> Section:
    tuned, positions = finished("blind"), finished("positions")
    groups = {"default, no positions": pick(positions, pos_enc="none"), "blind.yaml": tuned[0]}
    ((loss, accuracy),) = limits_of(tuned)
    rows = [
        [
            name,
            *score_cells(g)[1:],
            mean_and_spread([x - loss for x in g.losses], ".4f"),
            f"{max(g.losses) - loss:.4f}",
        ]
        for name, g in groups.items()
    ]
    rows.append(["the exact limit", f"{100 * accuracy:.4f}", f"{loss:.4f}", "", ""])
    scores = {name: (g.accuracies, g.losses) for name, g in groups.items()}
    header = ["Model", *SCORE_HEADER[1:], "Loss above the limit", "Worst seed"]
    return markdown(header, rows), comparison(scores, [(loss, accuracy)])


def positions() -> Section:
    groups, named = finished("default", "positions"), {}
    for group in groups:
        config = group.config
        larger = ", larger model" if config.num_enc_layers > 1 else ""
        if larger or not config.heads:
            named[("causal mask only" if config.causal else config.pos_enc) + larger] = group
    scores = {name: (g.accuracies, g.losses) for name, g in named.items()}
    return _scores("Position", named), comparison(scores, limits_of(groups))


def three_signals() -> Section:
    names = {None: "plain attention", 1: "one projected head", 4: "four heads"}
    named = {names[group.config.heads]: group for group in finished("three_signals")}
    return _scores("Attention", named), _curves(named)


def tasks() -> Section:
    rows = []
    for name in TASKS:
        group = finished(name)[0]
        print(name, errors := [outcome.errors or 0 for outcome in group.ended])
        wrong = " to ".join(dict.fromkeys(f"{x:,}" for x in (min(errors), max(errors))))
        first = group.ended[0]
        inputs = f"{first.inputs:,}" if first.exhaustive else f"{first.inputs:,} sampled"
        rows.append([f"`{name}`", inputs, wrong])
    return markdown(["Preset", "Inputs", "Wrong, on seeds 0 to 4"], rows), None
