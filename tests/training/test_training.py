import json
import os
import pty

import pytest
import torch
from helpers import (
    ROOT,
    TINY,
    cli,
    curve,
    finish,
    python,
    random_tokens,
    refused,
    report,
    started,
    train,
    validation_batches,
    weights,
)
from torch.testing import assert_close

import signal_task
from signal_task.checkpoints import read_checkpoint
from signal_task.config import Config

no_gpu = not (torch.cuda.is_available() or torch.backends.mps.is_available())


def test_the_headline_commands_give_an_exact_model(tmp_path):
    trained = python(ROOT / "train.py", "--pos_enc", "--gpus", 1, cwd=tmp_path)
    checkpoint = "lightning_logs/version_0/checkpoints/last.ckpt"
    assert (trained.code, trained.err) == (0, "")
    assert trained.out.count("No GPU") == no_gpu
    assert trained.out.splitlines()[-2].endswith("tensorboard --logdir lightning_logs")
    assert trained.out.splitlines()[-1].endswith(f"test.py --ckpt {checkpoint}")
    tested = python(ROOT / "test.py", "--ckpt", checkpoint, cwd=tmp_path)
    assert tested.code == 0
    assert all(line.startswith("scoring ") for line in tested.err.splitlines())  # if it is slow
    assert ": 0 wrong of 177,147" in tested.out
    assert [run.name for run in (tmp_path / "lightning_logs").iterdir()] == ["version_0"]


def test_a_trained_model_without_positions_is_blind_and_bounded(blind_run):
    model, tokens = signal_task.load(blind_run), random_tokens(500)
    assert model.predict(tokens).equal(model.predict(tokens.sort().values))
    result = report("test", blind_run)
    limit = result["order_blind"]
    assert limit["binding"]
    # Ignoring the input gives 26% and a loss of 1.81.
    assert 0.45 < result["accuracy"] <= limit["accuracy"]
    assert limit["loss"] < result["loss"] < 1.3


def test_the_saved_config_repeats_the_run_however_often_it_reports(tiny_run, tmp_path):
    often = "--log_every", 1, "--val_every", 7, "--save_every", 4, "--heatmaps", 3
    again = train(tmp_path, "--config", tiny_run / "config.yaml", *often)
    assert weights(again).equal(weights(tiny_run))
    assert [step for step, _ in curve(again, "loss/val")] == [7, 14, 21, 28, 30]
    assert [step for step, _ in curve(again, "loss/train")] == list(range(1, 31))
    assert not weights(train(tmp_path, *TINY, "--pos_enc", "--seed", 2**32)).equal(weights(again))


def test_logged_metrics_are_those_of_the_saved_model(tiny_run):
    checkpoint = read_checkpoint(tiny_run)
    tokens, labels = map(torch.cat, zip(*validation_batches(checkpoint.config), strict=True))
    logits, labels = checkpoint.model(tokens)[:, 0], labels[:, 0]
    right = (logits.argmax(-1) == labels).float()
    expected = {
        "loss/val": torch.nn.functional.cross_entropy(logits, labels),
        "accuracy/val": right.mean(),
        "val_accuracy_by_count/01": right[labels == 1].mean(),
    }
    for tag, value in expected.items():
        assert curve(tiny_run, tag)[-1] == (30, pytest.approx(value.item(), abs=1e-5))


def test_the_learning_rate_rises_holds_and_falls(tmp_path):
    run = train(
        tmp_path, *TINY, "--steps", 10, "--log_every", 1, "--warmup", 0.2, "--decay", 0.4, "--lr", 1
    )
    assert [rate for _, rate in curve(run, "learning_rate")] == [0.5, *[1] * 6, 0.75, 0.5, 0.25]


def test_mixed_precision_learns_and_does_not_depend_on_reporting(tmp_path):
    flags = *TINY, "--pos_enc", "--steps", 300, "--precision", "bf16-mixed"
    run, stepwise = train(tmp_path, *flags), train(tmp_path, *flags, "--log_every", 1)
    assert weights(run).equal(weights(stepwise))
    assert curve(run, "loss/val")[-1][1] < 1.1  # ignoring the input gives 1.32


def test_the_sum_readout_learns(tmp_path):
    flags = "--task", "counting", "--readout", "sum", "--num_enc_layers", 0, "--query_std", 1
    run = train(tmp_path, *TINY, *flags, "--hidden", 16, "--steps", 300, "--lr", 0.03)
    assert report("test", run)["errors"] == 0


def test_the_rate_falls_with_depth_only_if_it_is_unset():
    assert [Config(num_enc_layers=n).lr for n in (0, 1, 2, 4)] == [0.01, 0.01, 0.01, 0.005]
    assert Config(num_enc_layers=6, lr=0.01).lr == 0.01


def test_a_terminal_gets_a_bar_that_counts_steps(tmp_path):
    ours, theirs = pty.openpty()
    flags = *TINY, "--savepath", tmp_path
    with started(
        "train.py", *flags, stdout=theirs, env={"TERM": "xterm", "COLUMNS": "100"}
    ) as process:
        assert finish(process).code == 0
    screen = os.read(ours, 100_000).decode()
    assert all(part in screen for part in ("30/30", "━", "loss", "accuracy"))


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_a_named_accelerator_is_strict(tmp_path):
    assert "cuda" in refused("train", "--accelerator", "cuda", "--savepath", tmp_path / "logs")
    assert not (tmp_path / "logs").exists()


@pytest.mark.skipif(no_gpu, reason="needs a GPU")
@pytest.mark.parametrize("extra", [(), ("--pos_enc", "rotary", "--causal", "--heads", 2)])
def test_a_gpu_run_follows_the_cpu_run_and_resumes_on_the_cpu(tmp_path, extra):
    on_gpu, on_cpu = train(tmp_path, *TINY, *extra, "--gpus", 1), train(tmp_path, *TINY, *extra)
    assert curve(on_gpu, "loss/val")[-1] == pytest.approx(curve(on_cpu, "loss/val")[-1], abs=0.02)
    assert weights(on_gpu).device.type == "cpu"
    assert cli("train", "--resume", on_gpu, "--steps", 40, "--gpus", 0).code == 0


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_two_gpus_follow_one_process(tmp_path):
    assert python("train.py", *TINY, "--gpus", 2, "--savepath", tmp_path).code == 0
    assert_close(
        weights(tmp_path / "version_0"), weights(train(tmp_path, *TINY)), atol=1e-2, rtol=0
    )


@pytest.mark.parametrize("command", [("test", "--lengths", 3), ("explain", "--samples", 100)])
def test_scores_on_a_gpu_or_with_the_reason_on_the_cpu(tiny_run, command):
    asked = cli(*command, "--ckpt", tiny_run, "--json", "--gpus", 1)
    assert (asked.code, asked.err.count("No GPU")) == (0, no_gpu)
    expected = report(command[0], tiny_run, *command[1:])["accuracy"]
    assert json.loads(asked.out)["accuracy"] == pytest.approx(expected, abs=0.02)
