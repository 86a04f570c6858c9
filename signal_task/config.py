"""Every setting of a run, with its default, bounds and help text. Flags are generated from it."""

import math
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, get_args

from signal_task.errors import UserError, did_you_mean, quoted

MAX_LENGTH = 1_000_000
MAX_STEPS = 1_000_000_000
YES, NO = ("true", "yes", "on", "y", "1"), ("false", "no", "off", "n", "0")
NOTHING = ("", "none", "null", "~")
ENCODINGS = ("none", "learned", "sinusoidal", "rotary", "alibi", "marker")


def _setting(group: str, default: Any, help: str, *allowed: Any, bare: str | None = None) -> Any:
    """`allowed` is the lowest and highest number, or the choices. `bare` is what "on" means."""
    return field(
        default=default, metadata={"group": group, "help": help, "allowed": allowed, "bare": bare}
    )


# fmt: off
@dataclass(frozen=True)
class Config:
    task: str = _setting("task", "signal", "signal, counting or difference")
    max_len: int = _setting("task", 10, "letters after the signals", 1, MAX_LENGTH)
    min_len: int | None = _setting(
        "task", None, "train on every length from this to max_len", 1, MAX_LENGTH)
    vocab_size: int = _setting("task", 3, "letters in the alphabet, A to Z", 2, 26)
    num_signals: int = _setting("task", 1, "signals at the front, each with its count", 1, 64)

    pos_enc: str = _setting(
        "model", "none", "positional encoding; the bare flag means learned", *ENCODINGS,
        bare="learned")
    causal: bool = _setting("model", False, "let each encoder step attend only backwards")
    num_enc_layers: int = _setting("model", 1, "encoder layers", 0, 256)
    hidden: int = _setting("model", 64, "width of the embeddings", 1, 1_000_000)
    heads: int | None = _setting(
        "model", None, "use MultiHeadAttention with this many heads, not plain attention", 1, 1024)
    log_length: bool = _setting("model", False, "multiply attention scores by log(steps)")
    readout: str = _setting(
        "model", "classify", "classify an average of the steps, or sum one gate a step",
        "classify", "sum")

    steps: int = _setting("recipe", 2000, "training steps", 1, MAX_STEPS)
    batchsize: int = _setting("recipe", 100, "inputs a step, over all processes", 1, 10_000_000)
    lr: float = _setting("recipe", 1e-2, "peak learning rate", 1e-12, 1e30)
    seed: int = _setting("recipe", 0, "seed of the first weights and of the data", 0, 2**63 - 1)
    balanced: float = _setting(
        "recipe", 0.25, "share of a batch drawn with every count equally likely", 0, 1)
    warmup: float = _setting("recipe", 0.1, "share of the steps in which the rate rises", 0, 1)
    decay: float = _setting("recipe", 0.5, "share of the steps in which the rate falls", 0, 1)
    beta1: float = _setting("recipe", 0.9, "Adam's memory of the gradient", 0, 0.999999)
    beta2: float = _setting("recipe", 0.99, "Adam's memory of the squared gradient", 0, 0.999999)
    weight_decay: float = _setting("recipe", 0.0, "decoupled weight decay", 0, 10)
    clip: float = _setting("recipe", 1.0, "largest gradient norm; 0 for no clipping", 0, 1e6)
    embed_std: float = _setting("recipe", 0.1, "spread of the first letter embeddings", 0, 100)
    pos_std: float = _setting("recipe", 0.0, "spread of the first positional vectors", 0, 100)
    query_std: float = _setting("recipe", 0.1, "spread of the decoder's first queries", 0, 100)

    savepath: str = _setting("logs", "lightning_logs", "folder in which runs are made")
    save_every: int = _setting("logs", 500, "steps between checkpoints", 1, MAX_STEPS)
    log_every: int = _setting("logs", 50, "steps between training metrics", 1, MAX_STEPS)
    val_every: int = _setting("logs", 200, "steps between validations", 1, MAX_STEPS)
    heatmaps: int = _setting("logs", 5, "times that heatmaps are drawn; 0 for never", 0, 10)

    gpus: int | None = _setting(
        "hardware", None, "GPUs to use; on a machine with none, the CPU", 0, 1024)
    accelerator: str | None = _setting(
        "hardware", None, "use this kind of device or fail", "cpu", "cuda", "mps")
    devices: int | None = _setting("hardware", None, "processes on each node", 1, 1024)
    num_nodes: int = _setting("hardware", 1, "machines", 1, 1024)
    precision: str = _setting(
        "hardware", "32-true", "number format", "32-true", "32", "bf16-mixed")
    threads: int | None = _setting(
        "hardware", None, "CPU threads a process; unset, as many as the model can use", 1, 1024)
    # fmt: on

    def __post_init__(self) -> None:
        for name in SETTINGS:
            object.__setattr__(self, name, coerce(name, getattr(self, name)))
        if self.hidden % (self.heads or 1):
            raise UserError(f"heads ({self.heads}) must divide hidden ({self.hidden})")
        if self.pos_enc == "rotary" and self.hidden // (self.heads or 1) % 2:
            raise UserError("pos_enc rotary turns pairs of dimensions: hidden / heads must be even")
        if self.shortest > self.max_len:
            raise UserError(f"min_len ({self.min_len}) must not exceed max_len ({self.max_len})")
        if self.gpus and self.accelerator == "cpu":
            raise UserError(f"gpus ({self.gpus}) contradicts accelerator cpu")
        if self.gpus and self.devices not in (None, self.gpus):
            raise UserError(f"gpus ({self.gpus}) contradicts devices ({self.devices})")

    @property
    def shortest(self) -> int:
        return self.min_len or self.max_len

    @property
    def order_blind(self) -> bool:
        """Whether no reordering of an input can change the model's answer."""
        if self.num_enc_layers == 0:  # the mask, rotary and alibi act in encoder layers only
            return self.pos_enc in ("none", "rotary", "alibi")
        return self.pos_enc == "none" and not self.causal


SETTINGS: dict[str, Field] = {setting.name: setting for setting in fields(Config)}


def kind_of(name: str) -> type:
    """int for both `int` and `int | None`."""
    annotation: Any = SETTINGS[name].type
    return (get_args(annotation) or [annotation])[0]


def setting_name(key: object) -> str:
    """The setting that a key names, also when it is spelled like a flag."""
    name = str(key).strip().lstrip("-").replace("-", "_").lower()
    if name not in SETTINGS:
        raise UserError(f"unknown setting {quoted(key)}{did_you_mean(name, SETTINGS)}")
    return name


def coerce_all(values: Mapping[Any, Any]) -> dict[str, Any]:
    """Settings as a file gives them, under their proper names and with their proper types."""
    settings = {}
    for key, value in values.items():
        name = setting_name(key)
        if name in settings:
            raise UserError(f"duplicate key {name}")
        settings[name] = coerce(name, value)
    return settings


def coerce(name: str, value: object) -> Any:
    """The checked value of a setting, from that value or from any usual way to type it."""
    setting, kind = SETTINGS[name], kind_of(name)
    allowed, bare = setting.metadata["allowed"], setting.metadata["bare"]
    if isinstance(value, list | dict):
        raise UserError(f"{name} takes one value, not {quoted(value)}")
    text = "" if value is None else str(value).strip()
    word = text.lower()
    if setting.default is None and word in NOTHING:
        return None
    if not text or "\0" in text:
        raise UserError(f"{name} needs a value")
    if kind is bool:
        if word not in YES + NO:
            raise UserError(f"{name} must be true or false, not {quoted(value)}")
        return word in YES
    if kind is not str:
        return number(name, text, kind, *allowed)
    if bare and word in YES + NO + NOTHING:
        return bare if word in YES else setting.default
    if allowed and word not in allowed:
        hint = did_you_mean(word, allowed)
        raise UserError(f"{name} must be one of {', '.join(allowed)}, not {quoted(value)}{hint}")
    return word if allowed else text


def number(name: str, text: str, kind: type, lowest: float, highest: float) -> Any:
    """Decimal text as an int or a float within bounds. `2e3` and `2000.0` are whole numbers."""
    try:
        value = int(text) if text.isdecimal() else float(text)
    except ValueError:
        value = math.nan
    if not lowest <= value <= highest or (kind is int and value != int(value)):
        what, form = ("a whole number", ",") if kind is int else ("a number", "g")
        raise UserError(
            f"{name} must be {what} from {lowest:{form}} to {highest:{form}}, not {quoted(text)}"
        )
    return kind(value)
