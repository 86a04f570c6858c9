"""A folder for each run of a sweep. A run is known by its saved settings, so it is found again
however the grid has changed."""

import hashlib
import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from signal_task import plugins
from signal_task.config import Config
from signal_task.config.files import read_config
from signal_task.config.from_task import same_file
from signal_task.config.settings import flat
from signal_task.errors import UserError, naming
from signal_task.runs.folders import CHECKPOINT, CONFIG
from signal_task.runs.migrations import earlier_meanings
from signal_task.runs.resuming import REPORTING
from signal_task.sweeps.plan import Sweep, identity
from signal_task.tasks import make_task
from signal_task.tasks.checks import check_ids_are_read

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


class Begun:
    """The runs that a sweep's folder holds, but for those whose code has changed since."""

    def __init__(self, root: Path) -> None:
        self.folders: dict[str, Path] = {}
        self.earlier: dict[tuple[int, str], list[Config]] = {}  # by their format, and their point
        for file in sorted(root.glob(f"*/{CONFIG}")):
            with suppress(UserError):
                settings = read_config(file)
                config = Config(**settings)
                version = 3 if "keep_lines" in settings else 2 if "holdout" in settings else 1
                if _has_same_code(config, file.parent, version):
                    self.folders[identity(config)] = file.parent
                    self.earlier.setdefault((version, _point(config)), []).append(config)

    def as_begun(self, config: Config, given: dict[str, Any]) -> Config:
        """A point that was begun under the defaults of an earlier format keeps them, so that its
        seeds can be compared."""
        for version in (2, 1):
            for then in earlier_meanings(config, given, version):
                for run in self.earlier.get((version, _point(then)), []):
                    if same_file(run, config):
                        return replace(then, stored=run.stored)
        return config


def _point(config: Config) -> str:
    return identity(replace(config, seed=0, stored=""))


def _has_same_code(config: Config, folder: Path, version: int) -> bool:
    """Earlier formats noted the plugins, and not the files that they import. Nothing notes a
    script or a notebook. Those are known by the labels that the checkpoint keeps."""
    if not plugins.sources(vars(config)):
        return not (folder / PLUGINS).exists()
    then = set((folder / PLUGINS).read_text().split()) if (folder / PLUGINS).exists() else set()
    now = set(plugins.version(vars(config)).split())
    if not (then == now or (version < 3 and then < now)):
        return False
    if (folder / CHECKPOINT).exists():
        from signal_task.checkpoints import check_same_task, read_content  # These need torch.

        check_same_task(make_task(config), read_content(folder / CHECKPOINT)[1])
    return True


def plan_jobs(sweep: Sweep, out: Path) -> list[Job]:
    root, jobs = out.absolute() / "runs", []
    begun, taken = Begun(root), {file.parent for file in root.glob(f"*/{CONFIG}")}
    unlabelled = {"seed", *REPORTING}
    if all(sweep.given[config].get("lr") is None for config in sweep):
        unlabelled.add("lr")
    tables = [flat(config) for config in sweep]
    names = dict.fromkeys(name for table in tables for name in table if name not in unlabelled)
    varied = tuple(name for name in names if len({table.get(name) for table in tables}) > 1)
    axes = tuple(name for name in sweep.axes if name in varied)
    for config in (begun.as_begun(config, sweep.given[config]) for config in sweep):
        label = " ".join(f"{k}={v}" for k, v in flat(config).items() if k in axes) or "base"
        version = plugins.version(vars(config))
        if not (folder := begun.folders.get(identity(config))):
            with naming(label):
                check_ids_are_read(config, make_task(config))
            paths = (root / name for name in _names(identity(config) + version, label, config.seed))
            folder = next(path for path in paths if path not in taken)
        loaded = tuple(plugins.LOADED)
        jobs.append(Job(config, label, folder, sweep.lengths, loaded, version, varied, axes))
    return jobs


def _names(identity: str, label: str, seed: int) -> Iterator[str]:
    """A name has 255 bytes at most, and a whole path 260 characters on Windows."""
    readable = re.sub(r"[^\w.=-]+", ",", label).encode()[:48].decode(errors="ignore")
    for attempt in itertools.count():
        digest = hashlib.sha256(f"{identity}{attempt}".encode()).hexdigest()[:8]
        yield f"{readable},seed={seed},{digest}"
