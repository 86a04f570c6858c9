"""Devices and clusters, by stand-ins."""

import os
import warnings
from types import SimpleNamespace

import pytest
import torch
from helpers import TINY, python, refused, saved_step, succeeds, tiny

from signal_task import Config, SignalModule, make_task
from signal_task.analysis.batching import batch_rows
from signal_task.errors import UserError
from signal_task.system.machine import without
from signal_task.training import hardware

pytestmark = pytest.mark.skipif(
    torch.cuda.is_available() or torch.backends.mps.is_available(),
    reason="stands in for a GPU",
)


def chosen(env=(), **settings):
    with without():
        os.environ.update(env)
        config = tiny(**settings)
        return hardware.choose_hardware(config, make_task(config))


def test_a_gpu_that_is_counted_but_cannot_be_used(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    out = succeeds("train", *TINY, "--gpus", 1, "--savepath", tmp_path)
    assert "the one found cannot be used: " in out and saved_step(tmp_path / "version_0") == 30
    assert "cannot be used" in refused("train", "--accelerator", "gpu", "--savepath", tmp_path)


def test_the_notice_says_why_there_is_no_gpu(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_built", lambda: False)
    for built, reason in [(False, "for the CPU only"), (True, "none was found")]:
        monkeypatch.setattr(torch.backends.cuda, "is_built", lambda built=built: built)
        assert reason in chosen(gpus=1).notice
    monkeypatch.setattr(
        torch.cuda, "device_count", lambda: warnings.warn("old driver", stacklevel=1) or 0
    )
    assert "old driver" in chosen(gpus=1).notice


def test_a_rank_opens_only_its_own_gpu(monkeypatch):
    opened, card = [], SimpleNamespace(total_memory=10**10)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: card)
    monkeypatch.setattr(torch.cuda, "mem_get_info", opened.append)
    monkeypatch.setattr(torch, "ones", lambda _, device: opened.append(device) or torch.zeros(1))
    assert chosen({"LOCAL_RANK": "1"}, gpus=2).accelerator == "cuda" and opened == ["cuda:1"]


def test_slurm():
    script = {"SLURM_NTASKS": "2", "SLURM_PROCID": "0", "SLURM_JOB_ID": "1"}
    assert not chosen(script, devices=2).cluster.creates_processes_externally  # so we start them
    step = script | {"SLURM_STEP_ID": "0", "SLURM_NNODES": "1"}
    assert chosen(step, devices=2).cluster.creates_processes_externally
    with pytest.raises(UserError, match="--ntasks-per-node 4"):
        chosen(step, devices=4)


def test_windows_is_given_no_interface_name(monkeypatch):
    two = chosen(devices=2)
    monkeypatch.setattr(hardware, "sys", SimpleNamespace(platform="win32"))
    with without("GLOO_"), hardware.strategy_for(two, Config()):
        assert "GLOO_SOCKET_IFNAME" not in os.environ


@pytest.mark.parametrize(("error", "said"), [
    ("[gloo] Unable to find address for: eth9", "Unable to find address for: eth9"),
    ("MPS backend out of memory", "ran out of memory; lower batchsize"),
    (None, "ran out of memory; lower batchsize"),
])  # fmt: skip
def test_failures_inside_torch_get_one_line_with_the_cause(tmp_path, monkeypatch, error, said):
    def fail(*_):
        if error:
            raise RuntimeError(error)
        torch.empty(2**50)

    monkeypatch.setattr(SignalModule, "training_step", fail)
    assert said in refused("train", *TINY, "--savepath", tmp_path, code=1)


def test_a_device_gets_larger_batches():
    model = SignalModule(tiny()).model
    assert 10 * batch_rows(model, 11) < batch_rows(model.to("meta"), 11)


def test_a_recurrent_model_trains_in_bf16_without_avx_512(tmp_path):
    flags = "--model", "lstm", "--precision", "bf16-mixed", "--steps", 2, "--savepath", tmp_path
    result = python("train.py", *flags, env={"ONEDNN_MAX_CPU_ISA": "AVX2"})
    assert result.code == 0, result.err
