"""Config files, and the presets among them."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from signal_task.config import Config
from signal_task.config.from_task import with_file
from signal_task.config.settings import coerce_all
from signal_task.config.yaml_files import MAX_BYTES, read_mapping
from signal_task.errors import UserError, did_you_mean, naming
from signal_task.system.files import user_path, write_atomically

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


def read_settings(config: Config | Mapping[str, Any] | str | Path | None) -> dict[str, Any]:
    if isinstance(config, str | Path):
        return read_config(find_config(config))
    return asdict(config) if isinstance(config, Config) else coerce_all(config or {})


def load_config(config: str | Path, **settings: Any) -> Config:
    """From a preset's name or a file, with any setting changed by a keyword."""
    return with_file(Config(**read_settings(config) | coerce_all(settings)), again=True)


def read_config(path: Path) -> dict[str, Any]:
    """The settings that a config file gives, each checked."""
    with naming(path):
        return coerce_all(read_mapping(path))


def write_config(path: Path, config: Config) -> None:
    settings = asdict(config) | {"regex": config.regex or ""}  # null would be an expression
    write_atomically(path, yaml.safe_dump(settings, sort_keys=False, width=MAX_BYTES))
