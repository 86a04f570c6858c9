"""Short lines about a model, its limit and an example, which several commands print."""

from pathlib import Path
from typing import Any

from signal_task.config import Config
from signal_task.config.parts import beyond_softmax
from signal_task.config.settings import OPTION, TRANSFORMER
from signal_task.errors import quoted
from signal_task.results.scores import Example, Limit, Stored
from signal_task.shares import percent
from signal_task.tasks import Task
from signal_task.tasks.simple.counting import Counting, Signal
from signal_task.tasks.text import BLANK

CUT_NOTE = "the model had not ended its answer after {} tokens, so it was cut there"


def public_options(config: Config) -> dict[str, Any]:
    """The options, with a file's name in place of its path."""
    options = config.in_use().get("options", {})
    return {k: Path(v).name if k == "table" else v for k, v in options.items() if v != ""}


def _named(config: Config) -> str:
    name = config.regex or (config.machine and Path(config.machine).name)
    return f" {quoted(name)}" if name else ""


def describe(config: Config) -> str:
    """Of a stored run too, only what the run reads is named."""
    used = Config.of(config.in_use())
    layers = "1 layer" if used.num_enc_layers == 1 else f"{used.num_enc_layers} layers"
    ours = used.model == TRANSFORMER
    words = {
        f"{used.task} task{_named(used)}": True,
        f"{used.model} model": not ours,
        f"{'no' if used.pos_enc == 'none' else used.pos_enc} positions": ours,
        layers: "num_enc_layers" in config.origins,
        beyond_softmax(used): beyond_softmax(used),
        f"{used.heads}-head attention": used.heads,
        "plain attention": ours and "heads" in config.origins and not used.heads,
        "causal": used.causal,
        "tied embeddings": used.tie_embeddings,
        "log-length scores": used.log_length,
        "sum readout": used.readout == "sum",
        {"pre": "pre-norm"}.get(used.norm, "no norms"): used.norm != "post",
        "attention only": not used.mlp_ratio,
        used.activation: used.activation != "relu",
        f"dropout {used.dropout:g}": used.dropout,
        **{f"{name}={value}": True for name, value in public_options(config).items()},
        "rounded gates": used.round_gates,
        f"random positions below {used.random_positions}": used.random_positions,
        f"{100 * used.holdout:g}% held out": used.holdout,
    }
    return ", ".join(text for text, applies in words.items() if applies)


def origins_table(config: Config) -> str:
    """Each setting that the run reads, with its value and where that came from."""
    values = vars(config) | {OPTION + name: value for name, value in config.options.items()}
    rows = [(k, "none" if values[k] is None else str(values[k])) for k in config.origins]
    widths = [min(30, max(map(len, column))) for column in zip(*rows, strict=True)]
    return "\n".join(f"{k:{widths[0]}}  {x:{widths[1]}}  {config.origins[k]}" for k, x in rows)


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
