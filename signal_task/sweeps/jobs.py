"""A folder for each run of a sweep. A run is known by its saved settings and its code, so it is
found again however the grid has changed."""

import hashlib
import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from signal_task import plugins
from signal_task.api.training import checked_task
from signal_task.config import Config
from signal_task.config.resolve import Layer
from signal_task.config.task_files import same_content
from signal_task.config.yaml_files import read_mapping
from signal_task.errors import UserError, naming
from signal_task.fingerprints import fingerprint
from signal_task.registry import BY_SETTING, sources
from signal_task.runs.config_files import read_record
from signal_task.runs.folders import CHECKPOINT, CONFIG, find_checkpoint
from signal_task.runs.migrations import (
    UNKNOWN,
    earlier_meanings,
    same_plugins,
    stored_config,
    tuning_seed,
)
from signal_task.runs.resuming import DEVICE_CHOICE, NOT_LEARNED, REPORTING
from signal_task.sweeps.outcomes import Outcome, read_outcome
from signal_task.sweeps.plan import GRID, SWEEP_DEFAULTS, Exam, Point, Sweep, identity
from signal_task.tasks import make_task

# In a run's folder: the fingerprint of its user's code, and before format 5 the plugins' digests.
CODE, PLUGINS = "code.txt", "plugins.txt"


@dataclass(frozen=True)
class Job:
    config: Config
    label: str  # the settings in which it differs from other points of the grid
    folder: Path
    lengths: tuple[int, ...] = ()  # to score it on, beside its own
    plugins: tuple[Path, ...] = ()
    digests: frozenset[str] = frozenset()  # of those that it needs
    code: str = ""  # the fingerprint of its parts
    varied: tuple[str, ...] = ()  # the settings that differ among the runs
    axes: tuple[str, ...] = ()  # those that the grid names; the others follow from them
    tuned: tuple[str, ...] = ()  # those that are chosen on validation
    samples: int | None = None  # inputs of each score, if not the usual number
    name: str = ""  # of its row, if the plan gives one
    exam: Exam | None = None
    tested: bool = True  # A run that validation has not chosen is never tested.

    @property
    def run_label(self) -> str:
        return " ".join([self.label, *(f"{x}={self.config.flat().get(x)}" for x in self.tuned)])

    @property
    def title(self) -> str:
        return f"{self.run_label} seed={self.config.seed}"

    def is_answered_by(self, outcome: Outcome) -> bool:
        """Other lengths or samples have a finished run scored again, and not trained."""
        if outcome.status != "done" or not self.tested:
            return outcome.settled
        if self.exam:
            scored = all(str(length) in outcome.exams for length in self.exam.lengths)
        else:
            scored = all(str(length) in outcome.lengths for length in self.lengths)
            scored = scored and outcome.inputs is not None
        return scored and outcome.samples == self.samples


@dataclass(frozen=True)
class Trial:
    """One seed of one row: a run for each choice of the tuned settings, of which one is tested."""

    jobs: list[Job]
    judges: list[Job]  # whose validation chooses: the same runs, unless format 4 tuned the row


class Begun:
    """The runs that a sweep's folder holds, but for those whose code has changed since."""

    def __init__(self, root: Path) -> None:
        self.runs: dict[str, tuple[Path, Config]] = {}
        self.earlier: list[Config] = []  # those that an earlier release began
        self.taken = {file.parent for file in root.glob(f"*/{CONFIG}")}
        self.code = cache(_code_of)
        for folder in sorted(self.taken):
            with suppress(UserError):
                config = recorded_config(folder)
                if self._has_same_code(config, folder):
                    self.runs[identity(config)] = folder, config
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

    def placed(self, job: Job, seed: int) -> Job:
        """The job on that seed, in its folder."""
        config = job.config.changed("the sweep", seed=seed)
        if found := self.runs.get(identity(config)):
            job = replace(job, config=config, folder=found[0])
            return as_recorded(job, found[1]) if read_outcome(job.folder).settled else job
        paths = (job.folder / x for x in _names(identity(config) + job.code, job.run_label, seed))
        return replace(job, config=config, folder=next(x for x in paths if x not in self.taken))

    def _has_same_code(self, config: Config, folder: Path) -> bool:
        if (folder / CODE).exists():
            return (folder / CODE).read_text() == self.code(*_parts(config))
        if not (own := sources(vars(config))):
            return not (folder / PLUGINS).exists()
        # An earlier format noted nothing of a notebook. Of its classes, only a task can be known
        # again, by the labels in the checkpoint.
        then = set((folder / PLUGINS).read_text().split()) if (folder / PLUGINS).exists() else set()
        files = {Path(file) for setting, file in own.items() if setting != "task"}
        now = plugins.digests(vars(config))
        if not config.begun_in or (not same_plugins(then, now, config.begun_in) if now else files):
            return False
        if (folder / CHECKPOINT).exists():
            from signal_task.checkpoints import check_same_task, read_content  # These need torch.

            check_same_task(make_task(config), read_content(folder / CHECKPOINT)[1])
        return True


def as_recorded(job: Job, recorded: Config) -> Job:
    """A run that has ended says for itself how it was logged, and on which device it ran."""
    names = (*NOT_LEARNED, *DEVICE_CHOICE, "deterministic", "begun_in")
    return replace(job, config=job.config.changed("", **{x: getattr(recorded, x) for x in names}))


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


def _parts(config: Config) -> list[str]:
    return [getattr(config, setting) for setting in BY_SETTING]


def _code_of(*parts: str) -> str:
    return fingerprint(dict(zip(BY_SETTING, parts, strict=True)))


def plan_trials(sweep: Sweep, out: Path) -> list[Trial]:
    root, trials = out.absolute() / "runs", []
    begun, points = Begun(root), [sweep.candidates(point) for point in sweep.points]
    # Every row of a comparison has today's settings, whatever an earlier release gave it.
    configs = [
        [
            x.config if x.exam else begun.as_begun(x.config, [SWEEP_DEFAULTS, *x.layers])
            for x in each
        ]
        for each in points
    ]
    every = [config for each in configs for config in each]
    if sweep.unread and not any(config.begun_in for config in every):
        raise UserError(sweep.unread[0])
    # These are all taken before any check runs the code, which might fill a cache of its own.
    codes = {config: begun.code(*_parts(config)) for config in every}
    varied = tuple(name for name in differing(every) if name not in ("seed", *REPORTING))
    axes = tuple(name for name in sweep.axes if name in varied)
    for point, choices in zip(sweep.points, configs, strict=True):
        tuned = tuple(name for name in sweep.tune if name in differing(choices))
        label = _label(point, choices[0], {*axes} - {*tuned})
        runs = [
            Job(
                config, label, root, sweep.lengths, tuple(plugins.LOADED),
                plugins.digests(vars(config)), codes[config], varied, axes, tuned, sweep.samples,
                point.name, point.exam,
            )
            for config in choices
        ]  # fmt: skip
        once = [begun.placed(job, tuning_seed(sweep.seeds)) for job in runs]
        tuned_once = tuned and all(x.begun_in for x in choices)
        tuned_once = tuned_once and all(read_outcome(job.folder).settled for job in once)
        seeds = [[begun.placed(job, seed) for job in runs] for seed in sweep.seeds]
        trials += [Trial(jobs, once if tuned_once else jobs) for jobs in seeds]
        new = (job.config for jobs in seeds for job in jobs if job.folder not in begun.taken)
        # Neither the seed nor the rate can change what the checks find.
        for config in {x.changed("", seed=0, lr=1.0) for x in new if not x.begun_in}:
            with naming(label):
                checked_task(config, not sweep.is_remote, bool(point.exam and point.exam.causal))
    return trials


def _label(point: Point, config: Config, axes: set[str]) -> str:
    """A row that has a name is told from the others by that, and by what its grid adds."""
    if point.exam:
        return f"{point.name} on {point.exam.title}"
    own = [layer for layer in point.layers if layer.origin == GRID][-1:]
    shown = {name for layer in own for name in layer.values} & axes if point.name else axes
    words = [point.name, *(f"{k}={v}" for k, v in config.flat().items() if k in shown)]
    return " ".join(filter(None, words)) or "base"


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
