"""This process and its share of the machine, which a container or a scheduler can cut."""

import atexit
import ctypes
import gc
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
ours = False  # whether this process is one of our commands, and not somebody's program


def free_bytes() -> int:
    free = [psutil.virtual_memory().available]
    for group in _groups("memory"):
        limit = _words(group, "memory.max", "memory.limit_in_bytes")
        if limit and limit[0].isdigit():
            stat = _words(group, "memory.stat")
            held = dict(zip(stat[::2], stat[1::2], strict=False))  # cached files can be given up
            free.append(max(0, int(limit[0]) - int(held.get("anon", held.get("total_rss", 0)))))
    return min(free)


def cores() -> int:
    allowed = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()]
    for group in _groups("cpu"):
        quota = _words(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(quota) == 2 and quota[0].isdigit():
            allowed.append(int(quota[0]) // int(quota[1]))
    return min(max(1, number or 1) for number in allowed)


def _groups(controller: str) -> Iterator[Path]:
    """This process's control group and those above it, in version 1 or 2. Each can set a limit."""
    with suppress(OSError):
        for line in OWN_CGROUPS.read_text(errors="replace").splitlines():
            _, names, path = line.split(":", 2)
            if not names or controller in names.split(","):
                own = Path(path.lstrip("/"))
                yield from (CGROUPS / names / group for group in (own, *own.parents))


def _words(group: Path, *files: str) -> list[str]:
    words = []
    for file in files:
        with suppress(OSError):
            words += (group / file).read_text().split()
    return words


def tune_process() -> None:
    """Takes effect only before torch is imported."""
    global ours
    ours = True
    # Importing torch makes a million lasting objects, which the collector would scan again and
    # again, and once more at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Torch's idle threads spin for milliseconds. Two runs on the same cores then starve each other.
    os.environ.setdefault("GOMP_SPINCOUNT", "20000")
    # Once glibc has freed a block this large, it keeps smaller ones for reuse. Until then it hands
    # a batch's tensors back to the system, and the next batch pays for fresh pages.
    bytes(16_000_000)


def keep_freed_memory() -> None:
    """Dask's nanny tells glibc to give freed memory back at once, and each small step then pays
    for fresh pages. The variable has been read by now, so these calls undo it."""
    if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, mallopt = -1, -3, ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 2**26)
        mallopt(mmap_threshold, 2**25)


@contextmanager
def without(*prefixes: str) -> Iterator[None]:
    """Hides the variables that begin so. Afterwards all are as they were, whoever changed them."""
    before = dict(os.environ)
    for name in before:
        if name.startswith(prefixes):
            del os.environ[name]
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update({k: v for k, v in before.items() if os.environ.get(k) != v})
