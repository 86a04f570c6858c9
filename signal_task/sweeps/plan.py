"""From a sweep file to its runs, all of them checked."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from signal_task import memory
from signal_task.config import Config
from signal_task.config.resolve import Layer, layer_of, resolve, unread
from signal_task.config.settings import SETTINGS, Settings, group_of
from signal_task.config.values import coerce, coerce_all, normal_key, number, scored_lengths
from signal_task.config.yaml_files import read_mapping
from signal_task.errors import UserError, did_you_mean, naming, quoted
from signal_task.registry import TASKS
from signal_task.runs.config_files import find_config, read_layer
from signal_task.runs.resuming import DEVICE_CHOICE, NOT_LEARNED
from signal_task.system.machine import free_bytes
from signal_task.tasks import make_task
from signal_task.tasks.checks import check_task

KEYS = ("base", "grid", "seeds", "lengths", "samples", "tune")
MAX_RUNS = 10_000
# Sums round differently on another number of threads. With one, --jobs cannot change a result.
SWEEP_DEFAULTS = Layer("the sweep", {"threads": 1})
PLAIN_RECIPE = Config().in_use("recipe")

GRID = "the grid"
_checked: set[str] = set()


@dataclass(frozen=True)
class Exam:
    """How `compare` scores one of its columns, in place of the usual test."""

    title: str
    lengths: tuple[int, ...]
    causal: bool  # whether no row may look ahead


@dataclass(frozen=True)
class Point:
    """One row of a sweep: its settings, on each of the seeds."""

    config: Config
    layers: list[Layer]  # what the plan gives for it
    name: str = ""  # in place of a label that is made of its settings
    exam: Exam | None = None


@dataclass(frozen=True)
class Sweep:
    points: list[Point]
    seeds: list[int]
    axes: tuple[str, ...] = ()
    lengths: tuple[int, ...] = ()  # to score each run on, beside its own
    samples: int | None = None  # inputs of each score
    tune: Mapping[str, list[Any]] = field(default_factory=dict)  # to choose among, on validation
    unread: Sequence[str] = ()  # about each setting that the plan gives, and that no run reads
    is_remote: bool = False  # whether it needs a GPU that only its workers have

    def candidates(self, point: Point) -> list[Point]:
        """The point with each choice of the tuned settings, but for those that its row gives."""
        given = {name for layer in point.layers if layer.origin == GRID for name in layer.values}
        tuned = {name: values for name, values in self.tune.items() if name not in given}
        choices = [[*point.layers, Layer("tuning", coerce_all(x))] for x in combinations(tuned)]
        found = (checked_point(x, point.name, point.exam) for x in choices) if tuned else [point]
        return list({identity(each.config): each for each in found}.values())


def read_sweep(plan: Path | Mapping[str, Any]) -> Sweep:
    path = plan if isinstance(plan, Path) else Path("the plan")
    with naming(path):
        content = _content(read_mapping(plan) if isinstance(plan, Path) else _as_text(plan))
        base = _base(content.get("base") or {}, path.parent)
        seeds = read_seeds(content["seeds"]) if "seeds" in content else [base.values.get("seed", 0)]
        grids = [_axes(grid, "grid") for grid in _as_list(content.get("grid") or {})]
        tune = _axes(content.get("tune") or {}, "tune")
        points = sum(math.prod(map(len, axes.values())) for axes in grids)
        check_size(points * len(seeds) * math.prod(map(len, tune.values())))
        _check_tuned(tune)
        _checked.clear()
        found = [_point(base, x, path.parent) for axes in grids for x in combinations(axes)]
        lengths, samples = content.get("lengths"), content.get("samples")
        sweep = Sweep(
            points=list({identity(point.config): point for point in found}.values()),
            seeds=seeds,
            axes=tuple(dict.fromkeys(name for axes in grids for name in axes)),
            lengths=() if lengths is None else tuple(scored_lengths(_as_list(lengths))),
            samples=read_samples(samples),
            tune=tune,
        )
        tried = [each for point in found for each in sweep.candidates(point)]
        if tune and len(tried) == len(found):
            raise UserError("tune needs two values or more, of a setting that the grid lacks")
        for point in sweep.points:
            _check_seeds(point.config, seeds)
            check_lengths(point.config, sweep.lengths)
        return replace(sweep, unread=[f"{path}: {problem}" for problem in _unread(tried)])


def check_size(runs: int) -> None:
    if runs > MAX_RUNS:
        raise UserError(f"{runs:,} runs are more than the limit of {MAX_RUNS:,}")


def _check_tuned(names: Iterable[str]) -> None:
    """Validation losses can be compared only if they are of the same inputs."""
    for name in names:
        if name == "config" or is_of_the_task(name):
            raise UserError(
                f"tune cannot choose {name}, as it could pick the easiest task; put it in the grid"
            )


def is_of_the_task(name: str) -> bool:
    if name in SETTINGS:
        return group_of(name) == "task"
    return any(name in task._declared_options() for task in TASKS.values())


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
    """All that can change what a run learns, but for its device. A setting at its default counts as
    one that an earlier release lacked."""
    apart = ("savepath", *NOT_LEARNED, *DEVICE_CHOICE, "deterministic")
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


def read_seeds(seeds: Any) -> list[int]:
    if isinstance(seeds, str):
        return list(range(number("seeds, unless a [list],", seeds, int, 1, MAX_RUNS)))
    if not isinstance(seeds, list) or not seeds:
        raise UserError("seeds is how many, such as 5, or which, such as [3, 4]")
    return list(dict.fromkeys(coerce("seed", seed) for seed in seeds))


def read_samples(samples: Any) -> int | None:
    return None if samples is None else int(number("samples", str(samples), int, 1, 10**7))


def _axes(grid: Any, key_of_plan: str) -> dict[str, list[Any]]:
    if not isinstance(grid, dict):
        raise UserError(f"{key_of_plan} maps settings to lists, such as 'lr: [0.01, 0.001]'")
    axes, grid = {}, dict(grid)
    for key, values in [*coerce("options", grid.pop("options", None)).items(), *grid.items()]:
        name = normal_key(key) if normal_key(key) in SETTINGS else key
        if name in axes:
            raise UserError(f"duplicate key {name}")
        if name in ("seed", "savepath"):
            raise UserError(
                f"{name} cannot be in the grid: use {'seeds' if name == 'seed' else '--out'}"
            )
        if name in DEVICE_CHOICE and len(_as_list(values)) > 1:
            raise UserError(f"all runs of a sweep share a device; give {name} one value")
        if values == []:
            raise UserError(f"the grid has no values for {name}")
        axes[name] = [coerce(name, x) if name in SETTINGS else x for x in _as_list(values)]
    return axes


def combinations(axes: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _point(base: Layer, values: dict[str, Any], folder: Path) -> Point:
    """A grid may name a preset or a file as `config`, whose settings then are that row's own."""
    with naming(" ".join(f"{name}={value}" for name, value in values.items()) or "base"):
        files = (
            [read_layer(find_config(values.pop("config"), folder))] if "config" in values else []
        )
        own = [replace(layer, origin=GRID) for layer in files] + [Layer(GRID, coerce_all(values))]
        point = checked_point([base, *own], Path(files[0].origin).stem if files else "")
        _check_labels(point.config.changed("", **PLAIN_RECIPE, holdout=0))
        return point


def checked_point(layers: list[Layer], name: str = "", exam: Exam | None = None) -> Point:
    """A setting need not apply to every point. The report shows which rows have it."""
    config = resolve(SWEEP_DEFAULTS, *(replace(x, optional=True) for x in layers), reread=True)
    if max(config.gpus or 1, config.devices or 1, config.num_nodes) > 1:
        raise UserError("a sweep gives each run one process; use --jobs or --gpus for more")
    memory.require_for_training(config, make_task(config))
    return Point(config, layers, name, exam)


def _unread(points: list[Point]) -> list[str]:
    read = {name for point in points for name in point.config.origins}
    found = (unread(point.config, point.layers) for point in points)
    return [problem for each in found for name, problem in each.items() if name not in read]


def _check_seeds(config: Config, seeds: list[int]) -> None:
    for seed in seeds if config.holdout else ():  # The seed decides what is left to train on.
        with naming(f"seed {seed}"):
            _check_labels(config.changed("", **PLAIN_RECIPE | {"seed": seed}))


def check_lengths(config: Config, lengths: Iterable[int]) -> None:
    """A length that the model cannot read is not scored, and so needs no memory."""
    task, free = make_task(config), free_bytes()
    for length in lengths:
        needed = memory.forward_bytes(config, task, task.answer_kind.positions(length))
        if needed > free:
            from signal_task.analysis.example import length_problem
            from signal_task.build import build_model

            if not length_problem(build_model(config, task), task, length):
                memory.require(needed, f"length {length:,}", "leave it out of lengths")


def _check_labels(config: Config) -> None:
    if (known := identity(config)) not in _checked:
        check_task(config, make_task(config))
        _checked.add(known)
