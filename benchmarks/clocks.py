"""Ways to time a child process. This one stays small: children start with its peak memory."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from typing import Any

Measure = dict[str, Any]
Turn = tuple[float, float]  # from, to
TURN_SECONDS = 0.2


def fits(*runs: list[object]) -> list[Measure]:
    """Times `timed_fit` for each list of arguments. The runs take turns, the others paused, so
    that all meet the same machine: a shared one drifts by a fifth within seconds."""
    with ExitStack() as cleanup:
        children: list[Any] = []
        for words in runs:
            command = [sys.executable, "-m", "benchmarks.timed_fit", *map(str, words)]
            child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            children.append(cleanup.enter_context(child))
            cleanup.callback(child.kill)  # a paused child would outlive a Ctrl-C
        for child in children:
            child.stdout.readline()
            child.send_signal(signal.SIGSTOP)
            child.stdin.close()
        turns = _take_turns(children)
        if any(child.returncode for child in children):
            raise SystemExit(f"failed: {runs}")
        results = [json.loads(child.stdout.read()) for child in children]
    return [
        result | {"seconds": _overlap(own, result["start"], result["end"])}
        for result, own in zip(results, turns, strict=True)
    ]


def _take_turns(children: list[subprocess.Popen]) -> list[list[Turn]]:
    turns: list[list[Turn]] = [[] for _ in children]
    while running := [i for i, child in enumerate(children) if child.poll() is None]:
        for i in running:
            start = time.time()
            children[i].send_signal(signal.SIGCONT)
            time.sleep(TURN_SECONDS)
            children[i].send_signal(signal.SIGSTOP)
            turns[i].append((start, time.time()))
    return turns


def _overlap(turns: list[Turn], start: float, end: float) -> float:
    return sum(max(0, min(end, until) - max(start, since)) for since, until in turns)


def fit(*flags: object) -> Measure:
    return fits(["ours", *flags])[0]


def process(*words: object) -> Measure:
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, words)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"failed: {words}")
    kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return {"seconds": time.perf_counter() - start, "megabytes": kilobytes * 1024 / 1e6}


def kernel(setup: str, work: str) -> Measure:
    """Seconds for one warm call."""
    timing = f"timeit.repeat(lambda: {work}, number=1, repeat=2)[1]"
    script = f"import torch, timeit; {setup}; print({timing})"
    return {"seconds": float(subprocess.check_output([sys.executable, "-c", script]))}
