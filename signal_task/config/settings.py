"""Every setting of a run, with its default, bounds and help text. Flags are generated from it."""

from collections.abc import Mapping
from copy import copy
from dataclasses import Field, dataclass, field, fields
from typing import Any, ClassVar, Self

MAX_LENGTH = 1_000_000
LONGEST_CLAIM = 10**12  # float64 still holds a sum of so many gates to a thousandth
MAX_STEPS = 1_000_000_000
# The built-in schemes, which --help names without importing torch. Others register themselves.
ENCODINGS = (
    "none", "learned", "sinusoidal", "rotary", "alibi", "marker", "t5", "cope", "clipped", "ends",
)  # fmt: skip
TRANSFORMER, SOFTMAX = "transformer", "softmax"
TASK_OF_SETTING = {"data": "data", "machine": "machine", "regex": "machine"}  # Each makes a task.
AIDS = ("score_noise", "stagger", "query_dropout", "near_first")  # changes to attention in training
RAMPS = ("curriculum", "harden", "score_noise", "stagger", "near_first")  # They change with time.
DEFAULT, OPTION = "default", "option "  # an origin, and what an option's name follows among those


def _setting(group: str, default: Any, help: str, *allowed: Any, bare: str | None = None) -> Any:
    """`allowed` is the lowest and highest number, or the choices. `bare` is what "on" means."""
    return field(
        default=default, metadata={"group": group, "help": help, "allowed": allowed, "bare": bare}
    )


# fmt: off
@dataclass(frozen=True, kw_only=True, repr=False)
class Settings:
    """Plain values. `resolve` is what makes them fit together."""

    task: str = _setting(
        "task", "signal",
        "signal, counting, difference, histogram, reverse, sort, parity, first_equals_last, "
        "modular_addition, copy, induction, addition, subtraction, multiplication, division, "
        "running_parity, cycle_navigation, even_pairs, s5, machine, recall, flip_flop, "
        "selective_copy, prefix_parity, cups, first_token, overwrite, hops, word_problem, "
        "chomsky_parity_check and 14 more such, or a plugin's")
    max_len: int = _setting("task", 10, "letters after the signals", 1, MAX_LENGTH)
    min_len: int | None = _setting(
        "task", None, "train on every length from this to max_len", 1, MAX_LENGTH)
    vocab_size: int = _setting("task", 3, "symbols in the alphabet, or the modulus", 2, 100_000)
    num_signals: int = _setting("task", 1, "signals at the front, each with its count", 1, 64)
    holdout: float = _setting("task", 0.0, "share of all inputs never to train on", 0, 0.999)
    data: str | None = _setting(
        "task", None, "train on this .txt, .csv, .tsv or .jsonl file of prompts and answers")
    machine: str | None = _setting(
        "task", None, "a JFLAP, turingmachine.io or YAML file, or a table such as 1RB1LB_1LA1RZ")
    regex: str | None = _setting(
        "task", None, "learn whether this regular expression matches the whole input")
    options: Any = field(default_factory=dict, hash=False, metadata={"group": "task"})

    model: str = _setting("model", TRANSFORMER, "transformer, lstm, rnn, or a plugin's")
    pos_enc: str = _setting(
        "model", "none", "positional encoding; the bare flag means learned", *ENCODINGS,
        bare="learned")
    mixer: str = _setting(
        "model", SOFTMAX,
        "kind of attention: softmax, window, sink, forgetting, stick_breaking, path, linear, "
        "differential, decay, gla, delta, delta_negative, gated_delta, kda, delta_product, gru, "
        "stack, bilinear or a plugin's; a list such as gated_delta,softmax is repeated over the "
        "layers")
    conv: int = _setting(
        "model", 0, "width of a causal convolution before each mixer; 0 for none", 0, 256)
    qk_norm: bool = _setting("model", False, "scale queries and keys to an RMS of 1, with a gain")
    position_base: float | None = _setting(
        "model", None, "base of the sinusoidal and rotary wavelengths; unset, 10000", 1, 1e12)
    position_scale: float | None = _setting(
        "model", None, "what sinusoids are multiplied by; unset, 1 / sqrt(hidden)", 0, 1000)
    random_positions: int | None = _setting(
        "model", None, "number the positions by a sorted random sample below this", 1, 10_000_000)
    causal: bool = _setting("model", False, "let each position attend only backwards")
    num_enc_layers: int = _setting("model", 1, "encoder layers", 0, 256)
    hidden: int = _setting("model", 64, "width of the embeddings", 1, 1_000_000)
    heads: int | None = _setting(
        "model", None, "use MultiHeadAttention with this many heads, not plain attention", 1, 1024)
    norm: str = _setting(
        "model", "post", "where the encoder's layer norms stand", "post", "pre", "none")
    mlp_ratio: float = _setting(
        "model", 2.0, "feed-forward width over hidden; 0 for attention only", 0, 64)
    activation: str = _setting("model", "relu", "of the feed-forward", "relu", "gelu")
    dropout: float = _setting(
        "model", 0.0, "chance of dropping each value that a layer adds in training", 0, 0.99)
    tie_embeddings: bool = _setting(
        "model", False, "read each answer off with the embedding of its symbol")
    log_length: bool = _setting("model", False, "multiply attention scores by log(positions)")
    readout: str = _setting(
        "model", "classify", "classify an average of the positions, or sum one gate for each",
        "classify", "sum")
    round_gates: bool = _setting(
        "model", False, "with readout sum, round each gate to 0 or 1 when answering")

    steps: int = _setting("recipe", 2000, "training steps", 1, MAX_STEPS)
    batchsize: int = _setting("recipe", 100, "inputs a step, over all processes", 1, 10_000_000)
    lr: float = _setting(
        "recipe", None, "peak learning rate; unset, 0.01, or 0.02 / layers from 3 layers on",
        1e-12, 1e30)
    seed: int = _setting("recipe", 0, "seed of the first weights and of the data", 0, 2**63 - 1)
    balanced: float = _setting(
        "recipe", 0.25, "share of a batch drawn with every count equally likely", 0, 1)
    curriculum: float = _setting(
        "recipe", 0.0, "share of the steps in which ever longer inputs are let in", 0, 1)
    warmup: float = _setting("recipe", 0.1, "share of the steps in which the rate rises", 0, 1)
    decay: float = _setting("recipe", 0.5, "share of the steps in which the rate falls", 0, 1)
    beta1: float = _setting("recipe", 0.9, "Adam's memory of the gradient", 0, 0.999999)
    beta2: float = _setting("recipe", 0.99, "Adam's memory of the squared gradient", 0, 0.999999)
    eps: float = _setting("recipe", 1e-8, "what Adam adds to its divisor", 1e-30, 1)
    weight_decay: float = _setting("recipe", 0.0, "decoupled weight decay", 0, 10)
    clip: float = _setting("recipe", 1.0, "largest gradient norm; 0 for no clipping", 0, 1e6)
    embed_std: float = _setting("recipe", 0.1, "spread of the first letter embeddings", 0, 100)
    pos_std: float = _setting("recipe", 0.0, "spread of the first positional vectors", 0, 100)
    query_std: float = _setting("recipe", 0.1, "spread of the decoder's first queries", 0, 100)
    score_noise: float = _setting(
        "recipe", 0.0, "late in training, shake attention scores by up to this × log(keys)", 0, 100)
    stagger: float = _setting(
        "recipe", 0.0, "share of the steps by which each head starts after the one before", 0, 1)
    query_dropout: float = _setting(
        "recipe", 0.0, "share of training inputs on which attention goes by position alone", 0, 1)
    near_first: float = _setting(
        "recipe", 0.0, "share of the steps in which a head sees only neighbouring ids", 0, 1)
    harden: float = _setting(
        "recipe", 0.0, "last share of the steps, in which a stack's actions become whole", 0, 1)
    ramp_steps: int | None = _setting(
        "recipe", None, "steps that curriculum, harden and the aids take shares of; unset, all",
        1, MAX_STEPS)

    savepath: str = _setting("logs", "lightning_logs", "folder in which runs are made")
    save_every: int = _setting("logs", 500, "steps between checkpoints", 1, MAX_STEPS)
    log_every: int = _setting("logs", 50, "steps between training metrics", 1, MAX_STEPS)
    val_every: int = _setting("logs", 200, "steps between validations", 1, MAX_STEPS)
    heatmaps: int = _setting("logs", 5, "times that heatmaps are drawn; 0 for never", 0, 10)
    snapshots: int = _setting("logs", 0, "checkpoints to keep, closer together early on", 0, 200)
    keep_lines: int = _setting(
        "logs", 0, "lines of the data file to store in the run and in its pages", 0, 100)
    max_tokens: int | None = _setting(
        "logs", None, "most tokens of an answer that has no set length", 1, MAX_LENGTH)

    gpus: int | None = _setting(
        "hardware", None, "GPUs to use; on a machine with none, the CPU", 0, 1024)
    accelerator: str | None = _setting(
        "hardware", None, "use this kind of device or fail", "cpu", "gpu", "cuda", "mps")
    devices: int | None = _setting("hardware", None, "processes on each node", 1, 1024)
    num_nodes: int = _setting("hardware", 1, "machines", 1, 1024)
    precision: str = _setting(
        "hardware", "32-true", "number format", "32-true", "32", "bf16-mixed")
    deterministic: bool = _setting(
        "hardware", True, "on a GPU, use only algorithms that give the same sums each time")
    threads: int | None = _setting(
        "hardware", None, "CPU threads a process; unset, one unless the model is large", 1, 1024)
    # fmt: on

    # These three stand beside the settings, and are none of them.
    origins: ClassVar[Mapping[str, str]] = {}  # of each setting and option that the run reads
    file: ClassVar[Mapping[str, Any]] = {}  # what the run keeps of its task's file
    begun_in: ClassVar[int | None] = None  # the format of a run that an earlier release began

    def __repr__(self) -> str:
        return f"Config({', '.join(f'{k}={v!r}' for k, v in self.flat().items())})"

    @property
    def wants_gpu(self) -> bool:
        return bool(self.gpus) or self.accelerator not in (None, "cpu")

    def in_use(self, *groups: str) -> dict[str, Any]:
        """The settings that the run reads, of these groups or of all. The options are one."""
        options = {k: v for k, v in self.options.items() if OPTION + k in self.origins}
        values = {name: getattr(self, name) for name in SETTINGS if name in self.origins}
        values |= {"options": options} if options else {}
        return {k: v for k, v in values.items() if group_of(k) in groups or not groups}

    def flat(self, *groups: str) -> dict[str, Any]:
        """The same with each option under its own name, as a table needs them."""
        values = self.in_use(*groups)
        options = values.pop("options", {})
        return values | {OPTION + k if k in SETTINGS else k: v for k, v in options.items()}

    def changed(self, origin: str, **values: Any) -> Self:
        """A copy with these checked values. Nothing else follows them, so a run stays its own."""
        new = {k: origin for k, v in values.items() if k in self.origins and v != getattr(self, k)}
        twin = copy(self)
        vars(twin).update(values, origins={**self.origins, **new})
        return twin

    def with_ramps_over(self, steps: int) -> Self:
        """For a run that was planned with so many steps, and is now extended. Its curriculum and
        its aids keep their pace, and do not start again."""
        if self.ramp_steps or not any(getattr(self, name) for name in RAMPS):
            return self
        twin = self.changed("", ramp_steps=steps)
        vars(twin)["origins"] = {**self.origins, "ramp_steps": "extending the run"}
        return twin


SETTINGS: dict[str, Field] = {setting.name: setting for setting in fields(Settings)}


def group_of(name: str) -> str:
    return str(SETTINGS[name].metadata["group"])


def names_in(*groups: str) -> list[str]:
    return [name for name in SETTINGS if group_of(name) in groups]
