"""Config files, and the presets among them."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from signal_task.config.resolve import Config, Layer, layer_of, resolve
from signal_task.config.values import coerce_all, number
from signal_task.config.yaml_files import MAX_BYTES, read_mapping
from signal_task.errors import UserError, did_you_mean, naming
from signal_task.runs.migrations import (
    FORMAT_VERSION,
    kept_file,
    record_before_format_4,
    since_format_4,
)
from signal_task.system.files import user_path, write_atomically

KEPT_FILE = "task_file.json"  # beside a run's config.yaml
# A wheel holds a copy of configs/. In a checkout, that folder is beside the package.
PRESETS = Path(__file__).parents[1] / "presets"
if not PRESETS.is_dir():
    PRESETS = Path(__file__).parents[2] / "configs"


def find_config(name: str | Path, folder: Path = Path(), presets: Path = PRESETS) -> Path:
    """A file, or else the preset that `fast`, `fast.yaml` or `configs/fast.yaml` names."""
    path = folder / user_path(name)
    if path.exists() and not path.is_dir():
        return path
    known = {preset.stem: preset for preset in sorted(presets.glob("*.yaml"))}
    word = Path(name).as_posix().removeprefix("configs/").removeprefix("sweeps/")
    if preset := known.get(word.removesuffix(".yaml")):
        return preset
    hint = did_you_mean(word, known) or f"; the presets are {', '.join(known)}"
    raise UserError(f"{path}: {'Is a folder' if path.exists() else 'No such file or preset'}{hint}")


def read_layer(config: Config | Mapping[str, Any] | str | Path | None) -> Layer:
    """From a preset's name or a file too. A run's config.yaml comes with what it kept of a file."""
    if not isinstance(config, str | Path):
        return layer_of(config)
    with naming(path := find_config(config)):
        content = read_mapping(path)
        if record := read_record(path, content):
            return Layer(path.name, *record[:2], optional=True)
        return Layer(path.name, coerce_all(content))


def load_config(config: str | Path, **settings: Any) -> Config:
    """From a preset's name or a file, with any setting changed by a keyword."""
    return resolve(read_layer(config), Layer("Python", coerce_all(settings)), reread=True)


def read_record(
    path: Path, content: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any], int | None] | None:
    """If a run wrote this config.yaml: its settings, its file, and the format that it began in."""
    if "format_version" not in content:
        return record_before_format_4(content)
    version = number("format_version", str(content.pop("format_version")), int, 4, 10**6)
    if version > FORMAT_VERSION:
        raise UserError("it is in a newer format than this release reads; upgrade signal-task")
    begun_in, beside = content.pop("begun_in", None), path.with_name(KEPT_FILE)
    kept = kept_file(beside.read_bytes()) if beside.exists() else {}
    begun_in = begun_in and number("begun_in", str(begun_in), int, 1, version - 1)
    values, begun_in = since_format_4(content, version, begun_in)
    return values, kept, begun_in


def write_config(path: Path, config: Config) -> None:
    if config.file:
        write_atomically(path.with_name(KEPT_FILE), json.dumps(config.file))
    formats = {"format_version": FORMAT_VERSION, "begun_in": config.begun_in}
    settings = {k: v for k, v in formats.items() if v} | config.in_use()
    write_atomically(path, yaml.safe_dump(settings, sort_keys=False, width=MAX_BYTES))
