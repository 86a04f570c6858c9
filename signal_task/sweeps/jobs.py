"""A folder for each run of a sweep. A run is known by its saved settings, so it is found again
however the grid has changed."""

import hashlib
import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from signal_task import plugins
from signal_task.api.training import checked_task
from signal_task.config import Config
from signal_task.config.resolve import Layer
from signal_task.config.task_files import same_content
from signal_task.config.yaml_files import read_mapping
from signal_task.errors import UserError, naming
from signal_task.registry import sources
from signal_task.runs.config_files import read_record
from signal_task.runs.folders import CHECKPOINT, CONFIG, find_checkpoint
from signal_task.runs.migrations import UNKNOWN, earlier_meanings, same_plugins, stored_config
from signal_task.runs.resuming import REPORTING
from signal_task.sweeps.plan import GRID, SWEEP_DEFAULTS, Sweep, identity
from signal_task.tasks import make_task

PLUGINS = "plugins.txt"  # in a run's folder: the version of the plugins that it ran with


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
    samples: int | None = None  # inputs of each score, if not the usual number
    name: str = ""  # of its row, if the plan gives one
    tested: bool = True  # A run that only helps to choose a setting is never tested.


class Begun:
    """The runs that a sweep's folder holds, but for those whose code has changed since."""

    def __init__(self, root: Path) -> None:
        self.folders: dict[str, Path] = {}
        self.earlier: list[Config] = []  # those that an earlier release began
        for file in sorted(root.glob(f"*/{CONFIG}")):
            with suppress(UserError):
                config = recorded_config(file.parent)
                if _has_same_code(config, file.parent):
                    self.folders[identity(config)] = file.parent
                    self.earlier += [config] if config.begun_in else []

    def as_begun(self, config: Config, layers: list[Layer]) -> Config:
        """A point that was begun under the defaults of an earlier format keeps them, so that its
        seeds can be compared."""
        for version in sorted({run.begun_in or 0 for run in self.earlier}, reverse=True):
            runs = {_point(run): run for run in self.earlier if run.begun_in == version}
            for then in earlier_meanings(config, layers, version):
                if (run := runs.get(_point(then))) and same_content(run.file, config.file):
                    return then.changed("", file=run.file, begun_in=version)
        return config


def recorded_config(folder: Path) -> Config:
    """From a run's config.yaml. If that has no version, the checkpoint has it."""
    if not (record := read_record(folder / CONFIG, read_mapping(folder / CONFIG))):
        raise UserError(f"{folder / CONFIG} is not that of a run")
    values, file, begun_in = record
    if begun_in == UNKNOWN:
        from signal_task.checkpoints import read_content  # It needs torch.

        begun_in = read_content(find_checkpoint(folder))[0].begun_in
    return stored_config(values, file, begun_in)


def _point(config: Config) -> str:
    return identity(config.changed("", seed=0, file={}))


def _has_same_code(config: Config, folder: Path) -> bool:
    """Nothing notes a script or a notebook. Those are known by the labels in the checkpoint."""
    if not sources(vars(config)):
        return not (folder / PLUGINS).exists()
    then = set((folder / PLUGINS).read_text().split()) if (folder / PLUGINS).exists() else set()
    if not same_plugins(then, set(plugins.version(vars(config)).split()), config.begun_in):
        return False
    if (folder / CHECKPOINT).exists():
        from signal_task.checkpoints import check_same_task, read_content  # These need torch.

        check_same_task(make_task(config), read_content(folder / CHECKPOINT)[1])
    return True


def plan_jobs(sweep: Sweep, out: Path, tested: bool = True) -> list[Job]:
    root, jobs = out.absolute() / "runs", []
    begun, taken = Begun(root), {file.parent for file in root.glob(f"*/{CONFIG}")}
    configs = [begun.as_begun(x.config, [SWEEP_DEFAULTS, *x.layers]) for x in sweep.points]
    if sweep.unread and not any(config.begun_in for config in configs):
        raise UserError(sweep.unread[0])
    varied = tuple(name for name in differing(configs) if name not in ("seed", *REPORTING))
    axes = tuple(name for name in sweep.axes if name in varied)
    for point, config in zip(sweep.points, configs, strict=True):
        # A row that has a name is told from the others by that, and by what its grid adds.
        own = [layer for layer in point.layers if layer.origin == GRID][-1:]
        shown = {name for layer in own for name in layer.values} & {*axes} if point.name else axes
        words = [point.name, *(f"{k}={v}" for k, v in config.flat().items() if k in shown)]
        label, version = " ".join(filter(None, words)) or "base", plugins.version(vars(config))
        longer = (times * make_task(config).max_len for times in sweep.multiples)
        first = Job(
            config, label, root, (*sweep.lengths, *longer), tuple(plugins.LOADED), version, varied,
            axes, sweep.samples, point.name, tested,
        )  # fmt: skip
        if not config.begun_in:
            with naming(label):
                checked_task(config, is_new=True)
        for seeded in (config.changed("the sweep", seed=seed) for seed in sweep.seeds):
            paths = (root / name for name in _names(identity(seeded) + version, label, seeded.seed))
            folder = begun.folders.get(identity(seeded)) or next(x for x in paths if x not in taken)
            jobs.append(replace(first, config=seeded, folder=folder))
    return jobs


def differing(configs: Iterable[Config]) -> list[str]:
    """The settings and options that these do not all read, or that they give different values."""
    tables = [config.flat() for config in configs]
    names = dict.fromkeys(name for table in tables for name in table)
    return [name for name in names if len({table.get(name, ...) for table in tables}) > 1]


def _names(identity: str, label: str, seed: int) -> Iterator[str]:
    """A name has 255 bytes at most, and a whole path 260 characters on Windows."""
    readable = re.sub(r"[^\w.=-]+", ",", label).encode()[:48].decode(errors="ignore")
    for attempt in itertools.count():
        digest = hashlib.sha256(f"{identity}{attempt}".encode()).hexdigest()[:8]
        yield f"{readable},seed={seed},{digest}"
