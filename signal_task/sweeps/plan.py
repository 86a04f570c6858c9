"""From a sweep file to its runs, all of them checked."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from signal_task import memory
from signal_task.config import Config
from signal_task.config.resolve import Layer, layer_of, resolve, unread
from signal_task.config.settings import SETTINGS, Settings
from signal_task.config.values import coerce, coerce_all, normal_key, number, scored_lengths
from signal_task.config.yaml_files import read_mapping
from signal_task.errors import UserError, did_you_mean, naming, quoted
from signal_task.runs.config_files import find_config, read_layer
from signal_task.runs.resuming import NOT_LEARNED
from signal_task.system.machine import free_bytes
from signal_task.tasks import make_task
from signal_task.tasks.checks import check_task

KEYS = ("base", "grid", "seeds", "lengths")
MAX_RUNS = 10_000
# Sums round differently on another number of threads. With one, --jobs cannot change a result.
SWEEP_DEFAULTS = Layer("the sweep", {"threads": 1})
PLAIN_RECIPE = Config().in_use("recipe")

Point = tuple[Config, list[Layer]]
_checked: set[str] = set()


class Sweep(list[Config]):
    """The runs of a sweep file."""

    lengths: tuple[int, ...] = ()
    axes: tuple[str, ...] = ()
    layers: dict[Config, list[Layer]]  # what the file gives for each
    unread: list[UserError]  # about each setting that the file gives, and that no run reads


def read_sweep(plan: Path | Mapping[str, Any]) -> Sweep:
    path = plan if isinstance(plan, Path) else Path("the plan")
    with naming(path):
        content = _content(read_mapping(plan) if isinstance(plan, Path) else _as_text(plan))
        base = _base(content.get("base") or {}, path.parent)
        seeds = _seeds(content["seeds"]) if "seeds" in content else [base.values.get("seed", 0)]
        grids = [_axes(grid) for grid in _as_list(content.get("grid") or {})]
        runs = len(seeds) * sum(math.prod(map(len, axes.values())) for axes in grids)
        if runs > MAX_RUNS:
            raise UserError(f"{runs:,} runs are more than the limit of {MAX_RUNS:,}")
        _checked.clear()
        points = [point for axes in grids for point in _checked_points(base, axes)]
        layers = {point.changed("the sweep", seed=seed): x for point, x in points for seed in seeds}
        sweep = Sweep({identity(config): config for config in layers}.values())
        sweep.layers, sweep.unread = layers, _unread(points, path)
        sweep.axes = tuple(dict.fromkeys(name for axes in grids for name in axes))
        if "lengths" in content:
            sweep.lengths = tuple(scored_lengths(_as_list(content["lengths"])))
        for config in sweep:
            if config.holdout:  # the seed decides what is left to train on
                with naming(f"seed {config.seed}"):
                    _check_labels(config.changed("", **PLAIN_RECIPE | {"seed": config.seed}))
        for point, _ in points:
            _check_lengths(point, sweep.lengths)
        return sweep


def _as_text(value: Any) -> Any:
    """Turns every value into text, as a file would give it."""
    if isinstance(value, Config | Mapping):
        pairs = (layer_of(value).values if isinstance(value, Config) else value).items()
        return {str(key): _as_text(each) for key, each in pairs}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [*map(_as_text, value)]
    return (
        ""
        if value is None
        else str(getattr(value, "name", value) if isinstance(value, type) else value)
    )


def _content(given: dict[str, Any]) -> dict[str, Any]:
    content: dict[str, Any] = {}
    for key, value in given.items():
        if (name := normal_key(key)) not in KEYS:
            hint = did_you_mean(key, KEYS) or f"; a sweep file has {', '.join(KEYS)}"
            raise UserError(f"unknown key {quoted(key)}{hint}")
        if name in content:
            raise UserError(f"duplicate key {name}")
        content[name] = value
    if not any(content.values()) and "seeds" not in content:
        raise UserError(f"the sweep is empty; give it any of {', '.join(KEYS)}")
    return content


def identity(config: Config) -> str:
    """All that can change what a run learns. A setting at its default counts as one that an
    earlier release lacked."""
    apart = ("savepath", *NOT_LEARNED)
    learned = {k: v for k, v in config.in_use().items() if v != getattr(Settings, k, None)}
    return repr([{k: v for k, v in learned.items() if k not in apart}, config.file.get("content")])


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _base(base: Any, folder: Path) -> Layer:
    if isinstance(base, list):
        raise UserError("base is a config file's name or a mapping of settings, not a list")
    if isinstance(base, str):
        return read_layer(find_config(base, folder))
    return Layer("the sweep's base", coerce_all(base))


def _seeds(seeds: Any) -> list[int]:
    if isinstance(seeds, str):
        return list(range(number("seeds, unless a [list],", seeds, int, 1, MAX_RUNS)))
    if not isinstance(seeds, list) or not seeds:
        raise UserError("seeds is how many, such as 5, or which, such as [3, 4]")
    return [coerce("seed", seed) for seed in seeds]


def _axes(grid: Any) -> dict[str, list[Any]]:
    if not isinstance(grid, dict):
        raise UserError("grid maps settings to lists, such as 'lr: [0.01, 0.001]'")
    axes, grid = {}, dict(grid)
    for key, values in [*coerce("options", grid.pop("options", None)).items(), *grid.items()]:
        name = normal_key(key) if normal_key(key) in SETTINGS else key
        if name in axes:
            raise UserError(f"duplicate key {name}")
        if name in ("seed", "savepath"):
            raise UserError(
                f"{name} cannot be in the grid: use {'seeds' if name == 'seed' else '--out'}"
            )
        if values == []:
            raise UserError(f"the grid has no values for {name}")
        axes[name] = [coerce(name, x) if name in SETTINGS else x for x in _as_list(values)]
    return axes


def _checked_points(base: Layer, axes: dict[str, list[Any]]) -> Iterator[Point]:
    """A setting need not apply to every point. The report shows which rows have it."""
    for values in itertools.product(*axes.values()):
        point = dict(zip(axes, values, strict=True))
        with naming(" ".join(f"{name}={value}" for name, value in point.items()) or "base"):
            layers = [SWEEP_DEFAULTS, base, Layer("the grid", coerce_all(point))]
            config = resolve(*(replace(x, optional=True) for x in layers), reread=True)
            if max(config.gpus or 1, config.devices or 1, config.num_nodes) > 1:
                raise UserError("a sweep gives each run one process; use --jobs for more")
            memory.require_for_training(config, make_task(config))
            _check_labels(config.changed("", **PLAIN_RECIPE, holdout=0))
        yield config, layers


def _unread(points: list[Point], path: Path) -> list[UserError]:
    read = {name for config, _ in points for name in config.origins}
    found = (unread(config, layers) for config, layers in points)
    return [UserError(f"{path}: {x}") for each in found for k, x in each.items() if k not in read]


def _check_lengths(config: Config, lengths: tuple[int, ...]) -> None:
    """Checks the memory for each length. One that the model cannot read is not scored, and so needs
    none."""
    task = make_task(config)
    for length in lengths:
        needed = memory.forward_bytes(config, task, task.answer_kind.positions(length))
        if needed > free_bytes():
            from signal_task.analysis.example import length_problem
            from signal_task.build import build_model

            if not length_problem(build_model(config, task), task, length):
                memory.require(needed, f"length {length:,}", "leave it out of lengths")


def _check_labels(config: Config) -> None:
    if (known := identity(config)) not in _checked:
        check_task(config, make_task(config))
        _checked.add(known)
