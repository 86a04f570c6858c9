"""Tables for the next-token tasks, and for the scale of the sinusoids."""

from typing import Any

from benchmarks.findings.runs import Section, checkpoints, finished, markdown, percents
from signal_task.api.run import Run
from signal_task.shares import percent
from signal_task.views.charts.sweeps import by_length
from signal_task.views.circuits import circuit
from signal_task.views.explanation_charts import figures


def copying() -> Section:
    worst = [
        min(row.scores["uniform"].accuracy for row in Run(c).evaluate_lengths(c.task.lengths, 5000))
        for c in checkpoints(*finished("copy"))
    ]
    row = ["`copy`", f"{sum(x >= 0.999 for x in worst)} of {len(worst)}", percent(min(worst))]
    return markdown(
        ["Preset", "Seeds at 99.9% at every length", "Worst seed and length"], [row]
    ), None


def induction() -> Section:
    rows, groups = [], finished("induction")
    for group in groups:
        shares = group.of("token_accuracy")
        named = sum(bool(circuit(Run(c).explain(300).heads)) for c in checkpoints(group))
        passed = f"{sum(x >= 0.99 for x in shares)} of {len(shares)}"
        rows.append([group.config.num_enc_layers, percents(shares, ".2f"), passed, named])
    figure = figures(Run(checkpoints(groups[0])[0]).explain(500))["formation"]
    return markdown(["Layers", "Tokens right, %", "Seeds at 99%", "With a circuit"], rows), figure


def scale() -> Section:
    rows = [
        [
            g.config.position_scale or "unset",
            percents((x.token_accuracy or 0 for x in g.ended), ".2f"),
            g.solved,
        ]
        for g in finished("scale")
    ]
    return markdown(["`position_scale`", "Tokens right, %", "Exact, of 5 seeds"], rows), None


def coupling() -> Section:
    rows = []
    lines: dict[str, Any] = {"coupled ids": {}, "plain ids": {}}
    for group in finished("coupling"):
        ids = "coupled ids" if group.config.options["coupled"] else "plain ids"
        found = {n: x for n in group.job.lengths if (x := group.of("accuracy", n))}
        lines[ids][group.config.pos_enc] = found
        rows.append(
            [
                f"{group.config.pos_enc}, {ids}",
                *(percents(found.get(n, [])) for n in (10, 15, 30, 100)),
            ]
        )
    figure = by_length(lines, dict.fromkeys(lines, 10))
    for axes in figure.axes:
        axes.set(xlabel="digits", ylabel="sums that are right")
    return markdown(["Right, %", "10 digits", "15", "30", "100"], rows), figure
