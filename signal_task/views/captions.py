"""Short lines about a model, its limit and an example, which several commands print."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from signal_task.analysis.bounds import Limit
    from signal_task.analysis.example import Example
    from signal_task.checkpoints import Checkpoint
    from signal_task.config import Config
    from signal_task.tasks import Task


def describe(config: Config) -> str:
    attention = f"{config.heads}-head attention" if config.heads else "plain attention"
    extras = {
        "causal": config.causal,
        "log-length scores": config.log_length,
        "sum readout": config.readout == "sum",
    }
    return ", ".join([
        f"{config.task} task",
        f"{'no' if config.pos_enc == 'none' else config.pos_enc} positions",
        f"{config.num_enc_layers} layer{'s' * (config.num_enc_layers != 1)}",
        attention,
        *(name for name, on in extras.items() if on),
    ])  # fmt: skip


def heading(checkpoint: Checkpoint) -> str:
    config = checkpoint.config
    return f"{checkpoint.path}\n{describe(config)}; step {checkpoint.step} of {config.steps}"


def limit_text(limit: Limit, task: Task) -> str:
    if not task.order_matters:
        return "Order-blind limit: none, as order does not matter in this task"
    if limit.loss is None:
        return f"Order-blind limit: left out, as {limit.reason}"
    force = (
        "binding: this model cannot see order"
        if limit.binding
        else "not binding: this model sees order"
    )
    return f"Order-blind limit: loss {limit.loss:.4f}, accuracy {limit.accuracy:.2%} ({force})"


def example_notes(example: Example, config: Config) -> list[str]:
    """What a reader must know before trusting the answer to this input."""
    notes, steps, highest = [], len(example.input), example.probabilities.shape[1] - 1
    shortest, longest = example.signals + config.shortest, example.signals + config.max_len
    if not shortest <= steps <= longest:
        trained = f"{shortest} to {longest}" if shortest < longest else longest
        notes.append(f"this input has {steps} letters, and the model was trained on {trained}")
    if max(example.truth) > highest:
        notes.append(
            f"the true count, {max(example.truth)}, is beyond the classifier's highest class, "
            f"{highest}: the model cannot give it"
        )
    return notes
