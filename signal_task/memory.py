"""Estimates memory from sizes alone, so that a hopeless request is refused before it starts."""

from pathlib import Path

import psutil

from signal_task.config import Config
from signal_task.errors import UserError
from signal_task.tasks import Task

FLOAT = 4  # bytes
PROCESS = 500_000_000  # Python with torch and Lightning loaded
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def weight_bytes(config: Config, task: Task) -> int:
    hidden, projections = config.hidden, 4 * bool(config.heads)
    squares = config.num_enc_layers * (4 + projections) + projections
    return FLOAT * hidden * (squares * hidden + len(task.symbols) + task.steps + task.classes)


def map_bytes(config: Config, steps: int) -> int:
    """Every self-attention matrix of one input, and the copies made on the way."""
    return FLOAT * steps**2 * (config.heads or 1) * (config.num_enc_layers + 3)


def forward_bytes(config: Config, steps: int) -> int:
    """One input without gradients. Only a mask or a bias is as large as steps × steps."""
    square = config.causal or config.pos_enc == "alibi"
    return FLOAT * steps * 12 * config.hidden + square * map_bytes(config, steps)


def training_bytes(config: Config, task: Task) -> int:
    layers, steps, heads = config.num_enc_layers, task.steps, config.heads or 1
    outputs = len(task.output_names)
    values_per_step = (
        config.hidden * (8 + layers * (14 if config.heads else 10))
        + layers * heads * 3 * min(steps, 32)  # attention weights, until the fused kernel starts
        + outputs * (4 * heads + 4)
        + 10  # token ids and what sampling them takes
    )
    # Weights, gradients, Adam's two moments, and a copy of three of them while saving.
    needed = 7 * weight_bytes(config, task) + FLOAT * config.batchsize * steps * values_per_step
    return needed + forward_bytes(config, steps) + bool(config.heatmaps) * map_bytes(config, steps)


def analysis_bytes(config: Config, task: Task, inputs: int) -> int:
    """One pass over all the inputs at once, keeping a few values of each layer."""
    kept = FLOAT * task.steps * config.hidden * (12 + 3 * config.num_enc_layers)
    return inputs * kept + forward_bytes(config, task.steps)


def free_bytes() -> int:
    limits = [Path(file).read_text().strip() for file in CONTAINER_LIMITS if Path(file).is_file()]
    return min([psutil.virtual_memory().available, *(int(n) for n in limits if n.isdigit())])


def require(needed: int, what: str, advice: str, free: int | None = None) -> None:
    free = free_bytes() if free is None else free
    if needed > free:
        raise UserError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory "
            f"and {free / 1e9:,.1f} GB is free; {advice}"
        )


def require_for_training(config: Config, task: Task, free: int | None = None) -> None:
    advice = "lower max_len, hidden, batchsize or num_enc_layers"
    require(training_bytes(config, task) // config.num_nodes, "training", advice, free)
