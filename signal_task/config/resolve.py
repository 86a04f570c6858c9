"""From what the user gave to a finished config. Flags, files, Python and sweeps all come here."""

from collections.abc import Mapping, Sequence
from dataclasses import InitVar, asdict, dataclass, field, replace
from typing import Any, Self

from signal_task.config.parts import (
    declared_options,
    is_order_blind,
    lacking,
    mixers_of,
    model_parts,
    scheme_of,
    settings_read,
)
from signal_task.config.settings import (
    AIDS,
    DEFAULT,
    OPTION,
    SETTINGS,
    SOFTMAX,
    TASK_OF_SETTING,
    TRANSFORMER,
    Settings,
    names_in,
)
from signal_task.config.task_files import file_for
from signal_task.config.values import coerce_all, typed_option
from signal_task.errors import UserError, did_you_mean, quoted
from signal_task.registry import MIXERS, OUR_NAMES, TASKS, MixerTraits, own_parts, sources

SHALLOW_LR = 1e-2
# A recipe's values of these are for the scheme that it names, or for one that lists them as aids.
FOR_ONE_SCHEME = (*AIDS, "position_base")
NOT_GIVEN = (DEFAULT, "brought by", "follows from")  # how the origins of all other values begin
Chosen = dict[str, tuple[Any, str]]  # by a setting's or an option's name: its value and origin


@dataclass(frozen=True)
class Layer:
    """Checked settings from one place. A later layer overrides an earlier one."""

    origin: str
    values: Mapping[str, Any]
    file: Mapping[str, Any] = field(default_factory=dict)  # what an earlier run kept of its file
    optional: bool = False  # whether a setting that is not read is left out, and not refused

    def chosen(self) -> Chosen:
        options = {OPTION + name: x for name, x in self.values.get("options", {}).items()}
        values = {name: x for name, x in self.values.items() if name != "options"} | options
        return {name: (value, self.origin) for name, value in values.items()}


@dataclass(frozen=True, init=False, repr=False)
class Config(Settings):
    """A run's settings, finished and frozen. `Config(task="addition")` has that task's recipe."""

    # `dataclasses.replace` reads this, and so passes the old config on with the new values.
    _replaces: InitVar[Any] = property(lambda self: self)  # noqa: RUF009

    def __init__(self, *, _replaces: "Config | None" = None, **settings: Any) -> None:
        kept = []
        if old := _replaces:
            kept = [Layer("Python", old.in_use(), old.file)]
            settings = {k: v for k, v in settings.items() if k not in SETTINGS or v != vars(old)[k]}
        vars(self).update(vars(resolve(*kept, Layer("Python", coerce_all(settings)))))

    @classmethod
    def of(cls, values: Mapping[str, Any], **beside: Any) -> Self:
        """Exactly these values, such as those of a stored run, and no recipe."""
        config = cls.__new__(cls)
        vars(config).update(vars(Settings(**values)), **beside)
        return config

    @property
    def order_blind(self) -> bool:
        return is_order_blind(self)


def resolve(*layers: Layer, reread: bool = False) -> Config:
    """With `reread`, the task's file is read if it is there, whatever a layer has kept of it."""
    given: Chosen = {name: x for layer in layers for name, x in layer.chosen().items()}
    given |= _implied_task(given)
    draft = _config(given)
    kind = TASKS[draft.task]
    kept = next((layer.file for layer in reversed(layers) if layer.file), {})
    file = file_for(draft, kept, reread)
    task = kind._make(_config(given, file=file))

    chosen = _recipe(task, draft.task, given)
    for name, part in model_parts(_config(chosen | given)).items():
        chosen |= Layer(f"brought by {name}", coerce_all(part.defaults)).chosen()
    chosen |= _for_mixers(_config(chosen | given)) | given
    chosen |= _following(_config(chosen), chosen, given)

    read = settings_read(_config(chosen), task)
    origins = {name: chosen[name][1] if name in chosen else DEFAULT for name in _in_order(read)}
    config = _config({k: v for k, v in chosen.items() if k in read}, file=file, origins=origins)
    for name, problem in unread(config, layers).items():
        need = lacking(_config(chosen), task).get(name) if config.model == TRANSFORMER else None
        raise UserError(f"{name} does not apply: it needs {need}" if need else problem)
    _check(config)
    return config


def as_config(config: Config | Mapping[str, Any] | None, **settings: Any) -> Config:
    if isinstance(config, Config) and not settings:
        return config
    return resolve(layer_of(config), Layer("Python", coerce_all(settings)))


def layer_of(config: Config | Mapping[str, Any] | None) -> Layer:
    """Of a config, only what was given counts. The rest follows again, from all the layers."""
    if not isinstance(config, Config | Mapping | None):
        raise UserError(f"expected a Config, not {quoted(config)}; load_config reads a preset")
    if not isinstance(config, Config):
        return Layer("Python", coerce_all(config or {}))
    given = {name: x for name, x in config.origins.items() if not x.startswith(NOT_GIVEN)}
    return Layer("the config", Config.of(asdict(config), origins=given).in_use(), config.file)


def left_out(config: Config, *layers: Layer) -> list[str]:
    """What these layers ask for, and the run does not read, as it is for a part that it lacks."""
    given = {name: x for layer in layers for name, x in layer.chosen().items()}
    return [
        f"{name} of {origin}"
        for name, (value, origin) in given.items()
        if name not in config.origins and value != getattr(Settings, name, "")
    ]


def _config(chosen: Chosen, **beside: Any) -> Config:
    """Every option of its parts is filled in. The others' options are left out."""
    values = {name: value for name, (value, _) in chosen.items() if name in SETTINGS}
    options = {
        name: typed_option(OPTION + name, chosen.get(OPTION + name, [default])[0], default)
        for name, default in sorted(declared_options(Settings(**values)).items())
    }
    origins = {name: origin for name, (_, origin) in chosen.items()}
    return Config.of(values | {"options": options}, **{"origins": origins} | beside)


def _in_order(names: set[str]) -> list[str]:
    return [name for name in SETTINGS if name in names] + sorted(names - SETTINGS.keys())


def _implied_task(given: Chosen) -> Chosen:
    task, implied = given.get("task", [Settings.task])[0], {}
    for setting, name in TASK_OF_SETTING.items():
        if given.get(setting, [None])[0]:
            if task not in (Settings.task, name):
                raise UserError(f"{setting} makes a task of its own: leave out {task}")
            task, implied = name, {"task": (name, f"follows from {setting}")}
    return implied


def _recipe(task: Any, name: str, given: Chosen) -> Chosen:
    recipe = task.default_settings() | ({"causal": True} if task._needs_causal else {})
    chosen = Layer(f"brought by task {name}", coerce_all(recipe)).chosen()
    if "pos_enc" not in given and not _mixers_take_scheme(_config(chosen | given)):
        chosen["pos_enc"] = "none", "follows from mixer"
    config = _config(chosen | given)
    if config.pos_enc == recipe.get("pos_enc"):
        return chosen
    foreign = set(FOR_ONE_SCHEME) - set(scheme_of(config).aids)
    return {name: value for name, value in chosen.items() if name not in foreign}


def _mixers_take_scheme(config: Config) -> bool:
    """In a hybrid, the scheme acts in those layers that can take it."""
    mixers = [x for name, x in model_parts(config).items() if name.startswith("mixer")]
    return not mixers or any(mixer.takes(scheme_of(config)) for mixer in mixers)


def _needs_heads(config: Config) -> bool:
    return config.qk_norm or set(config.mixer.split(",")) != {SOFTMAX}


def _for_mixers(config: Config) -> Chosen:
    """A layer for each, projections for their heads, and a mask if they all read in one way."""
    names = config.mixer.split(",")
    needs = {
        "num_enc_layers": len(names) if 0 < config.num_enc_layers < len(names) else None,
        "heads": 2 if config.heads is None and _needs_heads(config) else None,
        "causal": all(MIXERS.get(name, MixerTraits).left_to_right for name in names),
    }
    return {name: (value, "brought by the mixer") for name, value in needs.items() if value}


def _following(config: Config, chosen: Chosen, given: Chosen) -> Chosen:
    """Values that were not given make room for those that were."""
    found: Chosen = {}
    heads, unit = config.heads or 1, 2 if scheme_of(config).needs_pairs else 1
    if "heads" not in given and config.hidden % (unit * heads) and heads > 1:
        heads = max((n for n in range(1, heads) if config.hidden % (unit * n) == 0), default=1)
        found["heads"] = heads, "follows from hidden"
    if "hidden" in chosen and "hidden" not in given and config.hidden % heads:
        found["hidden"] = config.hidden + -config.hidden % (2 * heads), "follows from heads"
    if "stagger" not in given and config.stagger * (heads - 1) >= 1:
        found["stagger"] = 0.5 / heads, "follows from heads"
    if config.lr is None:
        # Each layer adds its own change to the stream. At the shallow rate, six feed-forwards
        # can swamp the letters before the model has found the signal.
        found["lr"] = SHALLOW_LR * 2 / max(2, config.num_enc_layers), "follows from num_enc_layers"
    return found


def unread(config: Config, layers: Sequence[Layer]) -> dict[str, str]:
    """What to say of each setting that was given, and that nothing reads. It is no fault if it is
    turned off, or if it was for a part that a later layer has replaced."""
    found, known = {}, declared_options(config)
    last = {
        name: (i, x) for i, layer in enumerate(layers) for name, (x, _) in layer.chosen().items()
    }
    for name, (i, value) in last.items():
        is_off = value in (None, "", 0, "none") and value == getattr(Settings, name, "")
        if name in config.origins or is_off or layers[i].optional:
            continue
        if any(layer.values for layer in layers[i + 1 :]) and name in _read_by(layers[: i + 1]):
            continue
        readers = ", ".join([f"task {config.task}", *model_parts(config)])
        found[name] = f"{name} does not apply: nothing in this run reads it ({readers})"
        lacks_task = config.origins["task"] == DEFAULT and layers[i].origin.endswith(".yaml")
        if lacks_task and name in ("curriculum", *names_in("task")):
            found[name] = (
                f"name a task with --task: {layers[i].origin} sets {name}, which the default task, "
                f"{config.task}, does not read"
            )
        if name.startswith(OPTION) and (option := name.removeprefix(OPTION)) not in known:
            hint = did_you_mean(option, known) or f"; this run has {', '.join(known) or 'none'}"
            found[name] = f"unknown option {quoted(option)}{hint}"
    return found


def _read_by(layers: Sequence[Layer]) -> Mapping[str, str]:
    try:
        return resolve(*(replace(layer, optional=True) for layer in layers)).origins
    except UserError:
        return {}


def _check(config: Config) -> None:
    """Refuses settings that contradict each other."""
    scheme, heads, named = scheme_of(config), config.heads or 1, f"pos_enc {config.pos_enc}"
    for kind, file in zip(own_parts(vars(config)), sources(vars(config)).values(), strict=True):
        if (kind._chosen_by, kind.name) in OUR_NAMES:
            ours = f"{kind._chosen_by} {kind.name} is built in"
            raise UserError(f"{ours}, and {file} defines another; rename that")
    _check_mixers(config)
    if config.hidden % heads:
        raise UserError(f"heads ({config.heads}) must divide hidden ({config.hidden})")
    if config.stagger * (heads - 1) >= 1:
        raise UserError(f"stagger ({config.stagger:g}) would leave the last head no steps")
    if (config.min_len or 0) > config.max_len and "max_len" in config.origins:
        raise UserError(f"min_len ({config.min_len}) must not exceed max_len ({config.max_len})")
    if config.gpus and config.accelerator == "cpu":
        raise UserError(f"gpus ({config.gpus}) contradicts accelerator cpu")
    if config.gpus and config.devices not in (None, config.gpus):
        raise UserError(f"gpus ({config.gpus}) contradicts devices ({config.devices})")
    if scheme.needs_pairs and config.hidden // heads % 2:
        raise UserError(f"{named} turns pairs of dimensions: hidden / heads must be even")
    if scheme.needs_causal and not config.causal:
        raise UserError(f"{named} counts backwards from each position: it needs causal")


def _check_mixers(config: Config) -> None:
    mixers, named = mixers_of(config), f"mixer {config.mixer}"
    if 0 < len(mixers) < (listed := config.mixer.count(",") + 1):
        raise UserError(f"{named} needs {listed} layers, and num_enc_layers is {len(mixers)}")
    if mixers and all(mixer.left_to_right for mixer in mixers) and not config.causal:
        raise UserError(f"{named} reads from left to right: it needs causal")
    if config.heads is None and "heads" in config.origins and _needs_heads(config):
        raise UserError("each mixer but plain softmax needs heads, for its projections")
    if not _mixers_take_scheme(config):
        hooks = " and ".join(sorted(scheme_of(config).hooks.keys() - {"vectors"}))
        raise UserError(f"{named} cannot use pos_enc {config.pos_enc}, which acts by {hooks}")
