"""All that lies around CUDA's graphs, on a CPU: with no capture, and with a stand-in for it."""

from itertools import chain

import pytest
import pytorch_lightning as pl
import torch
from helpers import cli, csv_rows, curve, flat, succeeds, tiny, weights
from pytorch_lightning.callbacks import LambdaCallback
from recording import RecordingLane
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.testing import assert_close

import signal_task
from signal_task import SignalData, SignalModule
from signal_task.registry import MIXERS
from signal_task.shares import silent
from signal_task.sweeps.cards import card_name, in_groups
from signal_task.sweeps.comparison import plan_comparison
from signal_task.sweeps.jobs import plan_trials
from signal_task.system.stopping import Stopped
from signal_task.training import together
from signal_task.training.reproducibility import exact_gpu

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # a stock Trainer's advice
CPU = torch.device("cpu")
SKILL = {"task": "recall", "max_len": 12, "pos_enc": "none", "steps": 12, "val_every": 5}
CONFIGS = {
    "dropout": tiny(dropout=0.2, min_len=2, random_positions=9, steps=12, clip=0),
    "aids": tiny(task="addition", pos_enc="clipped", max_len=2, near_first=0.4, steps=12),
    "stack": tiny(**SKILL, mixer="stack,kda"),
}


def train_together(root, *families, progress=silent):
    """Gives the runs' folders, and the lines that were told."""
    told = []
    planned = [
        [(x, root / f"{i}_{j}") for j, x in enumerate(each)] for i, each in enumerate(families)
    ]
    together.train_together(planned, CPU, progress, told.append)
    return [folder for each in planned for _, folder in each], told


def alone(config, root, **options):
    return signal_task.train(config, savepath=root, verbose=False, **options).path


@pytest.fixture
def recording(monkeypatch):
    monkeypatch.setattr(RecordingLane, "captures", 0)
    for home in ("replay", "launch"):
        monkeypatch.setattr(f"signal_task.training.{home}.lane_for", RecordingLane)


def test_in_any_company_a_run_gets_the_trainers_weights_and_curves(tmp_path):
    families = [[x, x.changed("", lr=0.03)] for x in CONFIGS.values()]
    folders, told = train_together(tmp_path, *families)
    assert not told
    for folder, config in zip(folders, chain(*families), strict=True):
        twin = alone(config, tmp_path)
        assert weights(folder).equal(weights(twin))
        tags = [EventAccumulator(str(x)).Reload().Tags()["scalars"] for x in (folder, twin)]
        assert set(tags[0]) == set(tags[1])
        for tag in ("loss/val", "accuracy/val", "learning_rate"):
            found, expected = (dict(curve(x, tag)) for x in (folder, twin))
            assert {step: found[step] for step in expected} == pytest.approx(expected, abs=1e-5)


def test_its_folder_is_an_ordinary_one(tmp_path):
    config = tiny(steps=12, heatmaps=2, snapshots=3)
    (folder,), twin = train_together(tmp_path, [config])[0], alone(config, tmp_path)
    images = [EventAccumulator(str(x)).Reload().Images("position_norms") for x in (folder, twin)]
    found, expected = ([(x.step, x.encoded_image_string) for x in each] for each in images)
    assert found == expected
    module = SignalModule(config)
    trainer = pl.Trainer(default_root_dir=tmp_path, enable_progress_bar=False)
    trainer.fit(module, SignalData(config), ckpt_path=sorted(folder.glob("snapshots/*"))[1])
    assert flat(module).equal(weights(twin))
    for run in (folder, twin):
        succeeds("train", "--resume", run, "--steps", 20)
    assert weights(folder).equal(weights(twin))


@pytest.mark.parametrize("name", CONFIGS)
def test_replayed_steps_give_the_weights_of_ordinary_ones(tmp_path, recording, name, capsys):
    config = CONFIGS[name]
    watched = alone(config, tmp_path, callbacks=[LambdaCallback()])
    assert not RecordingLane.captures
    assert weights(alone(config, tmp_path)).equal(weights(watched))
    assert RecordingLane.captures and not capsys.readouterr().err
    RecordingLane.captures = 0
    (_, folder), told = train_together(tmp_path, [config.changed("", lr=0.5), config])
    assert_close(weights(folder), weights(watched), atol=1e-4, rtol=0)
    assert not told and (RecordingLane.captures == 1) == (name == "stack")  # It is padded.


def test_a_hook_or_a_precision_is_never_bypassed(tmp_path, recording):
    model, calls = SignalModule(config := tiny(steps=5)).model, []
    model.register_forward_hook(lambda part, *_: calls.append(part.training))
    alone(config, tmp_path, model=model)
    alone(config, tmp_path, precision="bf16-mixed")
    assert sum(calls) == 5 and not RecordingLane.captures


def reads_a_value(self, heads):
    return heads if heads.sum().item() else -heads


def counts_its_calls(self, heads):
    self.calls = getattr(self, "calls", 0) + self.training
    return heads * self.calls


def goes_by_the_length(self, heads):
    return heads / heads.size(2)


@pytest.mark.parametrize(("finish", "reason"), [
    (reads_a_value, "synchronizing"), (counts_its_calls, "differs"), (goes_by_the_length, None),
])  # fmt: skip
def test_any_mixer_trains(registries, tmp_path, recording, monkeypatch, capsys, finish, reason):
    monkeypatch.setattr("signal_task.analysis.causality._check_own_code", lambda *_: None)
    monkeypatch.setattr("signal_task.analysis.parts._check_mixer", lambda *_: None)
    type("Odd", (MIXERS["softmax"],), {"name": "odd", "finish": finish})
    config = tiny(**SKILL, mixer="odd")
    (folder,), told = train_together(tmp_path, [config])
    replayed = alone(config, tmp_path)
    for lines in (told, capsys.readouterr().err.splitlines()):
        assert [reason in line for line in lines] == [True] * bool(reason)
    if finish is not counts_its_calls:
        ordinary = weights(alone(config, tmp_path, callbacks=[LambdaCallback()]))
        assert_close(weights(folder), ordinary, atol=1e-4, rtol=0)  # A group pads its rows.
        assert weights(replayed).equal(ordinary)


def test_a_stop_leaves_nothing_of_a_run_and_a_group_shrinks_to_fit(tmp_path, monkeypatch):
    def stop(_what, share):
        if share > 0.7:
            raise Stopped(1)

    config = tiny(steps=6)
    with pytest.raises(Stopped):
        train_together(tmp_path / "a", [config, config.changed("", lr=0.1)], progress=stop)
    assert [x.name for x in (tmp_path / "a").iterdir()] == ["0_0"]

    def only_two_fit(families, *more, train=together._train):
        if len(families) > 2:
            raise torch.OutOfMemoryError
        train(families, *more)

    monkeypatch.setattr(together, "_train", only_two_fit)
    folders, _ = train_together(tmp_path, *([config.changed("", seed=x)] for x in range(5)))
    assert [signal_task.open_run(x).config.seed for x in folders] == [*range(5)]


def test_a_sweep_on_a_card_equals_one_on_the_cpu_and_records_what_it_used(tmp_path, monkeypatch):
    """The CPU stands in for the card. One rate diverges, and takes no other run with it."""
    monkeypatch.setattr("signal_task.sweeps.running.plugins.LOADED", {})
    monkeypatch.setattr("signal_task.sweeps.running.sources", lambda _: {"": "a notebook"})
    base = {"steps": 8, "hidden": 8, "max_len": 3, "heatmaps": 0, "gpus": 1}
    plan = {"base": base, "grid": {"lr": [1e30, 0.01]}, "seeds": 2, "lengths": [5]}
    on_cpu, groups = signal_task.sweep(plan, tmp_path / "a", gpus=0, verbose=False).rows, []
    monkeypatch.setattr("signal_task.system.devices.find_gpu", lambda _: ("cpu", None))
    train = together._train
    monkeypatch.setattr(together, "_train", lambda *x: groups.append(x[0]) or train(*x))
    on_card = signal_task.sweep(plan, tmp_path / "b", verbose=False).rows
    assert [[*map(len, group)] for group in groups] == [[2, 2]]
    assert [x["status"] for x in on_card] == ["diverged", "diverged", "done", "done"]
    assert [x | {"gpus": 1} for x in on_cpu] == on_card and on_cpu[0]["gpus"] == "none"
    assert signal_task.sweep(plan, tmp_path / "a", verbose=False).rows == on_cpu


@pytest.mark.slow
@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_with_no_gpu_a_sweep_says_so_once_and_records_none(tmp_path):
    (plan := tmp_path / "s.yaml").write_text("base: {gpus: 1, steps: 2, max_len: 3}\nseeds: 2")
    result = cli("sweep", plan, "--out", tmp_path / "out")
    assert (result.code, result.err.count("No GPU to use")) == (0, 1)
    assert {x["gpus"] for x in csv_rows(tmp_path / "out/results.csv")} == {"none"}
    result = cli("compare", "sink", "--gpus", 1, "--tasks", "cups", "--dry_run")
    assert "No GPU" in result.err and "18 runs" in result.out


def test_a_gpu_takes_ten_seeds_and_the_cards_share_whole_families(tmp_path, monkeypatch):
    monkeypatch.setattr("signal_task.sweeps.jobs.checked_task", lambda *_, **__: None)
    sweep = plan_comparison("sink", tasks=["cups", "recall"], gpus=1).sweep
    jobs = [job for trial in plan_trials(sweep, tmp_path) for job in trial.jobs]
    assert [[*map(len, in_groups(jobs, cards))] for cards in (1, 4)] == [[60] * 2, [30] * 4]
    assert {job.config.task for job in in_groups(jobs, 1)[0]} == {"cups"}
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,3")
    assert card_name(1) == {"CUDA_VISIBLE_DEVICES": "3"}


def test_the_callers_settings_come_back(monkeypatch):
    def settings():
        return torch.are_deterministic_algorithms_enabled(), torch.backends.cudnn.allow_tf32

    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    for deterministic in (True, False):
        with exact_gpu(deterministic):
            assert settings() == (deterministic, False)
        assert settings() == (False, True)
