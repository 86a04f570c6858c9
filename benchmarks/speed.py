"""`make bench`: our real training path beside the tutorial's loop, interleaved, with medians."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.clocks import Measure, fit, fits, kernel, process
from signal_task.config import Config
from signal_task.runs.config_files import load_config
from signal_task.views.terminal import table

ROUNDS, FAST_SEEDS_A_ROUND = 5, 4
FAST_SEEDS = range(20, 40)  # none of them was used for tuning
FAST = "configs/fast.yaml"
# The baseline gets the same tuning of its process as our commands.
TUNED_BASELINE = (
    "from signal_task.system.machine import tune_process; tune_process(); "
    "from benchmarks import baseline; baseline.train()"
)
LONG_STEPS = {100: 60, 1000: 6}  # max_len: steps to time
SWEEP_BASE = {"pos_enc": "learned", "steps": 100, "hidden": 16, "max_len": 6}
MACHINES = ("subtraction", "division", "running_parity", "cycle_navigation", "even_pairs", "s5")
TRAINED = {
    **{name: ["--config", name] for name in ("copy", "induction", "addition", *MACHINES)},
    "universal": ["--config", "universal"],
    "untrained addition": ["--config", "addition", "--steps", "1"],
    "a5": ["--task", "a5"],
    "base 2": ["--config", "multiplication", "--option", "base=2"],
    "multiplication": ["--config", "multiplication"],
}
NOT_PROVED = ("copy", "induction", "untrained addition")
GENERATED = {
    "addition": f"{'9' * 1000}+1",
    "untrained addition": f"{'9' * 1000}+1",
    "multiplication": f"{'9' * 30}*{'9' * 30}",
}


def attention_alone(length: int) -> Measure:
    """One step's self-attention, forward and backward, through torch's fused kernel."""
    shape = Config.batchsize, 1, length + 1, Config.hidden
    work = "torch.nn.functional.scaled_dot_product_attention(x, x, x).sum().backward()"
    return kernel(f"x = torch.randn({shape}, requires_grad=True)", work)


def flops(config: Config) -> float:
    """In the matrix products of a whole run. The backward pass has twice those of the forward."""
    steps, hidden = config.max_len + 1, config.hidden
    per_input = steps * (8 * hidden**2 + 4 * steps * hidden + 6 * hidden)
    return 3 * per_input * config.batchsize * config.steps


def training_round(number: int, scratch: Path) -> list[tuple[str, Measure]]:
    seeds = FAST_SEEDS[number * FAST_SEEDS_A_ROUND :][:FAST_SEEDS_A_ROUND]
    baseline, default, *fast = fits(
        ["baseline", "--seed", number],
        ["ours", "--pos_enc", "--seed", number],
        *(["ours", "--config", FAST, "--seed", seed] for seed in seeds),
    )
    return [
        ("baseline loop", baseline),
        ("default fit", default),
        *(("fast.yaml fit", measure) for measure in fast),
        ("baseline process", process("-c", TUNED_BASELINE)),
        (
            "fast.yaml process",
            process("train.py", "--config", FAST, "--savepath", scratch / "fast"),
        ),
        ("matrix product", kernel("x = torch.randn(2048, 2048)", "x @ x")),
    ]


def other_round(scratch: Path) -> list[tuple[str, Measure]]:
    model = scratch / "version_0"
    if not model.exists():
        process("train.py", "--pos_enc", "--savepath", scratch)
    return [
        *(
            (name, process(*words))
            for _ in range(3)  # short, and so noisy
            for name, words in [
                ("import torch", ["-c", "import torch"]),
                ("test.py", ["test.py", "--ckpt", str(model)]),
            ]
        ),
        ("explain", process("-m", "signal_task", "explain", "--ckpt", model)),
        *((f"{n} steps", fit("--pos_enc", "--steps", n)) for n in (500, 5000)),
        *(
            pair
            for n, steps in LONG_STEPS.items()
            for pair in [
                (
                    f"max_len {n}",
                    fit("--pos_enc", "--max_len", n, "--steps", steps, "--heatmaps", 0),
                ),
                (f"attention at {n}", attention_alone(n)),
            ]
        ),
    ]


def once(scratch: Path) -> list[tuple[str, Measure]]:
    """Too long to repeat, and too far from their targets to need it."""
    sweep, loop = scratch / "sweep.yaml", scratch / "loop"
    sweep.write_text(json.dumps({"base": SWEEP_BASE, "seeds": 16}))
    flags, start = [f"--{name}={value}" for name, value in SWEEP_BASE.items()], time.perf_counter()
    for seed in range(16):
        process("train.py", *flags, "--seed", seed, "--savepath", loop)
        process("test.py", "--ckpt", loop / f"version_{seed}")
    return [
        ("shell loop of 16", {"seconds": time.perf_counter() - start}),
        ("sweep of 16", process("-m", "signal_task", "sweep", sweep, "--out", scratch / "out")),
    ]


def beside_a_busy_process(scratch: Path) -> list[tuple[str, Measure]]:
    command = "train.py", "--pos_enc", "--gpus", 1, "--savepath", scratch / "busy"
    alone = process(*command)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            return [("train.py alone", alone), ("train.py beside a busy one", process(*command))]
        finally:
            busy.kill()


def proof_round(number: int, scratch: Path) -> list[tuple[str, Measure]]:
    runs = scratch / f"proved_{number}"
    flags, model = ("--config", "proved", "--savepath", runs), runs / "version_0"
    return [
        ("proved.yaml process", process("train.py", *flags)),
        ("prove", process("-m", "signal_task", "prove", "--ckpt", model)),
        *(
            (f"test.py at {n}", process("test.py", "--ckpt", model, "--lengths", n))
            for n in (10, 1000, 100_000)
        ),
    ]


def presets_round(scratch: Path) -> list[tuple[str, Measure]]:
    measured = []
    for name, flags in TRAINED.items():
        plugin = ["--plugin", "benchmarks/machines.py"] if name == "a5" else []
        training = process("train.py", *flags, *plugin, "--savepath", scratch / name)
        measured.append((f"train {name}", training))
        if name not in NOT_PROVED:
            proving = "-m", "signal_task", "prove", "--ckpt", scratch / name / "version_0", *plugin
            measured.append((f"prove {name}", process(*proving)))
    for name, prompt in GENERATED.items():
        opened = f"signal_task.open_run({str(scratch / name / 'version_0')!r})"
        script = f"import signal_task; {opened}.generate({prompt!r})"
        measured.append((f"generate, {name}", process("-c", script)))
    return measured


def data_round(scratch: Path) -> list[tuple[str, Measure]]:
    """From the file to a task that can train: reading, checking, the vocabulary and the split."""
    measured = []
    for lines in (100_000, 1_000_000):
        file, numbers = scratch / f"sums_{lines}.txt", random.Random(0)
        with file.open("w") as out:
            for _ in range(lines):
                a, b = numbers.randrange(10**6), numbers.randrange(10**6)
                out.write(f"{a}+{b}={a + b}\n")
        script = (
            f"import signal_task as st; st.make_task(st.Config(data={str(file)!r})).source.answers"
        )
        measured.append((f"load {lines:,} lines", process("-c", script)))
    return measured


def report(runs: dict[str, list[Measure]]) -> None:
    seconds = {name: [run["seconds"] for run in measures] for name, measures in runs.items()}
    middle = {name: median(values) for name, values in seconds.items()}
    peak = 2 * 2048**3 / min(seconds["matrix product"])
    configs = {
        "baseline loop": Config(),
        "default fit": Config(),
        "fast.yaml fit": load_config(FAST),
        **{f"max_len {n}": Config(max_len=n, steps=steps) for n, steps in LONG_STEPS.items()},
    }
    rows = [
        [
            name,
            f"{middle[name]:.3f}",
            f"{min(seconds[name]):.2f} to {max(seconds[name]):.2f}",
            f"{max(run['megabytes'] for run in measures):.0f}"
            if "megabytes" in measures[0]
            else "",
            f"{flops(configs[name]) / middle[name] / peak:.0%}" if name in configs else "",
        ]
        for name, measures in runs.items()
    ]
    print(table(["", "median s", "range", "peak MB", "of peak FLOP/s"], rows))
    print(f"Matrix-product peak: {peak / 1e9:.0f} GFLOP/s")
    for ours, theirs, target in [
        ("fast.yaml fit", "baseline loop", 0.14),
        ("default fit", "baseline loop", 1.15),
        ("fast.yaml process", "baseline process", 0.5),
        ("test.py", "import torch", 2.0),
        ("5000 steps", "500 steps", 10.5),
        ("train.py beside a busy one", "train.py alone", 1.5),
        ("sweep of 16", "shell loop of 16", 0.5),
    ]:
        if ours in middle:
            print(f"{ours} / {theirs}: {middle[ours] / middle[theirs]:.3f} (target: {target})")
    for n, steps in LONG_STEPS.items():
        if f"max_len {n}" in middle:
            ratio = middle[f"max_len {n}"] / steps / middle[f"attention at {n}"]
            print(f"a step at max_len {n} / its attention alone: {ratio:.2f}")
    paired = zip(seconds["default fit"], seconds["baseline loop"], strict=True)
    print("default fit / baseline loop, each round:", *(f"{a / b:.3f}" for a, b in paired))
    for name in ("baseline loop", "default fit", "fast.yaml fit"):
        print(f"wrong of 177,147, {name}: {[run['wrong'] for run in runs[name]]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--training", action="store_true", help="only the rows with a baseline")
    everything, measured = not parser.parse_args().training, []
    with tempfile.TemporaryDirectory() as folder:
        for number in range(ROUNDS):
            print(f"Round {number + 1} of {ROUNDS}", flush=True)
            measured += training_round(number, Path(folder))
            if everything and number % 2 == 0:  # three rounds of the slow rows
                measured += other_round(Path(folder)) + proof_round(number, Path(folder))
        if everything:
            measured += beside_a_busy_process(Path(folder))
            measured += once(Path(folder)) + presets_round(Path(folder)) + data_round(Path(folder))
    runs = defaultdict(list)
    for name, measure in measured:
        runs[name].append(measure)
    report(runs)


if __name__ == "__main__":
    main()
