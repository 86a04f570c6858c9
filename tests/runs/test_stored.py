"""What earlier releases stored. The fixtures are never regenerated."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import pytorch_lightning as pl
import torch
from helpers import ROOT, csv_rows, flat, refused, report, saved_step, succeeds, weights
from torch.testing import assert_close

import signal_task
from signal_task import SignalData, SignalModule
from signal_task.checkpoints import FORMAT_VERSION
from signal_task.sweeps import outcomes
from signal_task.sweeps.report import starred
from signal_task.sweeps.scores import group_by_point

RELEASES = sorted(ROOT.glob("tests/fixtures/release_*"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(request.param, tmp_path / "release")


def test_every_format_has_a_fixture():
    runs = [torch.load(x / "stopped/checkpoints/last.ckpt", weights_only=True) for x in RELEASES]
    results = [json.loads(f.read_bytes()) for x in RELEASES for f in x.rglob("result.json")]
    for stored, latest in [(runs, FORMAT_VERSION), (results, outcomes.FORMAT_VERSION)]:
        assert {content["format_version"] for content in stored} == set(range(1, latest + 1))


def test_a_stopped_run_resumes_to_its_twins_weights(release):
    twin = weights(release / "finished")
    assert (weights(release / "stopped") - twin).abs().max() > 1e-3
    succeeds("train", "--resume", release / "stopped")
    assert saved_step(release / "stopped") == 600
    assert_close(weights(release / "stopped"), twin, atol=1e-4, rtol=0)


def test_it_resumes_under_a_stock_trainer_too(release):
    path = release / "stopped/checkpoints/last.ckpt"
    config = SignalModule.load_from_checkpoint(path).config
    module, trainer = SignalModule(config), pl.Trainer(accelerator="cpu")
    trainer.fit(module, SignalData(config), ckpt_path=path)
    assert_close(flat(module), weights(release / "finished"), atol=1e-4, rtol=0)


@pytest.mark.parametrize("logging", ["val_every: 20", "val_every: 5, log_every: 3, snapshots: 2"])
def test_a_finished_sweep_is_not_redone(release, logging):
    def rows():
        with (release / "sweep/results.csv").open() as file:
            return list(csv.DictReader(file))

    before, file = rows(), release / "sweep.yaml"
    file.write_text(file.read_text().replace("val_every: 20", logging))
    assert "2 already ended, 0 to run" in succeeds("sweep", file, "--out", release / "sweep")
    for old, new in zip(before, rows(), strict=True):
        assert old.keys() <= new.keys()
        assert all(old[key] == new[key] for key in ("run", "errors", "loss", "lr", "val_every"))
        assert signal_task.open_run(release / "sweep" / new["run"]).config.lr == float(old["lr"])


@pytest.fixture
def files(tmp_path, monkeypatch, registries):
    monkeypatch.setattr("signal_task.plugins.LOADED", {})
    monkeypatch.chdir(shutil.copytree(ROOT / "tests/fixtures/files_7a60788", tmp_path / "files"))


@pytest.mark.parametrize("kind", ["table", "data"])
def test_a_stopped_run_from_a_file_resumes_to_its_twin(files, kind):
    succeeds("train", "--resume", f"{kind}/stopped")
    assert_close(weights(f"{kind}/stopped"), weights(f"{kind}/finished"), atol=2e-3, rtol=0)


def test_proved_runs_stay_proved_and_a_sweep_over_files_is_not_redone(files):
    assert succeeds("sweep", "sweep.yaml", "--out", "sweep", "--dry_run").count(" done") == 4
    signal_task.load_plugin("rule110.py")
    for kind in ("table", "grid"):
        assert signal_task.open_run(f"{kind}/finished").prove()
    assert signal_task.open_run("table/finished").generate("110") == "accept"


@pytest.fixture
def of_format_3(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "tests/fixtures/runs_ba79dda", tmp_path / "runs"))


@pytest.mark.parametrize("kind", ["s5_rotary", "lstm", "ends", "regex", "data"])
def test_a_run_keeps_settings_that_would_now_be_refused(of_format_3, kind):
    twin = weights(f"{kind}/finished")
    succeeds("train", "--resume", f"{kind}/stopped")
    succeeds("train", "--config", f"{kind}/finished/config.yaml", "--savepath", "again")
    for run in (f"{kind}/stopped", "again/version_0"):
        assert_close(weights(run), twin, atol=2e-3, rtol=0)
    assert "vocab_size" not in report("test", f"{kind}/stopped", "--samples", 5)["config"]
    loaded = SignalModule.load_from_checkpoint(f"{kind}/finished")
    assert (
        flat(loaded).equal(twin) and loaded.config == signal_task.open_run(f"{kind}/stopped").config
    )


@pytest.mark.slow
def test_a_sweep_keeps_its_aids_shows_them_and_scores_its_turing_run_again(of_format_3):
    before = {file: file.read_bytes() for file in Path("sweep").rglob("last.ckpt")}
    shown = succeeds("sweep", "sweep.yaml", "--out", "sweep", "--jobs", 1)
    assert "6 already ended, 0 to run" in shown and "4 of those that have ended" in shown
    assert {file: file.read_bytes() for file in Path("sweep").rglob("last.ckpt")} == before
    rows = list(csv.DictReader(Path("sweep/results.csv").read_text().splitlines()))
    assert (rows[1]["pos_enc"], rows[1]["query_dropout"]) == ("rotary", "0.9")
    assert "vocab_size does not apply" in refused("sweep", "sweep.yaml", "--out", "new")
    assert signal_task.open_run("turing/finished").prove()


@pytest.fixture
def of_format_4(tmp_path, monkeypatch, registries):
    monkeypatch.setattr("signal_task.plugins.LOADED", {})
    monkeypatch.chdir(shutil.copytree(ROOT / "tests/fixtures/runs_81863a5", tmp_path / "runs"))


@pytest.mark.parametrize("kind", ["stack", "hybrid", "curriculum"])
def test_a_run_of_format_4_keeps_its_blend_and_its_positions(of_format_4, kind):
    succeeds("train", "--resume", f"{kind}/stopped")
    succeeds("train", "--config", f"{kind}/finished/config.yaml", "--savepath", "again")
    for run in (f"{kind}/stopped", "again/version_0"):
        assert_close(weights(run), weights(f"{kind}/finished"), atol=2e-3, rtol=0)


def test_a_sweep_that_was_tuned_once_is_not_redone_and_gives_no_star(of_format_4):
    def kept(file, *keys):
        return [[row[key] for key in keys] for row in csv_rows(Path("sweep", file))]

    files = [("results.csv", "run", "lr", "errors"), ("tuning.csv", "run", "seed", "chosen")]
    before = [kept(*each) for each in files]
    assert succeeds("sweep", "sweep.yaml", "--out", "sweep").count(", 0 to run") == 2
    assert [kept(*each) for each in files] == before
    result = signal_task.sweep("sweep.yaml", "sweep", verbose=False)
    apart = {
        job: replace(x, accuracy=float(job.config.mixer == "stack"))
        for job, x in result.outcomes.items()
    }
    assert starred(group_by_point(apart)) and not starred(group_by_point(apart), result.choices)


@pytest.mark.slow
def test_a_stored_comparison_keeps_its_runs_and_is_scored_anew(of_format_4):
    before = {file: file.read_bytes() for file in Path("comparison").rglob("last.ckpt")}
    flags = "--tasks prefix_parity --steps 8 --seeds 1 --rates 0.003 0.03 --plugin sigmoid.py"
    names = "my_sigmoid", "--baseline", "rotary"
    shown = succeeds("compare", *names, *flags.split(), "--out", "comparison", "--jobs", 1)
    assert "2 already ended, 2 to run" in shown and "0 already ended, 2 to run" in shown
    assert {file: file.read_bytes() for file in before} == before
    assert len(csv_rows(Path("comparison/scorecard.csv"))) == 6
