"""Running a shipped sweep, picking groups from it, and writing tables of them."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import torch
from matplotlib.figure import Figure

import signal_task
from signal_task import cli
from signal_task.checkpoints import Checkpoint, read_checkpoint
from signal_task.config import Config
from signal_task.config.seeds import stream
from signal_task.sweeps.scores import Group, mean_and_spread

Section = tuple[str, Figure | None]  # a Markdown table and its picture
SCORE_HEADER = ["Exact seeds", "Accuracy %", "Loss"]
MODEL_DEFAULTS = {name: getattr(Config, name) for name in ("causal", "heads", "num_enc_layers")}


def finished(*names: str) -> list[Group]:
    return [group for name in names for group in finished_sweep(name)]


@cache
def finished_sweep(name: str) -> list[Group]:
    """A diverged run is a result. A run that is missing for any other reason ends the work."""
    file, out = Path("configs/sweeps", f"{name}.yaml"), Path("sweeps", name)
    code = cli.main(["sweep", str(file), "--out", str(out)])
    if code > 1:
        raise SystemExit(code)
    result = signal_task.sweep(file, out, verbose=False)
    if not all(outcome.settled for outcome in result.outcomes.values()):
        raise SystemExit(code)
    return result.groups


def pick(groups: list[Group], **settings: Any) -> Group:
    """The one group with these settings, and the default model where they say nothing."""
    wanted = (MODEL_DEFAULTS | settings).items()
    (group,) = (g for g in groups if all(getattr(g.config, k) == v for k, v in wanted))
    return group


def checkpoints(group: Group) -> list[Checkpoint]:
    return [read_checkpoint(job.folder) for job, _ in group.runs]


def uniform_inputs(checkpoint: Checkpoint, size: int) -> torch.Tensor:
    task = checkpoint.task
    return torch.from_numpy(task.sample(stream(0, "explain"), size, task.max_len))


def percents(shares: Iterable[float], form: str = ".0f") -> str:
    return mean_and_spread([100 * share for share in shares], form)


def score_cells(group: Group) -> list[str]:
    failed = f" ({group.failed} diverged)" if group.failed else ""
    solved = f"{group.solved} of {len(group.runs)}{failed}"
    return [solved, percents(group.accuracies, ".4f"), mean_and_spread(group.losses, ".4f")]


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
