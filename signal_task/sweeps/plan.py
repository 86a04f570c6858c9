"""From a sweep file to its runs, all of them checked, and to the folder of each."""

import hashlib
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from signal_task import memory, plugins
from signal_task.config import SETTINGS, Config
from signal_task.config.files import find_config, naming, read_config, read_mapping
from signal_task.config.from_task import stored_content
from signal_task.config.numbers import number, scored_lengths
from signal_task.config.options import is_option, option_values
from signal_task.config.settings import (
    SHALLOW_LR,
    coerce,
    coerce_all,
    flat,
    normal_key,
    setting_name,
    settings_in,
)
from signal_task.errors import UserError, did_you_mean, quoted
from signal_task.runs.folders import CONFIG
from signal_task.runs.resuming import REPORTING
from signal_task.system.machine import free_bytes
from signal_task.tasks import make_task
from signal_task.tasks.checks import check_task

KEYS = ("base", "grid", "seeds", "lengths")
PLUGINS = "plugins.txt"  # in a run's folder: the version of the plugins that it ran with
MAX_RUNS = 10_000
# Sums round differently on another number of threads. With one, --jobs cannot change a result.
SWEEP_DEFAULTS = {"threads": 1}
PLAIN_RECIPE = settings_in(Config(), "recipe")


@dataclass(frozen=True)
class Job:
    config: Config
    label: str  # the settings in which it differs from other points of the grid
    folder: Path
    lengths: tuple[int, ...] = ()  # to score it on, beside its own
    plugins: tuple[Path, ...] = ()
    version: str = ""  # of those plugins, if it needs them
    varied: tuple[str, ...] = ()  # the settings that differ among the runs
    axes: tuple[str, ...] = ()  # those that the grid names; the others follow from them


class Sweep(list[Config]):
    """The runs of a sweep file."""

    lengths: tuple[int, ...] = ()
    axes: tuple[str, ...] = ()
    without_lr: frozenset[Config] = frozenset()  # those that leave the rate to the default


def read_sweep(plan: Path | Mapping[str, Any]) -> Sweep:
    path = plan if isinstance(plan, Path) else Path("the plan")
    with naming(path):
        content = _content(read_mapping(plan) if isinstance(plan, Path) else _as_text(plan))
        base = SWEEP_DEFAULTS | _base(content.get("base") or {}, path.parent)
        seeds = _seeds(content["seeds"]) if "seeds" in content else [base.get("seed", 0)]
        grids = [_axes(grid) for grid in _as_list(content.get("grid") or {})]
        runs = len(seeds) * sum(math.prod(map(len, axes.values())) for axes in grids)
        if runs > MAX_RUNS:
            raise UserError(f"{runs:,} runs are more than the limit of {MAX_RUNS:,}")
        _check_labels.cache_clear()
        points = [point for axes in grids for point in _checked_points(base, axes)]
        configs = {replace(point, seed=seed): no_lr for point, no_lr in points for seed in seeds}
        sweep = Sweep({_identity(config): config for config in configs}.values())
        sweep.without_lr = frozenset(config for config, no_lr in configs.items() if no_lr)
        sweep.axes = tuple(dict.fromkeys(name for axes in grids for name in axes))
        if "lengths" in content:
            sweep.lengths = tuple(scored_lengths(_as_list(content["lengths"])))
        for config in sweep:
            if config.holdout:  # the seed decides what is left to train on
                with naming(f"seed {config.seed}"):
                    _check_labels(replace(replace(config, **PLAIN_RECIPE), seed=config.seed))
        for point, _ in points:
            _check_lengths(point, sweep.lengths)
        return sweep


def _as_text(value: Any) -> Any:
    """Turns every value into text, as a file would give it."""
    if isinstance(value, Config | Mapping):
        pairs = (asdict(value) if isinstance(value, Config) else value).items()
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


def plan_jobs(sweep: Sweep, out: Path) -> list[Job]:
    """A run is known by its saved settings, so it is found again however the grid has changed."""
    root, known, first_release = out.absolute() / "runs", {}, set()
    for file in sorted(root.glob(f"*/{CONFIG}")):
        with suppress(UserError):
            stored, note = read_config(file), file.with_name(PLUGINS)
            version = note.read_text() if note.exists() else ""
            known[_identity(Config(**stored), version)] = file.parent
            if "holdout" not in stored:
                first_release.add(_identity(replace(Config(**stored), seed=0)))

    def as_begun(config: Config) -> Config:
        """Runs of the first release had one default rate at every depth. Their point keeps it."""
        then = replace(config, lr=SHALLOW_LR)
        begun = config in sweep.without_lr and _identity(replace(then, seed=0)) in first_release
        return then if begun else config

    taken, jobs = set(known.values()), []
    unlabelled = {"seed", *REPORTING}
    if sweep.without_lr.issuperset(sweep):
        unlabelled.add("lr")
    tables = [flat(config) for config in sweep]
    names = dict.fromkeys(name for table in tables for name in table if name not in unlabelled)
    varied = tuple(name for name in names if len({table.get(name) for table in tables}) > 1)
    axes = tuple(name for name in sweep.axes if name in varied)
    for config in map(as_begun, sweep):
        label = " ".join(f"{k}={v}" for k, v in flat(config).items() if k in axes) or "base"
        version = plugins.version(config.task, config.pos_enc)
        identity = _identity(config, version)
        folder = known.get(identity) or next(
            root / name for name in _names(identity, label, config.seed) if root / name not in taken
        )
        jobs.append(
            Job(
                config=config,
                label=label,
                folder=folder,
                lengths=sweep.lengths,
                plugins=tuple(plugins.LOADED),
                version=version,
                varied=varied,
                axes=axes,
            )
        )
    return jobs


def _identity(config: Config, version: str = "") -> str:
    """All that can change what a run learns. A setting that its file lacks has its default."""
    file = {"stored": stored_content(config).get("content")}
    return repr(asdict(config) | dict.fromkeys(["savepath", *REPORTING]) | file) + version


def _names(identity: str, label: str, seed: int) -> Iterator[str]:
    readable = re.sub(r"[^\w.=-]+", ",", label)[:100]
    for attempt in itertools.count():
        digest = hashlib.sha256(f"{identity}{attempt}".encode()).hexdigest()[:8]
        yield f"{readable},seed={seed},{digest}"


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _base(base: Any, folder: Path) -> dict[str, Any]:
    if isinstance(base, list):
        raise UserError("base is a config file's name or a mapping of settings, not a list")
    return read_config(find_config(base, folder)) if isinstance(base, str) else coerce_all(base)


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
    grid = dict(grid)
    for key, values in [*option_values(grid.pop("options", None)).items(), *grid.items()]:
        name = key if normal_key(key) not in SETTINGS and is_option(key) else setting_name(key)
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


def _checked_points(
    base: dict[str, Any], axes: dict[str, list[Any]]
) -> Iterator[tuple[Config, bool]]:
    """Each point, and whether it leaves the rate unset."""
    for values in itertools.product(*axes.values()):
        point = dict(zip(axes, values, strict=True))
        with naming(" ".join(f"{name}={value}" for name, value in point.items()) or "base"):
            config = Config(**base | coerce_all(point))
            if max(config.gpus or 1, config.devices or 1, config.num_nodes) > 1:
                raise UserError("a sweep gives each run one process; use --jobs for more")
            memory.require_for_training(config, make_task(config))
            _check_labels(replace(config, **PLAIN_RECIPE, holdout=0))
            if config.random_positions:
                from signal_task.build import check_scheme  # it needs torch

                check_scheme(config)
        yield config, (base | point).get("lr") is None


def _check_lengths(config: Config, lengths: tuple[int, ...]) -> None:
    """Checks the memory for each length. One that the model cannot read is not scored, and so needs
    none."""
    task = make_task(config)
    for length in lengths:
        needed = memory.scoring_bytes(config, task, task.answer_kind.positions(length))
        if needed > free_bytes():
            from signal_task.analysis.example import length_problem
            from signal_task.build import build_model

            if not length_problem(build_model(config, task), task, length):
                memory.require(needed, f"length {length:,}", "leave it out of lengths")


@cache
def _check_labels(config: Config) -> None:
    check_task(config, make_task(config))
