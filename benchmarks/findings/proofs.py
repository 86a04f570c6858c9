"""Tables of the prover's and the checker's verdicts. Each seed's own line is printed."""

import random
from collections.abc import Iterable
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from matplotlib.figure import Figure

import signal_task
from benchmarks.findings.runs import Section, checkpoints, finished, markdown
from signal_task import checker
from signal_task.api.run import Run
from signal_task.views.explanation_charts import figures

HEADER = ["Rule", "Proved", "Margins", "Both claims checked"]


def row_of(name: str, runs: Iterable[Run | None]) -> list[str]:
    margins, checked, total = [], 0, 0
    for run in runs:
        total += 1
        if run and (proof := run.prove()):
            claims = checker.check(
                *checker.read(str(run.write_certificate(run.path / "model.npz")))
            )
            margins.append(int(10 * (proof.margin or 0)) / 10)
            checked += all(margin > 0 for margin, _ in claims.values())
            print(name, run.config.seed, margins[-1], [float(x) for x, _ in claims.values()])
        else:
            print(name, run and run.config.seed, "not proved")
    spread = f"{min(margins)} to {max(margins)}" if margins else "-"
    return [name, f"{len(margins)} of {total}", spread, str(checked)]


def provable() -> Section:
    rows = []
    for group in finished("addition", "machines", "multiplication", "universal"):
        name = "universal" if group.config.machine else group.config.task
        base = ", in base 2" if group.config.options.get("base") == 2 else ""
        rows.append(row_of(f"`{name}`{base}", map(Run, checkpoints(group))))
    return markdown(HEADER, rows), addition_heads()


def addition_heads() -> Figure:
    run = Run(checkpoints(*finished("addition"))[0])
    return figures(run.explain(500))["reads"]


def random_turing_machine(number: int) -> str:
    """It has 2 to 15 states, 2 to 6 symbols, and one entry that halts."""
    rng = random.Random(number)
    states, symbols = rng.randint(2, 15), rng.randint(2, 6)
    entries = [
        f"{rng.randrange(symbols)}{rng.choice('LR')}{ascii_uppercase[rng.randrange(states)]}"
        for _ in range(states * symbols)
    ]
    entries[rng.randrange(1, len(entries))] = "---"
    return "_".join("".join(entries[i : i + symbols]) for i in range(0, len(entries), symbols))


def random_machines() -> Section:
    signal_task.load_plugin(Path("benchmarks/machines.py"))
    plans: dict[str, Any] = {
        "state machines": {"base": {"task": "random_machine"}, "grid": {"number": range(30)}},
        "Turing machines": {"grid": {"machine": [*map(random_turing_machine, range(30))]}},
    }
    rows = [
        row_of(f"random {name}", signal_task.sweep(plan, "sweeps/random_machines").runs)[:3]
        for name, plan in plans.items()
    ]
    return markdown(HEADER[:3], rows), None
