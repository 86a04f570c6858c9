"""From a sweep file to its runs, all of them checked, and to the folder of each."""

import hashlib
import itertools
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from signal_task import memory
from signal_task.config import SETTINGS, Config, coerce, coerce_all, number, setting_name
from signal_task.config_files import naming, read_config, read_mapping
from signal_task.errors import UserError, did_you_mean, quoted
from signal_task.files import user_path
from signal_task.runs import CONFIG
from signal_task.tasks import make_task

KEYS = ("base", "grid", "seeds")
MAX_RUNS = 10_000
# Sums round differently on another number of threads. With one, --jobs cannot change a result.
SWEEP_DEFAULTS = {"threads": 1}


@dataclass(frozen=True)
class Job:
    config: Config
    label: str  # the settings in which it differs from other points of the grid
    folder: Path


def read_sweep(path: Path) -> list[Config]:
    with naming(path):
        content = read_mapping(path)
        for key in content.keys() - KEYS:
            hint = did_you_mean(key, KEYS) or f"; a sweep file has {', '.join(KEYS)}"
            raise UserError(f"unknown key {quoted(key)}{hint}")
        base = SWEEP_DEFAULTS | _base(content.get("base") or {}, path.parent)
        seeds = _seeds(content["seeds"]) if "seeds" in content else [base.get("seed", 0)]
        grids = [_axes(grid) for grid in _as_list(content.get("grid") or {})]
        runs = len(seeds) * sum(math.prod(map(len, axes.values())) for axes in grids)
        if runs > MAX_RUNS:
            raise UserError(f"{runs:,} runs are more than the limit of {MAX_RUNS:,}")
        points = [point for axes in grids for point in _checked_points(base, axes)]
        return list(dict.fromkeys(replace(point, seed=seed) for point in points for seed in seeds))


def plan_jobs(configs: list[Config], out: Path) -> list[Job]:
    """A run is known by its saved settings, so it is found again however the grid has changed."""
    root, known = out.absolute() / "runs", {}
    for file in sorted(root.glob(f"*/{CONFIG}")):
        with suppress(UserError):
            known[_identity(Config(**read_config(file)))] = file.parent
    taken = set(known.values())
    varied = [n for n in SETTINGS if n != "seed" and len({getattr(c, n) for c in configs}) > 1]
    jobs = []
    for config in configs:
        label = " ".join(f"{name}={getattr(config, name)}" for name in varied) or "base"
        folder = known.get(_identity(config)) or next(
            root / name for name in _names(config, label) if root / name not in taken
        )
        jobs.append(Job(replace(config, savepath=str(root)), label, folder))
    return jobs


def _identity(config: Config) -> str:
    return repr(asdict(config) | {"savepath": None})


def _names(config: Config, label: str) -> Iterator[str]:
    readable = re.sub(r"[^\w.=-]+", ",", label)[:100]
    for attempt in itertools.count():
        digest = hashlib.sha256(f"{_identity(config)}{attempt}".encode()).hexdigest()[:8]
        yield f"{readable},seed={config.seed},{digest}"


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _base(base: Any, folder: Path) -> dict[str, Any]:
    if isinstance(base, list):
        raise UserError("base is a config file's name or a mapping of settings, not a list")
    return read_config(folder / user_path(base)) if isinstance(base, str) else coerce_all(base)


def _seeds(seeds: Any) -> list[int]:
    if isinstance(seeds, str):
        return list(range(number("seeds, unless a [list],", seeds, int, 1, MAX_RUNS)))
    if not isinstance(seeds, list) or not seeds:
        raise UserError("seeds is how many, such as 5, or which, such as [3, 4]")
    return [coerce("seed", seed) for seed in seeds]


def _axes(grid: Any) -> dict[str, list[Any]]:
    if not isinstance(grid, dict):
        raise UserError("grid maps settings to lists, such as 'lr: [0.01, 0.001]'")
    axes = {}
    for key, values in grid.items():
        name = setting_name(key)
        if name in axes:
            raise UserError(f"duplicate key {name}")
        if name in ("seed", "savepath"):
            raise UserError(
                f"{name} cannot be in the grid: use {'seeds' if name == 'seed' else '--out'}"
            )
        if values == []:
            raise UserError(f"the grid has no values for {name}")
        axes[name] = [coerce(name, value) for value in _as_list(values)]
    return axes


def _checked_points(base: dict[str, Any], axes: dict[str, list[Any]]) -> Iterator[Config]:
    for values in itertools.product(*axes.values()):
        point = dict(zip(axes, values, strict=True))
        with naming(" ".join(f"{name}={value}" for name, value in point.items()) or "base"):
            config = Config(**base | point)
            if max(config.gpus or 1, config.devices or 1, config.num_nodes) > 1:
                raise UserError("a sweep gives each run one process; use --jobs for more")
            memory.require_for_training(config, make_task(config))
        yield config
