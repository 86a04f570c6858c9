"""A table and a picture for each question of the page, but for the tutorial's claims."""

from collections import Counter
from dataclasses import asdict

import torch
from matplotlib.ticker import PercentFormatter

from benchmarks.findings.runs import (
    SCORE_HEADER,
    Section,
    checkpoints,
    markdown,
    percents,
    pick,
    score_cells,
    uniform_inputs,
)
from signal_task.analysis.lengths import evaluate_length
from signal_task.analysis.patching import patch_by_step
from signal_task.sweeps.outcomes import Group, mean_and_spread
from signal_task.sweeps.report import curves_of, limits_of
from signal_task.views.charts import length_axes, new_figure, png_of
from signal_task.views.explanation import verdict
from signal_task.views.sweep_charts import band, comparison, learning_curves

LENGTHS = [10, 20, 100, 1000]


def _scores(title: str, groups: dict[str, Group]) -> str:
    return markdown([title, *SCORE_HEADER], [[name, *score_cells(g)] for name, g in groups.items()])


def _curves(groups: dict[str, Group]) -> bytes:
    return learning_curves(
        {k: curves_of(g) for k, g in groups.items()}, limits_of([*groups.values()])
    )


def exactness(ours: list[Group], tutorial: list[Group]) -> Section:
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


def depth(groups: list[Group]) -> Section:
    rows, signal, others = [], [], []
    for group in groups:
        found = []
        for checkpoint in checkpoints(group):
            clean = uniform_inputs(checkpoint, 500)
            changed = clean.clone()
            changed[:, 0] = (clean[:, 0] + 1 + torch.arange(len(clean)) % 2) % 3
            if patching := patch_by_step(checkpoint.model, clean, changed, signals=1):
                found.append(patching)
        signal.append([patching.signal[-1] for patching in found])
        others.append([patching.other_steps[-1] for patching in found])
        verdicts = Counter(map(verdict, found)) + Counter(
            {"no answer changed": len(group.runs) - len(found)}
        )
        counted = ", ".join(f"{n} {name}" for name, n in verdicts.most_common())
        layers = group.config.num_enc_layers
        rows.append(
            [layers, score_cells(group)[0], percents(signal[-1]), percents(others[-1]), counted]
        )

    figure, (axes,) = new_figure(7, 3.6)
    depths = [group.config.num_enc_layers for group in groups]
    band(axes, depths, signal, "restoring step 0 alone")
    band(axes, depths, others, "restoring all the other steps")
    axes.set(
        xticks=depths, xlabel="encoder layers", ylabel="answers that return", ylim=(-0.03, 1.03)
    )
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    header = ["Layers", "Exact seeds", "Step 0 restored, %", "Others restored, %", "Seeds"]
    return markdown(header, rows), png_of(figure)


def blind(tuned: list[Group], positions: list[Group]) -> Section:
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


def positions(groups: list[Group]) -> Section:
    named = {}
    for group in groups:
        config = group.config
        larger = ", larger model" * (config.num_enc_layers > 1)
        if larger or not config.heads:
            named[("causal mask only" if config.causal else config.pos_enc) + larger] = group
    scores = {name: (g.accuracies, g.losses) for name, g in named.items()}
    return _scores("Position", named), comparison(scores, limits_of(groups))


def three_signals(groups: list[Group]) -> Section:
    names = {None: "plain attention", 1: "one projected head", 4: "four heads"}
    named = {names[group.config.heads]: group for group in groups}
    return _scores("Attention", named), _curves(named)


def length(groups: list[Group]) -> Section:
    """The first group is configs/long.yaml. Each of the others changes it in one way."""
    figure, (ingredients, schemes) = new_figure(11, 4.8, columns=2)
    base, rows = asdict(groups[0].config), []
    for group in groups:
        changes = {
            k: v for k, v in asdict(group.config).items() if v != base[k] and k != "savepath"
        }
        name = " ".join(f"--{k} {str(v).lower()}" for k, v in changes.items()) or "long.yaml"
        samples = 200 if changes else 1000
        results = [
            [evaluate_length(c.model, c.task, n, samples).scores for c in checkpoints(group)]
            for n in LENGTHS
        ]
        shares = {
            kind: [[scores[kind].accuracy for scores in seeds] for seeds in results]
            for kind in ("uniform", "balanced")
        }
        far = [seeds for by_length in shares.values() for seeds in by_length[2:]]
        passed = sum(min(seed) >= 0.99 for seed in zip(*far, strict=True))
        cells = [percents(seeds, ".1f") for seeds in [shares["balanced"][0], *far]]
        rows.append([f"`{name}`", *cells, f"{passed} of {len(group.runs)}"])
        for axes in (
            [schemes if "pos_enc" in changes else ingredients]
            if changes
            else [ingredients, schemes]
        ):
            band(axes, LENGTHS, shares["balanced"], name)
    for axes, title in [(ingredients, "Without one ingredient"), (schemes, "With another scheme")]:
        length_axes(axes, LENGTHS, base["max_len"])
        axes.set(title=title, ylabel="accuracy on count-balanced inputs")
        axes.legend(
            loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2, frameon=False, fontsize=9
        )
    far_names = [f"{n:,} {kind}" for kind in ("uniform", "balanced") for n in LENGTHS[2:]]
    return markdown(["Accuracy %", "10 balanced", *far_names, "Seeds at 99%"], rows), png_of(figure)
