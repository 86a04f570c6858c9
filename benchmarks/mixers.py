"""Each mixer beside fla-core's plain references: the largest difference, and the time.

`.venv-lens/bin/python -m benchmarks.mixers`, after `make test-lens`. The references are wired up
as in the tests.
"""

import runpy
import time
from collections.abc import Callable
from statistics import median

import torch
from torch import Tensor

from signal_task.system.machine import tune_process

NAMES = (
    "forgetting", "stick_breaking", "path", "linear", "decay", "gla", "delta", "delta_negative",
    "gated_delta", "kda",
)  # fmt: skip
BATCH, POSITIONS, ROUNDS = 32, 64, 30
TESTS = runpy.run_path("tests/nn/test_mixers.py")


def ways(name: str, positions: int) -> list[Callable[[], Tensor]]:
    """Ours, and then theirs."""
    mixer, (q, k, v, x) = TESTS["made"](name, positions, BATCH, torch.float32)
    return [lambda: TESTS["weights"](mixer, q, k, x) @ v, *TESTS["of_fla"](mixer, q, k, v, x)]


@torch.no_grad()
def difference(name: str, positions: int) -> float:
    ours, *theirs = (way() for way in ways(name, positions))
    return max((ours - other).abs().max().item() for other in theirs)


def forward_and_backward(way: Callable[[], Tensor]) -> float:
    start = time.process_time()
    way().sum().backward()
    return time.process_time() - start


def main() -> None:
    tune_process()  # as every command does
    torch.set_num_threads(1)
    print("| Mixer | Largest difference | Our time, ms | To the faster reference |")
    print("|---|---|---|---|")
    for name in NAMES:
        largest, timed = max(difference(name, n) for n in (32, 64, 256)), ways(name, POSITIONS)
        rounds = [[forward_and_backward(way) for way in timed] for _ in range(ROUNDS)]
        ours, *theirs = map(median, zip(*rounds, strict=True))
        print(f"| `{name}` | {largest:.0e} | {1000 * ours:.1f} | {ours / min(theirs):.2f} × |")


if __name__ == "__main__":
    main()
