"""Tables of the verdicts on machines and on multiplication, with every seed."""

import time
from pathlib import Path
from typing import Any

import numpy as np

import signal_task
from benchmarks.findings.runs import Section, checkpoints, finished, markdown
from signal_task.analysis.generating import generate_batch
from signal_task.api.run import Run

DIGITS, PRODUCTS = 30, 4  # The products of each kind that a model generates.


def timed_verdict(run: Run) -> tuple[str, float]:
    """The margin, rounded down, if the model is proved, and else the verdict; and the seconds."""
    start, proof = time.perf_counter(), run.prove()
    shown = f"{int(10 * proof.margin) / 10}" if proof and proof.margin else proof.verdict
    return shown, time.perf_counter() - start


def machines() -> Section:
    rows = []
    for group in finished("machines"):
        task: Any = group.task
        verdicts = [timed_verdict(Run(checkpoint))[0] for checkpoint in checkpoints(group)]
        proved = f"{sum(x[0].isdigit() for x in verdicts)} of {len(verdicts)}"
        sizes = [len(task.table.states), f"{len(task.windows()):,}", group.config.heads]
        rows.append([f"`{task.name}`", *sizes, proved, ", ".join(verdicts)])
    header = ["Preset", "States", "Cases", "Heads", "Proved", "Margin or verdict, seeds 0 to 9"]
    return markdown(header, rows), None


def random_machines() -> Section:
    signal_task.load_plugin(Path("benchmarks/machines.py"))
    plan = {"base": {"task": "random_machine"}, "grid": {"number": range(30)}}
    rows = []
    for run in filter(None, signal_task.sweep(plan, "sweeps/random_machines").runs):
        task: Any = run.task
        inputs = " × ".join(str(len(alphabet)) for alphabet in task.table.alphabets)
        sizes = [len(task.table.states), inputs, f"{len(task.windows()):,}"]
        rows.append([task.options["number"], *sizes, timed_verdict(run)[0]])
    return markdown(["Machine", "States", "Symbols", "Cases", "Margin or verdict"], rows), None


def multiplication() -> Section:
    groups, rows = finished("multiplication"), []
    binary, decimal = (map(Run, checkpoints(group)) for group in groups)
    for small, run in zip(binary, decimal, strict=True):
        (verdict, seconds), wrong = timed_verdict(run), _wrong_products(run)
        rows.append([run.config.seed, wrong, verdict, f"{seconds:.0f}", timed_verdict(small)[0]])
    header = ["Seed", "Wrong at 30 × 30 digits", "Margin or verdict", "Proof, s", "In base 2"]
    return markdown(header, rows), None


def _wrong_products(run: Run) -> str:
    """By generating, against Python's own product: uniform digits, runs of zeros, and all nines."""
    rng = np.random.default_rng(run.config.seed)
    uniform, sparse = rng.integers(10, size=(2, PRODUCTS, 2, DIGITS))
    sparse[..., 1:] *= rng.random((PRODUCTS, 2, DIGITS - 1)) < 0.15
    pairs = [["".join(map(str, number)) for number in pair] for pair in [*uniform, *sparse]]
    pairs.append(["9" * DIGITS] * 2)
    prompts = np.stack([run.task.parse("*".join(pair)) for pair in pairs])
    kind: Any = run.task.answer_kind
    said = map(kind.text, generate_batch(run.model, run.task, prompts))
    wrong = sum(text != str(int(a) * int(b)) for text, (a, b) in zip(said, pairs, strict=True))
    return f"{wrong} of {len(pairs)}"
