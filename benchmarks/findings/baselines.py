"""How the learning rates of the baselines on the Chomsky tasks were chosen."""

from collections import defaultdict
from statistics import fmean

from benchmarks.findings.runs import Section, finished, markdown
from signal_task.sweeps import hierarchy


def rates() -> Section:
    """The mean validation loss over the tasks, at each rate that a baseline tried."""
    groups = finished("chomsky_rates")
    losses: dict[str, dict[float, list[float]]] = defaultdict(lambda: defaultdict(list))
    for group in groups:
        seeds = [outcome.validation_loss for outcome in group.ended]
        losses[hierarchy.model_name(group)][group.config.lr] += seeds
    tried, rows = sorted({group.config.lr for group in groups}), []
    for name, by_rate in losses.items():
        means = {rate: fmean(each) for rate, each in by_rate.items()}
        cells = {rate: f"{mean:.3f}" for rate, mean in means.items()}
        best = min(means, key=lambda rate: means[rate])
        cells[best] = f"**{cells[best]}**"
        rows.append([name, *(cells.get(rate, "") for rate in tried)])
    return markdown(["Baseline", *map(str, tried)], rows), None
