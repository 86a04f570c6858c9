"""From a file of sums to a table and a figure: `python examples/own_data.py sums`."""

import random
import sys
from pathlib import Path

import signal_task


def study(folder: Path, steps: int = 2000, seeds: int = 2) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    sums = [f"{a:02}+{b:02}={a + b:03}\n" for a in range(100) for b in range(100)]
    random.Random(0).shuffle(sums)
    (folder / "train.txt").write_text("".join(sums[:9000]))
    (folder / "test.txt").write_text("".join(sums[9000:]))

    plan = {
        "base": {"data": folder / "train.txt", "steps": steps},
        "grid": {"pos_enc": ["none", "learned"], "num_enc_layers": [1, 2]},
        "seeds": seeds,
    }
    result = signal_task.sweep(plan, out=folder / "sweep")
    print((folder / "sweep/table.md").read_text("utf-8"))

    run = result.runs[-1]  # It has learned positions and two layers.
    print(run.evaluate(data=folder / "test.txt"))
    run.logit_lens("57+68").plot().savefig(folder / "lens.png")


if __name__ == "__main__":
    study(Path(sys.argv[1]))
