"""The tutorial's claims: what each means for one seed, and the verdict over seeds."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

from benchmarks.findings.runs import Section, checkpoints, finished, markdown, pick, uniform_inputs
from signal_task.analysis.interpret.focus import decoder_focus
from signal_task.nn.taps import record
from signal_task.sweeps.scores import Group, mean_and_spread
from signal_task.views.charts.base import COLOURS, new_figure
from signal_task.views.charts.sweeps import LIMIT_STYLE, dots

UNIFORM = 100 / 11  # percent of attention on one position


@dataclass(frozen=True)
class Claim:
    text: str
    measure: str  # a key of `measure`'s result
    published: str
    line: float | None  # the published figure, for the picture
    form: str
    fully: Callable[[float], bool]
    loosely: Callable[[float], bool]

    def verdict(self, values: list[float]) -> str:
        if fmean(map(self.fully, values)) >= 0.8:
            return "holds"
        return "partly" if fmean(map(self.loosely, values)) >= 0.5 else "does not hold"


# docs/findings.md states these thresholds in words.
CLAIMS = [
    Claim(
        "1. Without positions the loss stalls near 1",
        "loss without positions",
        "0.991",
        0.991,
        ".3f",
        lambda x: 0.9 <= x <= 1.1,
        lambda x: x >= 0.8,
    ),
    Claim(
        "2. With positions the task is learned",
        "loss with positions",
        "0.015",
        0.015,
        ".3f",
        lambda x: x <= 0.05,
        lambda x: x <= 0.4,
    ),
    Claim(
        "3. The signal's vector is far longer, 1 layer",
        "norm ratio, 1 layer",
        "5.5",
        5.5,
        ".1f",
        lambda x: x >= 3,
        lambda x: x >= 1.5,
    ),
    Claim(
        "3. The same with 6 layers",
        "norm ratio, 6 layers",
        "7.3",
        7.3,
        ".1f",
        lambda x: x >= 3,
        lambda x: x >= 1.5,
    ),
    Claim(
        "4. The decoder attends most to the signal",
        "% on the signal, 1 layer",
        "24 to 32",
        28,
        ".0f",
        lambda x: x >= 2 * UNIFORM,
        lambda x: x > UNIFORM,
    ),
    Claim(
        "5. That share falls with depth",
        "share at 6 layers / at 1",
        "0.25 to 0.33",
        0.29,
        ".2f",
        lambda x: x <= 0.5,
        lambda x: x < 1,
    ),
    Claim(
        "6. It only occasionally favours matches",
        "% of inputs favouring matches",
        "no figure",
        None,
        ".0f",
        lambda x: x < 100 / 3,
        lambda x: x < 200 / 3,
    ),
]


def measure(groups: list[Group], **recipe: float) -> dict[str, list[float]]:
    """Each figure for each seed of one recipe."""
    without = pick(groups, pos_enc="none", **recipe)
    shallow, deep = (pick(groups, pos_enc="learned", num_enc_layers=n, **recipe) for n in (1, 6))
    near, far = (
        [decoder_focus(c.model, uniform_inputs(c, 4000), 1) for c in checkpoints(group)]
        for group in (shallow, deep)
    )
    return {
        "loss without positions": without.losses,
        "loss with positions": shallow.losses,
        "norm ratio, 1 layer": _norm_ratios(shallow),
        "norm ratio, 6 layers": _norm_ratios(deep),
        "% on the signal, 1 layer": [100 * focus.share["signal"] for focus in near],
        "share at 6 layers / at 1": [
            b.share["signal"] / a.share["signal"] for a, b in zip(near, far, strict=False)
        ],
        "% of inputs favouring matches": [100 * focus.favours_matching for focus in near],
    }


def _norm_ratios(group: Group) -> list[float]:
    tables = (
        record(c.model, uniform_inputs(c, 1))[1]["encoder.positions"] for c in checkpoints(group)
    )
    return [(table[0].norm() / table[1:].norm(dim=1).mean()).item() for table in tables]


def section() -> Section:
    tutorial = finished("tutorial")
    recipes = {
        "Tutorial, 1e-2": measure(tutorial, lr=1e-2),
        "Tutorial, 1e-3": measure(tutorial, lr=1e-3),
        "Ours": measure(finished("default", "six_layers", "positions")),
    }
    figure, panels = new_figure(11, 4.4, columns=4, rows=2)
    panels.pop().remove()
    rows = []
    for index, (claim, axes) in enumerate(zip(CLAIMS, panels, strict=True)):
        seeds = [figures[claim.measure] for figures in recipes.values()]
        cells = [f"{mean_and_spread(x, claim.form)}, *{claim.verdict(x)}*" for x in seeds]
        rows.append([claim.text, claim.measure, claim.published, *cells])
        for row, values in enumerate(seeds):
            dots(axes, row, values, COLOURS[row])
        if claim.line is not None:
            axes.axvline(claim.line, label="published", **LIMIT_STYLE)
        axes.set_yticks(range(3), [name if index % 4 == 0 else "" for name in recipes])
        axes.set_ylim(2.5, -0.5)
        axes.set_title(f"{claim.text[:2]} {claim.measure}", fontsize=10)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="lower right", frameon=False)
    return markdown(["Claim", "Figure", "Published", *recipes], rows), figure
