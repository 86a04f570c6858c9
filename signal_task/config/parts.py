"""The parts of a run, and which settings each of them reads."""

from itertools import cycle, islice
from typing import Any

from signal_task.config.settings import (
    AIDS,
    OPTION,
    RAMPS,
    SOFTMAX,
    TRANSFORMER,
    Settings,
    names_in,
)
from signal_task.errors import UserError, did_you_mean, quoted
from signal_task.registry import (
    BY_SETTING,
    MIXERS,
    MODELS,
    SCHEMES,
    TASKS,
    MixerTraits,
    SchemeTraits,
)

PLUGIN_HINT = "; for one of your own, give --plugin FILE.py or use the script defining it"
TRAINING = (
    "task", "model", "steps", "batchsize", "lr", "seed", "warmup", "decay", "beta1", "beta2", "eps",
    "weight_decay", "clip", "savepath", "save_every", "log_every", "val_every", "snapshots",
    "heatmaps", *names_in("hardware"),
)  # fmt: skip
OF_THE_TRANSFORMER = (
    *(name for name in names_in("model") if not name.startswith("position_")),
    "embed_std", "query_std", *AIDS,
)  # fmt: skip


def load_built_in_parts() -> None:
    """They need torch, so a run of the default parts is checked without them."""
    import signal_task.nn  # noqa: F401 (each registers itself)


def name_of_part(setting: str, text: str) -> str:
    known, default = BY_SETTING[setting], getattr(Settings, setting)
    if text != default and text not in known and setting != "task":
        load_built_in_parts()
    names = list(dict.fromkeys([default, *known]))
    if found := next((name for name in (text, text.lower()) if name in names), None):
        return found
    hint = did_you_mean(text, names) or PLUGIN_HINT
    raise UserError(f"{setting} must be one of {', '.join(names)}, not {quoted(text)}{hint}")


def is_option(name: object) -> bool:
    """Says whether any part that is loaded has an option of this name."""
    if not any(name in task._declared_options() for task in TASKS.values()):
        load_built_in_parts()
    every = (part for known in BY_SETTING.values() for part in known.values())
    return any(name in part._declared_options() for part in every)


def scheme_of(config: Settings) -> Any:
    return SCHEMES.get(config.pos_enc, SchemeTraits)


def model_parts(config: Settings) -> dict[str, Any]:
    """The classes that make up the model, each under the words that name it."""
    if config.model != TRANSFORMER:
        return {f"model {config.model}": MODELS[config.model]}
    mixers = {f"mixer {x}": MIXERS.get(x, MixerTraits) for x in config.mixer.split(",")}
    return mixers | {f"pos_enc {config.pos_enc}": scheme_of(config)}


def mixers_of(config: Settings) -> list[Any]:
    """The class of each layer's mixer."""
    names = islice(cycle(config.mixer.split(",")), config.num_enc_layers)
    return [MIXERS.get(name, MixerTraits) for name in names if config.model == TRANSFORMER]


def beyond_softmax(config: Settings) -> str:
    """What the layers have in place of plain softmax attention, or beside it. It may be empty."""
    parts = {
        f"mixer {config.mixer}": set(config.mixer.split(",")) != {SOFTMAX},
        f"conv {config.conv}": config.conv,
        "qk_norm": config.qk_norm,
    }
    return ", ".join(name for name, present in parts.items() if present)


def declared_options(config: Settings) -> dict[str, Any]:
    """Those of all the parts, with their defaults."""
    found = TASKS[config.task]._declared_options()
    for name, part in model_parts(config).items():
        if shared := sorted(found.keys() & part._declared_options().keys()):
            raise UserError(f"{name} and another part both have an option {quoted(shared[0])}")
        found |= part._declared_options()
    return found


def reads_position_ids(config: Settings) -> bool:
    return bool(MODELS.get(config.model, scheme_of(config)).takes_ids())


def has_positions(config: Settings) -> bool:
    acts = config.num_enc_layers or not scheme_of(config).acts_in_layers_only()
    return config.pos_enc != "none" and bool(acts)


def is_order_blind(config: Settings) -> bool:
    """Whether no reordering of an input can change the model's answer."""
    ordered = [x.sees_order or config.causal or config.conv > 1 for x in mixers_of(config)]
    return config.model == TRANSFORMER and not (has_positions(config) or any(ordered))


def settings_read(config: Settings, task: Any) -> set[str]:
    """The names of the settings and the options that some part of this run reads."""
    read = {*TRAINING, *task._settings_read(config)}
    if config.model == TRANSFORMER:
        read |= set(OF_THE_TRANSFORMER) - lacking(config, task).keys()
    for name, part in model_parts(config).items():
        if name.split()[0] in read:  # That is the setting which chose it.
            read |= {*part.uses, *(OPTION + option for option in part._declared_options())}
    has_ramps = any(name in read and getattr(config, name) for name in RAMPS)
    return read | {"ramp_steps"} if has_ramps else read


def lacking(config: Settings, task: Any) -> dict[str, str]:
    """For each setting that this transformer does not read, what it would need."""
    layers, scheme = config.num_enc_layers > 0, scheme_of(config)
    queries = not (task.per_position or task._needs_causal)  # The decoder then has some.
    mixers, answers = mixers_of(config), task.class_names or ()
    scored, keyed = any(x.takes_scores for x in mixers), any(x.uses_keys for x in mixers)
    decoder_attends = queries and config.readout == "classify"
    attends = decoder_attends or any(x.uses_heads for x in mixers)
    can_tie = not queries and list(answers) == list(task.answer_kind.vocabulary)
    needs = [
        ("a mixer that has scores, as softmax does", scored, AIDS),
        ("attention that has scores", scored or decoder_attends, ("log_length",)),
        ("a mixer that has queries and keys", keyed, ("qk_norm",)),
        ("a task whose answers, at each position, are its tokens", can_tie, ("tie_embeddings",)),
        ("an encoder layer", layers, ("mixer", "conv", "qk_norm", *AIDS)),
        ("an encoder layer", layers, ("causal", "mlp_ratio", "activation", "dropout")),
        ("an encoder layer", layers or not scheme.acts_in_layers_only(), ("pos_enc",)),
        ("an encoder layer", layers or config.norm == "pre", ("norm",)),
        ("a layer that has heads", attends, ("heads",)),
        (
            "a pos_enc that takes ids",
            has_positions(config) and scheme.takes_ids(),
            ("random_positions",),
        ),
        ("an mlp_ratio above 0", config.mlp_ratio > 0, ("activation",)),
        ("two heads or more", (config.heads or 1) > 1, ("stagger",)),
        ("a task with one answer for the whole input", queries, ("readout", "query_std")),
        ("readout sum", queries and config.readout == "sum", ("round_gates",)),
    ]
    return {name: need for need, is_met, names in needs if not is_met for name in names}
