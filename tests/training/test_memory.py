"""Each bound against the peak of a real process: never above it, and not far below."""

import sys

import pytest
from helpers import python

import signal_task

MEASURE = """
import tempfile, psutil, signal_task
from signal_task import memory
from signal_task.analysis.interpret.explain import explaining_bytes

def train(**settings):
    return signal_task.train(steps=2, savepath=tempfile.mkdtemp(dir="."), verbose=False, **settings)

def measured(work):
    with open("/proc/self/clear_refs", "w") as file:
        file.write("5")  # resets the peak
    before = psutil.Process().memory_info().rss
    result = work()
    peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
    return result, peak - before

def training(**settings):
    run, peak = measured(lambda: train(**settings))
    return peak, memory.training_bytes(run.config, run.task)

def scoring(length, **settings):
    run = train(heatmaps=0, **settings)
    peak = measured(lambda: run.evaluate_lengths([length], samples=1, every_input=False))[1]
    return peak, memory.forward_bytes(run.config, run.task, length)

def explaining(samples, **settings):
    run = train(heatmaps=0, **settings)
    peak = measured(lambda: run.explain(samples))[1]
    return peak, explaining_bytes(run.config, run.task, samples)

run = train(hidden=8, max_len=4)  # so that all imports are done
run.explain(100), run.evaluate()
print(*{})
"""
WORK = [
    "training(max_len=100, batchsize=600, heatmaps=0)",
    "training(max_len=100, batchsize=600, heatmaps=0, precision='bf16-mixed')",
    "training(hidden=2048, heads=2, max_len=2, batchsize=1, heatmaps=0)",
    "training(max_len=3000, batchsize=1, hidden=8)",
    "scoring(5000, causal=True)",
    "scoring(3000, pos_enc='alibi', heads=4)",
    "scoring(3000, pos_enc='clipped', heads=4)",
    "explaining(30_000, hidden=64)",
]
# By default glibc keeps freed tensors, which can double the peak and differs from run to run.
# With this, it gives back every block from 128 KiB up, so the peak is of the memory in use.
RETURN_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(128 * 1024)}


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize("work", WORK)
@pytest.mark.slow
def test_the_bound_is_below_the_peak_and_near_it(tmp_path, work):
    result = python("-c", MEASURE.format(work), cwd=tmp_path, env=RETURN_FREED_MEMORY)
    assert result.code == 0, result.err
    peak, bound = map(int, result.out.split())
    assert peak / 4 < bound < peak


def test_a_long_lstm_is_not_refused_for_maps_that_it_never_draws(tmp_path, monkeypatch):
    monkeypatch.setattr("signal_task.memory.free_bytes", lambda: 10**9)
    long = {"task": "parity", "max_len": 20_000, "batchsize": 1, "hidden": 4, "steps": 1}
    assert signal_task.train(model="lstm", folder=tmp_path, verbose=False, **long).step == 1
    with pytest.raises(ValueError, match=r"needs at least .* --heatmaps 0"):
        signal_task.train(savepath=tmp_path, **long)
