"""A picture of each analysis in an explanation."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from signal_task.results.explanations import (
    Explanation,
    Focus,
    Head,
    Mechanism,
    PairPatching,
    Stage,
)
from signal_task.shares import percent, points
from signal_task.views import circuits
from signal_task.views.charts.base import new_figure, render, shade, styled
from signal_task.views.charts.fonts import legible
from signal_task.views.explanation import PROBED, mechanism_sentence, part_label, site_label


def pictures(found: Explanation, form: str = "png") -> dict[str, bytes]:
    return {name: render(figure, form) for name, figure in figures(found).items()}


@styled
def figures(found: Explanation) -> dict[str, Figure]:
    drawn = {"ablation": _ablation(found)}
    if patching := found.patching:
        title = "Restore one site after changing the signal: answers that return"
        drawn["patching"] = _grid(
            title, patching.sites, patching.by_step, patching.other_steps, "all\nothers"
        )
    for target, probe in found.probes.items():
        title, control = (
            f"Linear probe for {PROBED[target]}: held-out accuracy",
            np.mean(probe.control, 1),
        )
        drawn[f"probe_{target}"] = _grid(
            title, probe.sites, probe.by_step, list(control), "shuffled\nlabels", probe.positions
        )
    if found.attention:
        drawn["attention_shares"] = _focus(found.attention)
    if found.mechanism:
        drawn["mechanism"] = _mechanism(found.mechanism)
    if found.pairs:
        drawn["pair_patching"] = _pairs(found.pairs)
    if found.heads:
        drawn["heads"] = _heads(found.heads)
    if found.heads and found.heads[0].reads:
        drawn["reads"] = _reads(found.heads)
    if len(found.formation) > 1:
        drawn["formation"] = _formation(found.formation, found.heads)
    return drawn


def _pairs(found: PairPatching) -> Figure:
    rows, n = circuits.pair_rows(found), len(found.tokens)
    figure, (axes,) = new_figure(max(7, 3 + 0.3 * n), 1.7 + 0.3 * len(rows))
    image = axes.imshow(list(rows.values()), cmap="RdBu", vmin=-1, vmax=1, aspect="auto")
    axes.set_xticks(
        range(n), [f"{legible(x)}\n{i}" for i, x in enumerate(found.tokens)], fontsize=8
    )
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set(
        xlabel="the clean input, by position", title="Restore one site: the share that returns"
    )
    figure.colorbar(image, format=PercentFormatter(1))
    return figure


def _heads(heads: list[Head]) -> Figure:
    shares = np.array([(x.previous_token, x.induction, x.cost) for x in heads])
    figure, (axes,) = new_figure(7, min(60, 1.3 + 0.35 * len(heads)))
    shade(axes, shares, [[percent(x, 0) for x in row] for row in shares], aspect="auto")
    axes.set_xticks(range(3), ["previous-token score", "induction score", "cost of ablating"])
    axes.set_yticks(range(len(heads)), [*map(circuits.name, heads)])
    axes.set_title("What each head reads, and what it is worth")
    return figure


def _reads(heads: list[Head]) -> Figure:
    shares = np.array([list(head.reads.values()) for head in heads]).T
    figure, (axes,) = new_figure(min(60, 4 + 1.4 * len(heads)), 1.2 + 0.4 * len(shares))
    shade(axes, shares, [[percent(x, 0) for x in row] for row in shares], aspect="auto")
    axes.set_xticks(range(len(heads)), [*map(circuits.name, heads)])
    axes.set_yticks(range(len(shares)), list(heads[0].reads))
    axes.set_title("Where each head looks, to write a token")
    return figure


def _formation(stages: list[Stage], heads: list[Head]) -> Figure:
    figure, (loss, *panels) = new_figure(7.5, 6.5, rows=3)
    steps, named = [stage.step for stage in stages], circuits.circuit(heads) or ()
    loss.plot(steps, np.array([stage.loss for stage in stages], float), "k.-")
    loss.set(
        ylabel="loss", title="The heads form as the loss drops" if named else "Heads in training"
    )
    for axes, score in zip(panels, ["previous_token", "induction"], strict=True):
        for i, head in enumerate(heads):
            shares = [getattr(stage, score)[i] for stage in stages]
            axes.plot(steps, shares, ".-" if head in named else ":", label=circuits.name(head))
        axes.set(ylabel=f"{score.replace('_', '-')} score", ylim=(-0.03, 1.03))
    panels[1].set_xlabel("step")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    return figure


def _mechanism(mechanism: Mechanism) -> Figure:
    figure, (ladder, plane) = new_figure(10, 4.6, columns=2)
    counts, low, mean, high = np.array(
        [(r.count, r.low, r.mean, r.high) for r in mechanism.ladder]
    ).T
    ladder.vlines(counts, low, high, color="grey", label="lowest to highest")
    ladder.scatter(counts, mean, c=counts, cmap="viridis", zorder=3, label="mean")
    ladder.plot(counts, counts / mechanism.positions, "k--", linewidth=1, label="even attention")
    ladder.set(xlabel="count", ylabel="share on matching letters", ylim=(-0.03, 1.03))
    ladder.set_title(f"The signal's attention, layer {mechanism.layer}, head {mechanism.head}")
    ladder.xaxis.set_major_locator(MaxNLocator(11, integer=True))
    ladder.yaxis.set_major_formatter(PercentFormatter(1))
    ladder.legend(frameon=False)
    x, y, count = np.array(mechanism.points).T
    dots = plane.scatter(x, y, 20, count, cmap="viridis", vmin=counts.min(), vmax=counts.max())
    plane.set(xlabel="first principal component", ylabel="second")
    plane.set_title(f"The signal's vector: {percent(mechanism.variance, 0)} of its variance")
    figure.colorbar(dots, label="count", ticks=MaxNLocator(11, integer=True))
    figure.supxlabel(textwrap.fill(mechanism_sentence(mechanism), 120), fontsize=10)
    return figure


def _grid(
    title: str,
    sites: list[str],
    by_step: list[list[float]],
    extra: list[float],
    name: str,
    places: Sequence[int] = (),
) -> Figure:
    shares, positions = np.column_stack([by_step, extra]), len(by_step[0])
    figure, (axes,) = new_figure(max(7, 2.8 + 0.5 * positions), 1.7 + 0.4 * len(sites))
    image = shade(axes, shares, [[points(x, 0) for x in row] for row in shares], aspect="auto")
    axes.axvline(positions - 0.5, color="black")
    axes.set_xticks(range(positions + 1), [*map(str, places or range(positions)), name])
    axes.set_yticks(range(len(sites)), [site_label(site) for site in sites])
    axes.set(xlabel="position", title=title)
    figure.colorbar(image, format=PercentFormatter(1))
    return figure


def _ablation(found: Explanation) -> Figure:
    left = {"nothing": found.unablated} | found.ablation
    figure, (axes,) = new_figure(7, min(60, 1.3 + 0.3 * len(left)))
    _labelled(axes, axes.barh([part_label(part) for part in left], list(left.values())))
    axes.invert_yaxis()
    axes.set(title="Accuracy when one part is replaced by its mean")
    return figure


def _focus(focus: Focus) -> Figure:
    figure, (axes,) = new_figure(7, 3.2)
    places = np.arange(len(focus.share))
    _labelled(axes, axes.barh(places - 0.2, list(focus.share.values()), 0.4, label="the decoder"))
    uniform = list(focus.uniform.values())
    _labelled(axes, axes.barh(places + 0.2, uniform, 0.4, label="if uniform", color="#bbbbbb"))
    axes.set_yticks(places, ["the signal", "matching letters", "other letters"])
    axes.invert_yaxis()
    axes.set_title("Share of the decoder's attention")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def _labelled(axes: Axes, bars: BarContainer) -> None:
    axes.bar_label(bars, fmt=lambda x: percent(x, 0), padding=3)
    axes.set_xlim(0, 1.1)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
