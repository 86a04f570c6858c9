"""Every setting of a run, with its default, bounds and help text. Flags are generated from it."""

from collections.abc import Mapping
from dataclasses import Field, asdict, dataclass, field, fields
from typing import Any, get_args

from signal_task.config.from_task import TASK_OF_SETTING, WithTaskDefaults, with_file
from signal_task.config.numbers import NO, YES, number
from signal_task.config.options import Given, completed, is_option, option_values
from signal_task.config.traits import TRANSFORMER, model_names, traits_of
from signal_task.errors import UserError, did_you_mean, quoted
from signal_task.registry import MODELS, SCHEMES, TASKS

MAX_LENGTH = 1_000_000
LONGEST_CLAIM = 10**12  # float64 still holds a sum of so many gates to a thousandth
MAX_STEPS = 1_000_000_000
NOTHING = ("", "none", "null", "~")
# The built-in schemes, which --help names without importing torch. Others register themselves.
ENCODINGS = (
    "none", "learned", "sinusoidal", "rotary", "alibi", "marker", "t5", "cope", "clipped", "ends",
)  # fmt: skip
# These parts of the recipe act on the inside of the transformer.
INNER_RECIPE = (
    "embed_std", "pos_std", "query_std", "score_noise", "stagger", "query_dropout", "near_first",
)  # fmt: skip
SHALLOW_LR = 1e-2
PLUGIN_HINT = "; for one of your own, give --plugin FILE.py or use the script defining it"


def _setting(group: str, default: Any, help: str, *allowed: Any, bare: str | None = None) -> Any:
    """`allowed` is the lowest and highest number, or the choices. `bare` is what "on" means."""
    return field(
        default=default, metadata={"group": group, "help": help, "allowed": allowed, "bare": bare}
    )


# fmt: off
@dataclass(frozen=True)
class Config(metaclass=WithTaskDefaults):
    task: str = _setting(
        "task", "signal",
        "signal, counting, difference, histogram, reverse, sort, parity, first_equals_last, "
        "modular_addition, copy, induction, addition, subtraction, multiplication, division, "
        "running_parity, cycle_navigation, even_pairs, s5, machine, "
        "chomsky_parity_check and 14 more such, or a plugin's")
    max_len: int = _setting("task", 10, "letters after the signals", 1, MAX_LENGTH)
    min_len: int | None = _setting(
        "task", None, "train on every length from this to max_len", 1, MAX_LENGTH)
    vocab_size: int = _setting("task", 3, "symbols in the alphabet, or the modulus", 2, 100_000)
    num_signals: int = _setting("task", 1, "signals at the front, each with its count", 1, 64)

    pos_enc: str = _setting(
        "model", "none", "positional encoding; the bare flag means learned", *ENCODINGS,
        bare="learned")
    causal: bool = _setting("model", False, "let each position attend only backwards")
    num_enc_layers: int = _setting("model", 1, "encoder layers", 0, 256)
    hidden: int = _setting("model", 64, "width of the embeddings", 1, 1_000_000)
    heads: int | None = _setting(
        "model", None, "use MultiHeadAttention with this many heads, not plain attention", 1, 1024)
    log_length: bool = _setting("model", False, "multiply attention scores by log(positions)")
    readout: str = _setting(
        "model", "classify", "classify an average of the positions, or sum one gate for each",
        "classify", "sum")

    steps: int = _setting("recipe", 2000, "training steps", 1, MAX_STEPS)
    batchsize: int = _setting("recipe", 100, "inputs a step, over all processes", 1, 10_000_000)
    lr: float = _setting(
        "recipe", None, "peak learning rate; unset, 0.01, or 0.02 / layers from 3 layers on",
        1e-12, 1e30)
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
        "hardware", None, "use this kind of device or fail", "cpu", "gpu", "cuda", "mps")
    devices: int | None = _setting("hardware", None, "processes on each node", 1, 1024)
    num_nodes: int = _setting("hardware", 1, "machines", 1, 1024)
    precision: str = _setting(
        "hardware", "32-true", "number format", "32-true", "32", "bf16-mixed")
    threads: int | None = _setting(
        "hardware", None, "CPU threads a process; unset, one unless the model is large", 1, 1024)

    # New settings go last, so that positional arguments keep their meaning.
    round_gates: bool = _setting(
        "model", False, "with readout sum, round each gate to 0 or 1 when answering")
    random_positions: int | None = _setting(
        "model", None, "number the positions by a sorted random sample below this", 1, 10_000_000)
    holdout: float = _setting("task", 0.0, "share of all inputs never to train on", 0, 0.999)
    eps: float = _setting("recipe", 1e-8, "what Adam adds to its divisor", 1e-30, 1)
    snapshots: int = _setting("logs", 0, "checkpoints to keep, closer together early on", 0, 200)
    score_noise: float = _setting(
        "recipe", 0.0, "late in training, shake attention scores by up to this × log(keys)", 0, 100)
    norm: str = _setting(
        "model", "post", "where the encoder's layer norms stand", "post", "pre", "none")
    mlp_ratio: float = _setting(
        "model", 2.0, "feed-forward width over hidden; 0 for attention only", 0, 64)
    activation: str = _setting("model", "relu", "of the feed-forward", "relu", "gelu")
    dropout: float = _setting(
        "model", 0.0, "chance of dropping each value that a layer adds in training", 0, 0.99)
    position_scale: float | None = _setting(
        "model", None, "what sinusoids are multiplied by; unset, 1 / sqrt(hidden)", 0, 1000)
    position_base: float | None = _setting(
        "model", None, "base of the sinusoidal and rotary wavelengths; unset, 10000", 1, 1e12)
    stagger: float = _setting(
        "recipe", 0.0, "share of the steps by which each head starts after the one before", 0, 1)
    options: Any = field(default=None, hash=False, metadata={"group": "task"})  # see options.py
    data: str | None = _setting(
        "task", None, "train on this .txt, .csv, .tsv or .jsonl file of prompts and answers")
    query_dropout: float = _setting(
        "recipe", 0.0, "share of training inputs on which attention goes by position alone", 0, 1)
    near_first: float = _setting(
        "recipe", 0.0, "share of the steps in which a head sees only neighbouring ids", 0, 1)
    # This is JSON, which a task that reads a file fills in. It has no flag.
    stored: str = field(default="", repr=False, metadata={"group": "file"})
    keep_lines: int = _setting(
        "logs", 0, "lines of the data file to store in the run and in its pages", 0, 100)
    max_tokens: int | None = _setting(
        "logs", None, "most tokens of an answer that has no set length", 1, MAX_LENGTH)
    machine: str | None = _setting(
        "task", None, "a JFLAP, turingmachine.io or YAML file, or a table such as 1RB1LB_1LA1RZ")
    regex: str | None = _setting(
        "task", None, "learn whether this regular expression matches the whole input")
    model: str = _setting("model", TRANSFORMER, "transformer, lstm, rnn, or a plugin's")
    # fmt: on

    def __post_init__(self) -> None:
        for name in SETTINGS:
            object.__setattr__(self, name, coerce(name, getattr(self, name)))
        for setting, implied in TASK_OF_SETTING.items():
            if getattr(self, setting):
                if self.task not in (Config.task, implied):
                    raise UserError(f"{setting} makes a task of its own: leave out {self.task}")
                object.__setattr__(self, "task", implied)
        task, scheme = TASKS.get(self.task), traits_of(self.pos_enc)
        if task:
            object.__setattr__(self, "options", completed(self.options, task, scheme))
            object.__setattr__(self, "causal", self.causal or task._needs_causal)
        if self.lr is None:
            # Each layer adds its own change to the stream. At the shallow rate, six feed-forwards
            # can swamp the letters before the model has found the signal.
            object.__setattr__(self, "lr", SHALLOW_LR * 2 / max(2, self.num_enc_layers))
        for name in unused_by(self.model):
            if getattr(self, name) != SETTINGS[name].default:
                raise UserError(f"{name} does not apply to model {self.model}")
        if self.hidden % (self.heads or 1):
            raise UserError(f"heads ({self.heads}) must divide hidden ({self.hidden})")
        if self.stagger * ((self.heads or 1) - 1) >= 1:
            raise UserError(f"stagger ({self.stagger:g}) would leave the last head no steps")
        if self.round_gates and self.readout != "sum":
            raise UserError("round_gates needs readout sum: a classifier has no gates")
        if self.shortest > self.max_len:
            raise UserError(f"min_len ({self.min_len}) must not exceed max_len ({self.max_len})")
        if self.gpus and self.accelerator == "cpu":
            raise UserError(f"gpus ({self.gpus}) contradicts accelerator cpu")
        if self.gpus and self.devices not in (None, self.gpus):
            raise UserError(f"gpus ({self.gpus}) contradicts devices ({self.devices})")
        named = f"pos_enc {self.pos_enc}"
        for name in ("position_base", "position_scale"):
            if getattr(self, name) is not None and name not in scheme.tunable:
                raise UserError(f"{name} does not apply to {named}")
        if scheme.needs_pairs and self.hidden // (self.heads or 1) % 2:
            raise UserError(f"{named} turns pairs of dimensions: hidden / heads must be even")
        if scheme.needs_causal and not self.causal:
            raise UserError(f"{named} counts backwards from each position: it needs causal")

    @property
    def shortest(self) -> int:
        return self.min_len or self.max_len

    @property
    def order_blind(self) -> bool:
        """Whether no reordering of an input can change the model's answer."""
        layers = self.num_enc_layers  # the mask acts in encoder layers only
        sees = traits_of(self.pos_enc).sees_order(layers) or (layers and self.causal)
        return self.model == TRANSFORMER and not sees


SETTINGS: dict[str, Field] = {setting.name: setting for setting in fields(Config)}


def unused_by(model: str) -> list[str]:
    """The settings of the transformer that another model does not read."""
    if model == TRANSFORMER:
        return []
    own = [name for name, setting in SETTINGS.items() if setting.metadata["group"] == "model"]
    read = ("model", "causal", *MODELS[model].uses)  # A task may set causal, and then checks it.
    return [name for name in (*own, *INNER_RECIPE) if name not in read]


def as_config(config: Config | Mapping[str, Any] | None, **settings: Any) -> Config:
    """A config that is ready for use: its task's file, if there is one, has been read."""
    if isinstance(config, Config) and not settings:
        return with_file(config)
    if not isinstance(config, Config | Mapping | None):
        raise UserError(f"expected a Config, not {quoted(config)}; load_config reads a preset")
    base = asdict(config) if isinstance(config, Config) else coerce_all(config or {})
    return with_file(Config(**base | coerce_all(settings)))


def settings_in(config: Config, *groups: str) -> dict[str, Any]:
    return {k: v for k, v in asdict(config).items() if SETTINGS[k].metadata["group"] in groups}


def flat(config: Config) -> dict[str, Any]:
    """Gives the settings and the options in one dictionary, as a table needs them."""
    settings = asdict(config)
    options = settings.pop("options")
    del settings["stored"]
    return settings | options


def kind_of(name: str) -> type:
    """int for both `int` and `int | None`."""
    annotation: Any = SETTINGS[name].type
    return (get_args(annotation) or [annotation])[0]


def normal_key(key: object) -> str:
    return str(key).strip().lstrip("-").replace("-", "_").lower()


def setting_name(key: object) -> str:
    """The setting that a key names, also when it is spelled like a flag."""
    name = normal_key(key)
    if name not in SETTINGS:
        raise UserError(f"unknown setting {quoted(key)}{did_you_mean(name, SETTINGS)}")
    return name


def coerce_all(values: Mapping[Any, Any]) -> dict[str, Any]:
    """Settings as a file gives them, under their proper names and with their proper types."""
    settings = Given()
    # What is stored of a file comes last, or that file's name would drop it.
    for key, value in sorted(values.items(), key=lambda item: item[0] == "stored"):
        if normal_key(key) not in SETTINGS and is_option(key):
            settings = settings | {"options": {key: value}}
            continue
        name = setting_name(key)
        if name in settings and name != "options":
            raise UserError(f"duplicate key {name}")
        settings = settings | {name: coerce(name, value)}
    return settings


def coerce(name: str, value: object) -> Any:
    """The checked value of a setting, from that value or from any usual way to type it."""
    if name == "options":
        return option_values(value)
    if name == "stored":
        return str(value or "")
    if name == "regex" and isinstance(value, str | None):  # Even "none" is an expression.
        return value or None
    setting, kind = SETTINGS[name], kind_of(name)
    allowed, bare = setting.metadata["allowed"], setting.metadata["bare"]
    if isinstance(value, list | dict):
        raise UserError(f"{name} takes one value, not {quoted(value)}")
    if isinstance(value, type):  # a task or a scheme, given as its class
        value = getattr(value, "name", value)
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
    if name in ("savepath", "data", "machine"):
        return str(value)
    if name == "model" and text != TRANSFORMER and text in (allowed := model_names()):
        return text
    if name == "pos_enc":
        if text in SCHEMES:
            return text
        allowed = tuple(dict.fromkeys([*allowed, *SCHEMES]))
    if bare and word in YES + NO + NOTHING:
        return bare if word in YES else setting.default
    if allowed and word not in allowed:
        hint = did_you_mean(word, allowed) or (PLUGIN_HINT if name in ("pos_enc", "model") else "")
        raise UserError(f"{name} must be one of {', '.join(allowed)}, not {quoted(value)}{hint}")
    return word if allowed else text
