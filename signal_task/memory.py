"""Estimates memory from sizes alone, so that a hopeless request is refused before it starts.

n is the number of positions in an input.
"""

import math

from signal_task.config import Config
from signal_task.config.traits import traits_of
from signal_task.errors import UserError
from signal_task.system.machine import cores, free_bytes
from signal_task.tasks import Task

FLOAT = 4  # bytes
PROCESS = 500_000_000  # Python with torch and Lightning loaded
BATCH_VALUES = 2**17  # an analysis takes inputs in batches of this many embedding values
SCORED_TOKENS = 4096  # in a batch of a validation
MAX_THREADS = 8  # in scoring; more would only queue for the interpreter
PROBED_POSITIONS = 16


def weight_bytes(config: Config, task: Task) -> int:
    hidden, projections = config.hidden, 4 * bool(config.heads)
    squares = config.num_enc_layers * (math.ceil(2 * config.mlp_ratio) + projections) + projections
    vectors = (
        len(task.symbols)
        + (config.random_positions or task.answer_kind.most_positions)
        + task.classes
    )
    return FLOAT * hidden * (squares * hidden + vectors)


def map_bytes(config: Config, n: int) -> int:
    """Every self-attention matrix of one input, and the copies made on the way."""
    return FLOAT * n**2 * (config.heads or 1) * (config.num_enc_layers + 3)


def forward_bytes(config: Config, n: int) -> int:
    """Estimates the memory for one input without gradients. Only a mask or a bias is as large as n
    × n."""
    maps = traits_of(config.pos_enc).squares * map_bytes(config, n)
    mask = config.causal * 2 * FLOAT * n**2
    return FLOAT * n * _widths(config) * config.hidden + maps + mask


def _widths(config: Config) -> int:
    """The values that a layer makes at each position, in multiples of `hidden`."""
    return 8 + math.ceil(2 * config.mlp_ratio)


def scoring_bytes(config: Config, task: Task, n: int) -> int:
    """Each thread holds a batch, and its logits in three copies."""
    rows = max(1, BATCH_VALUES // (n * max(32, config.hidden)))
    outputs = task.answer_kind.outputs(n)
    classes = n if config.readout == "sum" else task.classes
    each = forward_bytes(config, n) + 3 * FLOAT * outputs * classes
    return min(cores(), MAX_THREADS) * rows * each


def training_bytes(config: Config, task: Task) -> int:
    shapes = task.source.batch_shapes(config.batchsize)
    return max(_training_bytes(config, task, rows, n) for rows, n in shapes)


def _training_bytes(config: Config, task: Task, rows: int, n: int) -> int:
    layers, heads = config.num_enc_layers, config.heads or 1
    outputs, queries = task.answer_kind.outputs(n), len(task.answer_kind.queries)
    # The fused kernel keeps no attention weights, but cannot serve a bias that is trained.
    kept_keys = 3 * n if traits_of(config.pos_enc).squares >= 3 else min(n, 32)
    values_per_position = (
        config.hidden * (8 + layers * (_widths(config) + (2 if config.heads else -2)))
        + layers * heads * 3 * kept_keys
        + 3 * task.classes * outputs // n
        + queries * (4 * heads + 4)
        + 10  # token ids and what sampling them takes
    )
    validating = 3 * FLOAT * max(1, SCORED_TOKENS // n) * outputs * task.classes
    # Weights, gradients, Adam's two moments, and a copy of three of them while saving.
    needed = 7 * weight_bytes(config, task) + FLOAT * rows * n * values_per_position
    return (
        needed
        + validating
        + forward_bytes(config, n)
        + bool(config.heatmaps) * map_bytes(config, n)
    )


def analysis_bytes(config: Config, task: Task, inputs: int) -> int:
    """Passes run in batches. What stays is the inputs, and the vectors for the probes."""
    n = task.answer_kind.usual_positions
    probed = min(n, PROBED_POSITIONS) * (config.num_enc_layers + 1)
    seen = (
        4 * math.isqrt(task.classes) if task.answer_kind.counts else task.classes
    )  # counts bunch together
    fitting = 2 * (4 * config.hidden + seen)  # one position at a time, in float64
    kept = FLOAT * ((probed + 2) * config.hidden + fitting + 14 * n)
    batch = 4 * scoring_bytes(config, task, n) + map_bytes(config, n)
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
