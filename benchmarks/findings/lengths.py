"""A table and a picture for each question about inputs longer than those of training."""

from dataclasses import asdict
from tempfile import TemporaryDirectory

from matplotlib.figure import Figure

from benchmarks.findings.runs import Section, checkpoints, finished, markdown, percents
from signal_task.api import train
from signal_task.proof.counting.every_input import score_length
from signal_task.proof.prove import prove
from signal_task.views.charts.base import length_axes, new_figure
from signal_task.views.charts.scores import bag_triangles
from signal_task.views.charts.sweeps import band

LENGTHS = [10, 20, 100, 1000]


def length() -> Section:
    """The first group is configs/long.yaml. Each of the others changes it in one way."""
    groups = finished("long", "length")
    figure, (ingredients, others) = new_figure(11, 4.8, columns=2)
    base, rows = asdict(groups[0].config), []
    for group in groups:
        changes = {
            k: v for k, v in asdict(group.config).items() if v != base[k] and k != "savepath"
        }
        name = " ".join(f"--{k} {str(v).lower()}" for k, v in changes.items()) or "long.yaml"
        samples = 200 if changes else 1000
        results = [
            [
                score_length(c.model, c.task, c.config, n, samples, every=False).scores
                for c in checkpoints(group)
            ]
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
            [others if "pos_enc" in changes else ingredients] if changes else [ingredients, others]
        ):
            band(axes, LENGTHS, shares["balanced"], name)
    for axes, title in [(ingredients, "Without one ingredient"), (others, "With another scheme")]:
        length_axes(axes, LENGTHS, base["max_len"])
        axes.set(title=title, ylabel="accuracy on count-balanced inputs")
        axes.legend(
            loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2, frameon=False, fontsize=9
        )
    far_names = [f"{n:,} {kind}" for kind in ("uniform", "balanced") for n in LENGTHS[2:]]
    return markdown(["Accuracy %", "10 balanced", *far_names, "Seeds at 99%"], rows), figure


def proved() -> Section:
    found = {
        c.config.seed: prove(c.model, c.task, c.config) for c in checkpoints(*finished("proved"))
    }
    margins = [proof.margin for proof in found.values() if proof and proof.margin]
    others = ", ".join(f"{seed}: {proof.verdict}" for seed, proof in found.items() if not proof)
    spread = " to ".join(f"{int(10 * x) / 10}" for x in (min(margins), max(margins)))
    row = [f"0 to {len(found) - 1}", len(margins), spread, others or "none"]
    return markdown(["Seeds", "Proved", "Margins", "Others"], [row]), None


def soft() -> Section:
    lengths, wrong, runs = [], 0, checkpoints(*finished("long"))
    for run in runs:
        proof = prove(run.model, run.task, run.config)
        every = score_length(run.model, run.task, run.config, 1000, samples=1).every_input
        assert every
        lengths += [proof.counterexample.length] if proof.counterexample else []
        wrong += every.wrong_bags
        print(run.config.seed, proof.verdict, proof.counterexample, every.wrong_bags)
    row = [f"{wrong:,}", f"{len(lengths)} of {len(runs)}", f"{min(lengths):,} to {max(lengths):,}"]
    return markdown(["Wrong bags of 1,000 letters", "Refuted", "At length"], [row]), wrong_bags()


def wrong_bags() -> Figure:
    """Of a model that lacks an ingredient, so that there is something to see."""
    with TemporaryDirectory() as folder:
        run = train("long", log_length=False, savepath=folder, verbose=False)
    every = score_length(run.model, run.task, run.config, 100, samples=1).every_input
    assert every
    return bag_triangles(every, 100, run.task)
