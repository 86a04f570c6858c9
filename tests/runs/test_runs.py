"""Stopping, resuming and failing, with real processes and real signals."""

import os
import resource
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import (
    TINY,
    curve,
    finish,
    python,
    refused,
    report,
    saved_step,
    started,
    succeeds,
    train,
    wait_for,
    weights,
)

from signal_task.runs.folders import claim_run_folder

LONG = (*TINY, "--pos_enc", "--steps", 800, "--log_every", 10, "--save_every", 130)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return train(tmp_path_factory.mktemp("unbroken"), *LONG)


@pytest.mark.parametrize(
    ("number", "code"),
    [
        (signal.SIGINT, 130),
        pytest.param(signal.SIGTERM, 143, marks=pytest.mark.slow),
        pytest.param(signal.SIGKILL, -9, marks=pytest.mark.slow),
    ],
)
def test_a_stopped_and_moved_run_resumes_to_the_same_bits_and_curves(
    tmp_path, unbroken, number, code
):
    run = tmp_path / "version_0"
    with started("train.py", *LONG, "--savepath", tmp_path) as process:
        next(line for line in process.stdout if line.startswith("step 200/"))  # past a checkpoint
        process.send_signal(number)
        result = finish(process)
    assert (result.code, result.err) == (code, "")
    assert 130 <= saved_step(run) < 800
    if number != signal.SIGKILL:
        assert (
            f"Stopped at step {saved_step(run)} " in result.out and f"--resume {run}" in result.out
        )
    moved = run.rename(tmp_path / "déjà vu [1]")
    succeeds("train", "--resume", moved)
    assert weights(moved).equal(weights(unbroken))
    assert all(curve(moved, tag) == curve(unbroken, tag) for tag in ("loss/train", "loss/val"))
    assert os.listdir(moved / "checkpoints") == ["last.ckpt"]  # noqa: PTH208


@pytest.mark.slow
def test_a_live_run_is_locked_and_loadable_at_every_moment(tmp_path):
    run = tmp_path / "version_0"
    with started(
        "train.py", *TINY, "--steps", 10**8, "--save_every", 1, "--savepath", tmp_path
    ) as process:
        wait_for(lambda: saved_step(run) > 0, process)
        assert "in use" in refused("train", "--resume", run)
        for step in range(20, 220, 10):  # frozen, the files are as a kill would leave them
            wait_for(lambda step=step: saved_step(run) > step, process)
            process.send_signal(signal.SIGSTOP)
            assert weights(run).isfinite().all()
            process.send_signal(signal.SIGCONT)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("largest_file", "flags"),
    [(5000, ()), (30_000, ("--log_every", 1))],
    ids=["checkpoint", "logs"],
)
def test_a_disk_that_takes_no_more_keeps_the_last_checkpoint(
    tiny_run, tmp_path, largest_file, flags
):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    result = python(
        "-B", "train.py", "--resume", run, "--steps", 5000, *flags,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file,) * 2),
    )  # fmt: skip
    assert (result.code, len(result.err.splitlines())) == (1, 1), result.err
    assert "cannot write" in result.err
    assert weights(run).equal(weights(tiny_run))


def test_a_folder_that_cannot_be_written_is_refused(tmp_path):
    (tmp_path / "file").touch()
    assert "cannot write" in refused("train", "--savepath", tmp_path / "file/logs")


@pytest.mark.parametrize("save_every", [1, 500])
def test_divergence_keeps_the_last_good_checkpoint(tmp_path, save_every):
    flags = "--lr", 1e30, "--save_every", save_every, "--savepath", tmp_path
    assert "lower --lr" in refused("train", *TINY, *flags, code=1)
    assert "nan" not in succeeds("test", "--ckpt", tmp_path / "version_0").split("\n", 1)[1]


def test_conflicts_finishing_and_extending(tiny_run, tmp_path):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    for flags in (("--lr", 0.5), ("--steps", 10), ("--pos_enc", "rotary")):
        assert flags[0] in refused("train", "--resume", run, *flags)
    assert "is finished" in succeeds("train", "--resume", run, "--pos_enc", "--hidden", 8)
    assert weights(run).equal(weights(tiny_run))
    succeeds("train", "--resume", run / "checkpoints/last.ckpt", "--steps", 45)
    assert saved_step(run) == 45 and "steps: 45" in (run / "config.yaml").read_text()
    assert "copy it" in refused(
        "train", "--resume", shutil.copy(run / "checkpoints/last.ckpt", tmp_path)
    )


def test_racing_runs_get_folders_of_their_own(tmp_path):
    with ThreadPoolExecutor(16) as pool:
        folders = set(pool.map(claim_run_folder, [tmp_path] * 64))
    assert folders == {tmp_path / f"version_{n}" for n in range(64)}


def test_a_closed_pipe_an_ascii_terminal_and_an_accented_path(tmp_path):
    root, env = tmp_path / "mes données", {"PYTHONIOENCODING": "ascii"}
    with started("train.py", *TINY, "--savepath", root, env=env) as process:
        assert "mes donn" in process.stdout.readline()
        process.stdout.close()
        assert (process.wait(120), process.stderr.read()) == (0, "")
    assert saved_step(root / "version_0") == 30


def test_snapshots_are_checkpoints_closer_together_early_on(tiny_run, tmp_path):
    run = train(tmp_path, *TINY, "--pos_enc", "--snapshots", 5)
    files = sorted(run.rglob("step_*.ckpt"))
    assert [report("test", file)["step"] for file in files] == [0, 2, 8, 17, 30]
    assert weights(files[-1]).equal(weights(tiny_run))
    assert len({tuple(weights(file).tolist()) for file in files}) == 5
