"""Short lines about a model, its limit and an example, which several commands print."""

from pathlib import Path
from typing import Any

from signal_task.config import Config
from signal_task.config.traits import TRANSFORMER
from signal_task.errors import quoted
from signal_task.results.scores import Example, Limit, Stored
from signal_task.shares import percent
from signal_task.tasks import Task
from signal_task.tasks.simple.counting import Counting, Signal
from signal_task.tasks.text import BLANK

CUT_NOTE = "the model had not ended its answer after {} tokens, so it was cut there"


def public_options(config: Config) -> dict[str, Any]:
    """The options, with a file's name in place of its path."""
    return {k: Path(v).name if k == "table" else v for k, v in config.options.items() if v != ""}


def _named(config: Config) -> str:
    name = config.regex or (config.machine and Path(config.machine).name)
    return f" {quoted(name)}" if name else ""


def describe(config: Config) -> str:
    layers = "1 layer" if config.num_enc_layers == 1 else f"{config.num_enc_layers} layers"
    if config.model != TRANSFORMER:
        return f"{config.task} task{_named(config)}, {config.model} model, {layers}"
    attention = f"{config.heads}-head attention" if config.heads else "plain attention"
    extras = {
        "causal": config.causal,
        "log-length scores": config.log_length,
        "sum readout": config.readout == "sum",
        {"pre": "pre-norm"}.get(config.norm, "no norms"): config.norm != "post",
        "attention only": not config.mlp_ratio,
        config.activation: config.activation != "relu",
        f"dropout {config.dropout:g}": config.dropout,
        **{f"{name}={value}": True for name, value in public_options(config).items()},
        "rounded gates": config.round_gates,
        f"random positions below {config.random_positions}": config.random_positions,
        f"{100 * config.holdout:g}% held out": config.holdout,
    }
    return ", ".join([
        f"{config.task} task{_named(config)}",
        f"{'no' if config.pos_enc == 'none' else config.pos_enc} positions",
        layers,
        attention,
        *(name for name, on in extras.items() if on),
    ])  # fmt: skip


def question(task: Task) -> str:
    """What the task asks, from the first paragraph of its docstring."""
    if type(task) is Signal and task.signals == 1:
        return "The first letter is the signal. How often does it occur in the rest?"
    if type(task) is Signal:
        return f"The first {task.signals} letters are signals. How often does each occur after?"
    own = getattr(task, "question", None)
    text = own if isinstance(own, str) else type(task).__doc__ or ""
    text = text.strip().partition("\n\n")[0].replace("`", "")
    if isinstance(task, Counting):
        text += f" {BLANK} is a blank: a position without a letter."
    return " ".join(text.split()) or f"The {task.name} task."


def heading(checkpoint: Stored) -> str:
    config = checkpoint.config
    own = f"{config.task} task, a model of your own"
    about = own if checkpoint.own_model else describe(config)
    return f"{checkpoint.path}\n{about}; step {checkpoint.step} of {config.steps}"


def limit_text(limit: Limit, task: Task) -> str:
    if not task.order_matters:
        return "Order-blind limit: none, as order does not matter in this task"
    if limit.loss is None or limit.accuracy is None:
        return f"Order-blind limit: left out, as {limit.reason}"
    force = (
        "binding: this model cannot see order"
        if limit.binding
        else "not binding: this model sees order"
    )
    return (
        f"Order-blind limit: loss {limit.loss:.4f}, accuracy {percent(limit.accuracy, 2)} ({force})"
    )


def answer_noun(task: Task) -> str:
    return "count" if task.answer_kind.counts else "answer"


def length_note(task: Task, length: int) -> str | None:
    given, shortest, longest = (task.signals + n for n in (length, task.lengths[0], task.max_len))
    trained = f"{shortest} to {longest}" if shortest < longest else longest
    note = f"this input has {given} {task.answer_kind.unit}, and the model was trained on {trained}"
    return None if length in task.lengths else note


def example_notes(example: Example, task: Task) -> list[str]:
    """What a reader must know before trusting the answer to this input."""
    notes = [note] if (note := length_note(task, example.length)) else []
    if example.written and example.written.cut:
        notes.append(CUT_NOTE.format(f"{example.written.cut:,}"))
    highest = example.probabilities.shape[1] - 1
    if max(example.truth) > highest:
        notes.append(
            f"the true {answer_noun(task)}, {max(example.truth)}, is beyond the classifier's "
            f"highest class, {highest}: the model cannot give it"
        )
    return notes
