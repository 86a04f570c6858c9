"""Two real CPU ranks. They meet at a file and talk over loopback."""

import signal
import sys
from contextlib import ExitStack

import psutil
import pytest
from helpers import ROOT, TINY, curve, finish, python, saved_step, started, train, wait_for, weights
from torch.testing import assert_close

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
NOTED = """
import os, pathlib, torch
from signal_task.tasks.simple.counting import Signal

class Noted(Signal):
    name = "noted"

    def label(self, tokens):
        pathlib.Path(f"threads_{os.getpid()}").write_text(str(torch.get_num_threads()))
        return super().label(tokens)
"""


def assert_like_one_process(root, *flags):
    (run,) = root.iterdir()
    assert len(list(run.glob("events.*"))) == 1
    single = train(root, *flags)
    assert_close(weights(run), weights(single), atol=1e-4, rtol=0)
    assert curve(run, "loss/train")[-1] == pytest.approx(curve(single, "loss/train")[-1], abs=1e-4)


def meeting(tmp_path):
    return {"SIGNAL_TASK_RENDEZVOUS": str(tmp_path / "meet"), "GLOO_SOCKET_IFNAME": "lo"}


@pytest.mark.slow
def test_torchrun(tmp_path):
    store = (
        "--rdzv-backend=c10d",
        "--rdzv-conf=store_type=file",
        f"--rdzv-endpoint={tmp_path}/store",
    )
    result = python(
        "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1", *store,
        "train.py", *TINY, "--pos_enc", "--savepath", tmp_path / "logs",
        env=meeting(tmp_path) | {"TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1"},
    )  # fmt: skip
    assert (result.code, result.out.count("Finished")) == (0, 1), result.err
    assert_like_one_process(tmp_path / "logs", *TINY, "--pos_enc")


@pytest.mark.slow
def test_two_nodes_with_slurms_variables_and_no_positions(tmp_path):
    job = {
        "SLURM_NTASKS": "2",
        "SLURM_NTASKS_PER_NODE": "1",
        "SLURM_LOCALID": "0",
        "SLURM_JOB_ID": "1",
        "SLURM_NODELIST": "127.0.0.1",
    }
    with ExitStack() as stack:
        ranks = [
            stack.enter_context(started(
                "train.py", *TINY, "--num_nodes", 2, "--savepath", tmp_path / "logs",
                env=meeting(tmp_path) | job | {"SLURM_PROCID": rank, "SLURM_NODEID": rank},
            ))
            for rank in "01"
        ]  # fmt: skip
        main, other = map(finish, ranks)
    assert (main.code, main.err, other.code, other.err) == (0, "", 0, "")
    assert all(line.startswith("[Gloo]") for line in other.out.splitlines())  # torch 2.10 says it
    assert_like_one_process(tmp_path / "logs", *TINY)


@pytest.mark.slow
def test_a_signal_to_one_rank_stops_both_and_they_resume_to_the_same_bits(tmp_path):
    flags = (
        "train.py",
        *TINY,
        "--pos_enc",
        "--steps",
        150,
        "--save_every",
        20,
        "--devices",
        2,
        "--savepath",
        tmp_path,
    )
    run = tmp_path / "version_0"
    with started(*flags) as process:
        wait_for(lambda: saved_step(run) > 0, process)
        main = psutil.Process(process.pid)
        (other,) = main.children()
        addresses = {c.laddr.ip for rank in (main, other) for c in rank.net_connections()}
        other.send_signal(signal.SIGTERM)
        result = finish(process)
    assert addresses == {"127.0.0.1"}
    assert (result.code, result.err) == (143, "") and saved_step(run) < 150
    assert python("train.py", "--resume", run).code == python(*flags).code == 0
    assert weights(run).equal(weights(tmp_path / "version_1"))


@pytest.mark.slow
def test_a_batch_script_without_srun_a_plugin_and_the_threads_reach_both_ranks(tmp_path):
    (tmp_path / "noted.py").write_text(NOTED)
    result = python(
        ROOT / "train.py", *TINY, "--task", "noted", "--plugin", "noted.py", "--devices", 2,
        "--threads", 2, "--steps", 3, cwd=tmp_path,
        env={"SLURM_NTASKS": "2", "SLURM_PROCID": "0", "SLURM_JOB_ID": "1"},
    )  # fmt: skip
    assert (result.code, result.err) == (0, "")
    assert [file.read_text() for file in tmp_path.glob("threads_*")] == ["2", "2"]
