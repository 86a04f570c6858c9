"""Estimates memory from sizes alone, so that a hopeless request is refused before it starts."""

import math

from signal_task.config import Config
from signal_task.errors import UserError
from signal_task.system.machine import cores, free_bytes
from signal_task.tasks import Task

FLOAT = 4  # bytes
PROCESS = 500_000_000  # Python with torch and Lightning loaded
BATCH_VALUES = 2**17  # an analysis takes inputs in batches of this many embedding values
MAX_THREADS = 8  # in scoring; more would only queue for the interpreter
PROBED_STEPS = 16
WITHOUT_MAPS = ("none", "learned", "sinusoidal", "rotary", "marker")


def weight_bytes(config: Config, task: Task) -> int:
    hidden, projections = config.hidden, 4 * bool(config.heads)
    squares = config.num_enc_layers * (4 + projections) + projections
    vectors = len(task.symbols) + (config.random_positions or task.steps) + task.classes
    return FLOAT * hidden * (squares * hidden + vectors)


def map_bytes(config: Config, steps: int) -> int:
    """Every self-attention matrix of one input, and the copies made on the way."""
    return FLOAT * steps**2 * (config.heads or 1) * (config.num_enc_layers + 3)


def forward_bytes(config: Config, steps: int) -> int:
    """One input without gradients. Only a mask or a bias is as large as steps × steps."""
    return FLOAT * steps * 12 * config.hidden + _squares(config) * map_bytes(config, steps)


def _squares(config: Config) -> int:
    """How often `map_bytes` is needed where nobody looks at the maps. Indices are large."""
    if config.pos_enc in WITHOUT_MAPS:
        return int(config.causal)
    return 2 if config.pos_enc == "alibi" else 3


def scoring_bytes(config: Config, task: Task, steps: int) -> int:
    """Each thread holds a batch, and its logits in three copies."""
    rows = max(1, BATCH_VALUES // (steps * max(32, config.hidden)))
    outputs = steps if task.per_position else len(task.output_names)
    classes = steps if config.readout == "sum" else task.classes
    each = forward_bytes(config, steps) + 3 * FLOAT * outputs * classes
    return min(cores(), MAX_THREADS) * rows * each


def training_bytes(config: Config, task: Task) -> int:
    layers, steps, heads = config.num_enc_layers, task.steps, config.heads or 1
    outputs = len(task.output_names)
    # The fused kernel keeps no attention weights, but cannot serve a bias that is trained.
    kept_keys = 3 * steps if _squares(config) == 3 else min(steps, 32)
    values_per_step = (
        config.hidden * (8 + layers * (14 if config.heads else 10))
        + layers * heads * 3 * kept_keys
        + (3 * task.classes if task.per_position else outputs * (4 * heads + 4))
        + 10  # token ids and what sampling them takes
    )
    # Weights, gradients, Adam's two moments, and a copy of three of them while saving.
    needed = 7 * weight_bytes(config, task) + FLOAT * config.batchsize * steps * values_per_step
    return needed + forward_bytes(config, steps) + bool(config.heatmaps) * map_bytes(config, steps)


def analysis_bytes(config: Config, task: Task, inputs: int) -> int:
    """Passes run in batches. What stays is the inputs, and the vectors for the probes."""
    probed = min(task.steps, PROBED_STEPS) * (config.num_enc_layers + 1)
    seen = 4 * math.isqrt(task.classes) if task.counts else task.classes  # counts bunch together
    fitting = 2 * (4 * config.hidden + seen)  # one position at a time, in float64
    kept = FLOAT * ((probed + 2) * config.hidden + fitting + 14 * task.steps)
    batch = 4 * scoring_bytes(config, task, task.steps) + map_bytes(config, task.steps)
    return inputs * kept + batch + 6 * 2 * FLOAT * config.hidden**2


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
