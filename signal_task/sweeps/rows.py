"""A row of a comparison owns a model, and nothing else. This reads one from its name."""

import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from signal_task.config.parts import load_built_in_parts, model_parts
from signal_task.config.resolve import Layer
from signal_task.config.settings import OPTION, SETTINGS, TRANSFORMER, Settings, group_of
from signal_task.config.values import coerce_all
from signal_task.errors import UserError, did_you_mean, naming, quoted
from signal_task.registry import MIXERS, MODELS, SCHEMES
from signal_task.runs.config_files import PRESETS, read_layer
from signal_task.sweeps.plan import is_of_the_task
from signal_task.system.files import is_file

Names = Iterable[Any] | Mapping[str, Any] | str | type | Path
FLAG_OF = {"lr": "--rates", "seed": "--seeds", "task": "--tasks", "steps": "--steps"}


@dataclass(frozen=True)
class Row:
    name: str  # its label, or else the name as it was typed
    values: Mapping[str, Any]  # by a setting's name, or by "option NAME"
    typed: frozenset[str] = frozenset()  # those that must be read, unlike the values of a file
    overruled: Mapping[str, Any] = field(default_factory=dict)  # what the column decides instead
    varied: Mapping[str, Any] = field(default_factory=dict)  # the values that --vary gives it

    @property
    def label(self) -> str:
        return with_values(self.name, self.varied)


def with_values(name: str, values: Mapping[str, Any]) -> str:
    return " ".join([name, *(f"{k.removeprefix(OPTION)}={v}" for k, v in values.items())])


def flattened(values: Mapping[Any, Any]) -> dict[str, Any]:
    """Checked settings, among which each option stands by itself."""
    return {name: value for name, (value, _) in Layer("", coerce_all(values)).chosen().items()}


def as_layer(origin: str, values: Mapping[str, Any]) -> Layer:
    options = {k.removeprefix(OPTION): v for k, v in values.items() if k not in SETTINGS}
    return Layer(origin, {k: v for k, v in values.items() if k in SETTINGS} | {"options": options})


def read_rows(names: Names) -> list[Row]:
    """A dictionary goes from each label to a name, or to settings."""
    load_built_in_parts()
    if isinstance(names, Mapping):
        return [_labelled(str(label), model) for label, model in names.items()]
    return [read_row(x) for x in ([names] if isinstance(names, str | type | Path) else names)]


def read_row(name: Any) -> Row:
    """Reads `[LABEL=]NAME[:SETTING=VALUE ...]`, such as `no conv=gated_delta:conv=0`."""
    text = str(getattr(name, "name", name) if isinstance(name, type) else name).strip()
    if is_file(text):  # Its path may hold any sign.
        return _row(text, text, {})
    head, *pairs = re.split(r"[:,](?=\s*[\w-]+\s*=)", text)
    label, _, meaning = ("", "", head) if is_file(head) else head.rpartition("=")
    settings: dict[str, str] = {}
    for key, _, value in (pair.partition("=") for pair in pairs):
        if settings.setdefault(key.strip(), value) != value:
            raise UserError(f"{text} gives {key} twice")
    return _row(label.strip() or text, meaning.strip(), settings)


def _labelled(label: str, model: Any) -> Row:
    if isinstance(model, Mapping):
        return _row(label, TRANSFORMER, model)
    if not isinstance(model, str | type | Path):
        raise UserError(f"{label} must be a name or a dict of settings, not {quoted(model)}")
    return replace(read_row(model), name=label)


def _row(label: str, name: str, settings: Mapping[str, Any]) -> Row:
    """A part brings its `defaults`, as it does in `train`, but only those of the model."""
    with naming(label):
        typed = flattened(settings)
    values = _meaning(name) | typed
    parts = model_parts(Settings(**{k: v for k, v in values.items() if k in SETTINGS})).values()
    values = {k: v for part in parts for k, v in flattened(part.defaults).items()} | values
    own = {x for part in parts for x in (*part.uses, *(OPTION + x for x in part.options))}
    others = [name for name in values if not is_of_a_row(name, own)]
    for setting in (x for x in others if x in typed and not _is_a_models_option(x)):
        way = FLAG_OF.get(setting, f"--vary {setting.removeprefix(OPTION)}={typed[setting]}")
        raise UserError(f"{label}: {setting} is the same for every row, to be fair; use {way}")
    kept = {k: v for k, v in values.items() if k in typed or k not in others}
    return Row(label, kept, frozenset(typed), {x: values[x] for x in others if x not in typed})


def is_of_a_row(name: str, used: Container[str]) -> bool:
    """Whether it is the model's to choose. Beside the model's settings, those are the ones that
    only some parts use, such as `harden`. The mask is the column's."""
    is_of_the_model = name in SETTINGS and group_of(name) == "model"
    return name != "causal" and (is_of_the_model or name in used)


def _is_a_models_option(name: str) -> bool:
    return name not in SETTINGS and not is_of_the_task(name.removeprefix(OPTION))


def _meaning(name: str) -> dict[str, Any]:
    """What a name changes in the plain model, which is softmax with no positional scheme."""
    meanings = {
        "mixer": all(part.strip() in MIXERS for part in name.split(",")),
        "pos_enc": name in SCHEMES,
        "model": name in (*MODELS, TRANSFORMER),
    }
    if len(settings := [setting for setting, fits in meanings.items() if fits]) > 1:
        raise UserError(
            f"{name} names a {' and a '.join(settings)}; write softmax:{settings[0]}={name}"
        )
    if settings:
        return flattened({settings[0]: name})
    if not (is_file(name) or (name.isidentifier() and (PRESETS / f"{name}.yaml").exists())):
        hint = did_you_mean(name, [*MIXERS, *SCHEMES, *MODELS]) or "; a plugin needs --plugin"
        hint = "; give a setting as in gated_delta:conv=0" if ":" in name else hint
        raise UserError(f"{quoted(name)} is no mixer, scheme, model or config file{hint}")
    return {name: value for name, (value, _) in read_layer(name).chosen().items()}
