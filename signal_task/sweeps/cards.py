"""A sweep on GPUs: which cards there are, and which runs train together on one."""

import math
import os
from collections import defaultdict
from dataclasses import replace

from signal_task.config.resolve import Layer
from signal_task.config.values import coerce
from signal_task.errors import UserError
from signal_task.sweeps.jobs import Job
from signal_task.sweeps.plan import Sweep, checked_point, identity
from signal_task.tasks.batches import data_key
from signal_task.views.terminal import remark

LANES = 32  # Torch has so many streams.
VISIBLE = "CUDA_VISIBLE_DEVICES"


def usable_gpus(asked: int | None, scheduler: str | None) -> int:
    """With none, it says why, and the work goes to the CPU. Dask's workers look for their own."""
    if not (gpus := coerce("gpus", asked)) or scheduler:
        return int(gpus or 0)
    from signal_task.system import devices  # It needs torch.

    kind, problem = devices.find_gpu(None)
    if problem:
        remark(f"No GPU to use, as {problem}. Training on the CPU.")
        return 0
    if gpus > (present := devices.count_of(kind)):
        raise UserError(f"{gpus} {kind} device(s) asked for; this machine has {present}")
    return int(gpus)


def gpus_of(plan: Sweep, asked: int | None, scheduler: str | None) -> int:
    """A sweep's file may ask for a GPU too. `accelerator` never falls back to the CPU."""
    configs = [point.config for point in plan.points]
    gpus = usable_gpus(
        int(any(x.wants_gpu for x in configs)) if asked is None else asked, scheduler
    )
    if not gpus and (strict := {x.accelerator for x in configs} - {None, "cpu"}):
        raise UserError(f"accelerator {strict.pop()} was asked for, and no GPU is in use")
    return gpus


def on_gpus(plan: Sweep, gpus: int, scheduler: str | None) -> Sweep:
    """Each run records the one card that it gets, or that it gets none."""
    device = Layer("the sweep", {"gpus": 1 if gpus else None})
    points = [
        checked_point([*x.layers, device], x.name, x.exam) if gpus or x.config.gpus else x
        for x in plan.points
    ]
    return replace(plan, points=points, is_remote=bool(gpus and scheduler))


def card_name(number: int) -> dict[str, str]:
    """The environment of a process that sees only that one of our cards."""
    visible = os.environ.get(VISIBLE)
    return {VISIBLE: visible.split(",")[number] if visible else str(number)}


def families(jobs: list[Job]) -> list[list[Job]]:
    """Runs that differ only in their rate can use one model and its graphs, one after another.
    Those with the same batches stand side by side."""
    found: dict[tuple[str, str], list[Job]] = defaultdict(list)
    for job in jobs:
        found[data_key(job.config), identity(job.config.changed("", lr=1.0))].append(job)
    return [found[key] for key in sorted(found)]


def in_groups(jobs: list[Job], cards: int) -> list[list[Job]]:
    every = families(jobs)
    size = math.ceil(len(every) / max(cards, math.ceil(len(every) / LANES)))
    return [
        [job for each in every[i : i + size] for job in each] for i in range(0, len(every), size)
    ]
