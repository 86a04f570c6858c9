"""Each estimate against the peak of a real process, with one size at ten times the usual."""

import sys

import pytest
from helpers import python

MEASURE = """
import tempfile, psutil, signal_task
from signal_task import memory

memory.MAX_THREADS = 1  # as the tests run

def train(**settings):
    return signal_task.train(steps=2, savepath=tempfile.mkdtemp(dir="."), verbose=False, **settings)

run = train(hidden=8, max_len=4)  # so that all imports are done
run.explain(100), run.evaluate()
run = train(pos_enc="marker", batchsize=1, heatmaps=0, {settings})
config, task = run.config, run.task
with open("/proc/self/clear_refs", "w") as file:
    file.write("5")  # resets the peak
before = psutil.Process().memory_info().rss
{work}
peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
print(peak - before, {estimate})
"""
WORK = {
    "explain": ("hidden=16", "run.explain(40_000)", "memory.analysis_bytes(config, task, 40_000)"),
    "test": (
        "causal=True, max_len=100",
        "run.evaluate_lengths([3000], samples=2)",
        "memory.scoring_bytes(config, task, 3001)",
    ),
    "train": (
        "max_len=100",
        "big = train(max_len=100, batchsize=300)",
        "memory.training_bytes(big.config, task)",
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize("name", WORK)
@pytest.mark.slow
def test_the_estimate_is_near_the_peak(tmp_path, name):
    settings, work, estimate = WORK[name]
    result = python(
        "-c", MEASURE.format(settings=settings, work=work, estimate=estimate), cwd=tmp_path
    )
    assert result.code == 0, result.err
    peak, estimated = map(int, result.out.split())
    assert estimated / 2.5 < peak < 1.25 * estimated
