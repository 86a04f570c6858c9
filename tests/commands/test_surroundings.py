"""What a process inherits, the paths it is given, and the systems it runs on."""

import errno
import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from helpers import (
    ROOT,
    TINY,
    curve,
    python,
    refused,
    saved_step,
    started,
    succeeds,
    weights,
)

from signal_task.system import machine
from signal_task.system.files import write_atomically
from signal_task.views.terminal import say

HOLDER = """
import filelock, sys, time
with filelock.SoftFileLock(sys.argv[1]):
    print(flush=True), time.sleep(300)
"""


@pytest.mark.slow
def test_inherited_variables_and_stray_files_change_nothing(tiny_run, solved_run, tmp_path):
    shutil.copy(solved_run / "checkpoints/last.ckpt", tmp_path / "hpc_ckpt_1.ckpt")
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\nsavefig.format: svg")
    env = {
        "MPLBACKEND": "module://absent.backend", "SLURM_NTASKS": "1", "SLURM_PROCID": "3",
        "PL_TRAINER_MAX_EPOCHS": "0", "PL_TRAINER_FAST_DEV_RUN": "1", "PL_GLOBAL_SEED": "x",
        "LOCAL_RANK": "1", "WORLD_SIZE": "2",
    }  # fmt: skip
    flags = *TINY, "--pos_enc", "--savepath=-x"
    trained = python(ROOT / "train.py", *flags, cwd=tmp_path, env=env)
    assert (trained.code, trained.err) == (0, "")
    assert weights(tmp_path / "-x/version_0").equal(weights(tiny_run))
    board, test = map(shlex.split, trained.out.splitlines()[-2:])
    tested = python(*test[1:], "--plot", "plots", cwd=tmp_path, env=env)
    assert (board[-1], tested.code) == ("./-x", 0), tested.err
    assert (tmp_path / "plots/confusion_matrix.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["$WHERE/runs", "Ann’s runs", "a::b", "x[1]*"])
def test_the_checkpoint_and_the_logs_go_to_the_folder_as_typed(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WHERE", "elsewhere")
    succeeds("train", *TINY, "--savepath", name)
    assert [path.name for path in tmp_path.iterdir()] == [Path(name).parts[0]]
    run = Path(name, "version_0").rename("moved")
    assert saved_step(run) == curve(run, "loss/val")[-1][0] == 30


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name themselves")
def test_a_folder_name_that_is_not_utf_8(tmp_path):
    assert "not UTF-8" in refused("train", *TINY, "--savepath", tmp_path / os.fsdecode(b"caf\xe9"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("files", [
    {
        "self": "0::/job/step", "job/step/memory.max": "max", "job/memory.max": "5000",
        "job/memory.stat": "anon 1000\nfile 3000", "job/step/cpu.max": "150000 100000",
    },
    {
        "self": "3:memory:/job\n2:cpu,cpuacct:/job", "memory/job/memory.limit_in_bytes": "5000",
        "memory/job/memory.stat": "total_rss 1000", "cpu,cpuacct/job/cpu.cfs_quota_us": "100000",
        "cpu,cpuacct/job/cpu.cfs_period_us": "100000",
    },
], ids=["version 2", "version 1"])  # fmt: skip
def test_limits_come_from_the_processs_own_control_group(tmp_path, monkeypatch, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_CGROUPS", tmp_path / "self")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    assert (machine.free_bytes(), machine.cores()) == (4000, 1)


def test_windows_refuses_a_replacement_while_a_reader_has_the_file(tmp_path, monkeypatch):
    refusals, replace = [PermissionError()] * 2, Path.replace

    def held(source, target):
        if refusals:
            raise refusals.pop()
        replace(source, target)

    monkeypatch.setattr(Path, "replace", held)
    write_atomically(tmp_path / "file", "new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("file", "new")]


def test_windows_calls_a_closed_pipe_an_invalid_argument(tmp_path, monkeypatch):
    def closed(_text):
        raise OSError(errno.EINVAL, "Invalid argument")

    with (tmp_path / "out").open("w") as pipe, monkeypatch.context() as patched:
        patched.setattr(sys, "stdout", pipe)
        patched.setattr(pipe, "write", closed)
        say("lost")
        assert os.path.samestat(os.fstat(pipe.fileno()), Path(os.devnull).stat())


def test_without_flock_a_killed_run_resumes_and_a_live_one_is_refused(
    tiny_run, tmp_path, monkeypatch
):
    def unsupported(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", unsupported)
    run = shutil.copytree(tiny_run, tmp_path / "run")
    with started("-c", HOLDER, run / ".holder") as process:
        process.stdout.readline()
        assert "in use" in refused("train", "--resume", run, "--steps", 31)
    succeeds("train", "--resume", run, "--steps", 31)
    assert saved_step(run) == 31


@pytest.mark.slow
def test_tensorflow_is_not_imported_and_stays_there_for_others(tmp_path):
    (tmp_path / "tensorflow.py").write_text("print('imported'); mark = 'theirs'")
    script = (
        "import signal_task; run = signal_task.train(steps=2, hidden=8, verbose=False);"
        "from signal_task.training.board import validation_curve as curve;"
        "print(len(curve(run.path))); from tensorboard.compat import tf; print(tf.mark)"
    )
    assert python("-c", script, cwd=tmp_path).out.split() == ["1", "imported", "theirs"]
