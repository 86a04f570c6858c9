"""The least memory that some work is sure to need, from sizes alone. So a hopeless request is
refused before it starts, and one that could run never is. n is a number of positions."""

from typing import Any

from signal_task.config import Config
from signal_task.config.parts import beyond_softmax, mixers_of, scheme_of
from signal_task.config.settings import SOFTMAX, TRANSFORMER
from signal_task.errors import UserError
from signal_task.system.machine import free_bytes
from signal_task.tasks import Task

FLOAT = 4  # bytes
PROCESS = 250_000_000  # Python with torch and Lightning loaded


def weight_bytes(config: Config, task: Task) -> int:
    if config.model != TRANSFORMER:  # Only its author knows what another model holds.
        return 0
    squares = config.num_enc_layers * (2 * config.mlp_ratio + 2 * bool(config.heads))
    return int(FLOAT * config.hidden * (squares * config.hidden + len(task.symbols)))


def map_bytes(config: Config, n: int) -> int:
    """Every layer's attention on one input, and the scores of one layer."""
    layers = sum(mixer.has_weights for mixer in mixers_of(config))
    return FLOAT * n**2 * (config.heads or 1) * (layers + 1) if layers else 0


def _written_out(config: Config) -> list[Any]:
    """The mixers that have no kernel to spare them n × n numbers, as plain softmax has."""
    mixers = mixers_of(config)
    return [x for x in mixers if getattr(x, "name", SOFTMAX) != SOFTMAX or config.qk_norm]


def forward_bytes(config: Config, task: Task, n: int) -> int:
    """For one input, without gradients. A mask, a bias or a mixer's weights are n × n."""
    logits = FLOAT * task.answer_kind.outputs(n) * (n if config.readout == "sum" else task.classes)
    if config.model != TRANSFORMER or not config.num_enc_layers:
        return logits
    keyed = [2 * x.values_per_pair(config) for x in _written_out(config) if x.uses_keys]
    squares = max([scheme_of(config).squares * (config.heads or 1), *keyed])
    squares += config.causal and not beyond_softmax(config)
    return max(logits, int(FLOAT * (squares * n**2 + 4 * n * config.hidden)))


def training_bytes(config: Config, task: Task) -> int:
    """The weights with their gradients and Adam's moments, a batch's values, or a picture."""
    needs = [4 * weight_bytes(config, task)]
    for rows, n in task.source.batch_shapes(config.batchsize):
        outputs = 1 if task.answer_kind.has_few_labels else task.answer_kind.outputs(n)
        values: float = 2 * outputs * (task.classes if config.readout != "sum" else 1)
        if config.model == TRANSFORMER:
            values += n * config.hidden * (1 + config.num_enc_layers * (3 + config.mlp_ratio))
            values += n**2 * sum(x.values_per_pair(config) for x in _written_out(config))
        each = FLOAT if config.precision != "bf16-mixed" else FLOAT // 2
        needs += [int(each * rows * (values + n)), forward_bytes(config, task, n)]
    pictures = map_bytes(config, task.answer_kind.positions(task.source.typical_length))
    return max(*needs, pictures if config.heatmaps else 0)


def require(needed: int, what: str, advice: str, free: int | None = None) -> None:
    free = free_bytes() if free is None else free
    if needed > free:
        raise UserError(
            f"{what} needs at least {needed / 1e9:,.1f} GB of memory "
            f"and {free / 1e9:,.1f} GB is free; {advice}"
        )


def require_for_training(config: Config, task: Task, free: int | None = None) -> None:
    advice = "lower max_len, hidden, batchsize or num_enc_layers"
    if config.heatmaps and map_bytes(config, task.answer_kind.usual_positions) > free_bytes():
        advice += ", or give --heatmaps 0"
    require(training_bytes(config, task) // config.num_nodes, "training", advice, free)
