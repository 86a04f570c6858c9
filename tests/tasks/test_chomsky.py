"""The 15 tasks against Python's own arithmetic, the scheme `ends`, and models by name."""

import csv
import itertools
import math
import re

import numpy as np
import pytest
import pytorch_lightning as pl
import torch
from helpers import refused, report, stop_at, succeeds, train, typed, untrained, weights

import signal_task
from signal_task import Config, SignalData, SignalModule, make_task
from signal_task.config.settings import AIDS
from signal_task.registry import TASKS
from signal_task.runs.config_files import PRESETS
from signal_task.sweeps.plan import read_sweep


def stack(text):
    held = ""
    for x in text:
        held = held[1:] if x == "2" else {"3": "0", "4": "1"}.get(x, x) + held
    return held + "."


def binary(text):
    return f"{eval(re.sub('[01]+', lambda x: '0b' + x[0][::-1], text)):b}"[::-1] + "."


def solution(text):
    left, right = text.split("=")
    (found,) = (x for x in range(5) if eval(left, {"x": x}) % 5 == int(right))
    return found


ANSWERS = {
    "even_pairs": lambda x: sum(a != b for a, b in itertools.pairwise(x)) % 2,
    "parity_check": lambda x: x.count("1") % 2,
    "cycle_navigation": lambda x: (x.count("2") - x.count("0")) % 5,
    "modular_arithmetic": lambda x: eval(x) % 5,
    "reverse_string": lambda x: x[::-1],
    "stack_manipulation": stack,
    "modular_arithmetic_brackets": lambda x: eval(x) % 5,
    "solve_equation": solution,
    "duplicate_string": lambda x: x + x,
    "missing_duplicate_string": lambda x: next(
        bit for bit in "01" if re.fullmatch(r"(.*)\1_?", x.replace("?", bit))
    ),
    "odds_first": lambda x: "".join(x[i] for i in sorted(range(len(x)), key=lambda i: 1 - i % 2)),
    "binary_addition": binary,
    "binary_multiplication": binary,
    "compute_sqrt": lambda x: f"{math.isqrt(int(x, 2)):b}".zfill(math.ceil(len(x) / 2)),
    "bucket_sort": lambda x: "".join(sorted(x)),
}
SMALL = "--steps", 20, "--max_len", 5, "--hidden", 8, "--heatmaps", 1


@pytest.mark.parametrize("name", ANSWERS)
def test_a_task_answers_as_python_does_and_reads_what_it_prints(name):
    task, rng = make_task(Config(task=f"chomsky_{name}")), np.random.default_rng(0)
    for length in (1, 2, 3, 4, 5, 8, 13, 40, 201):
        rows = task.source.draw(rng, 20, length)
        for row, labels in zip(rows, task.answer_kind.labels(rows), strict=True):
            text, said = (
                typed(task, row),
                (task.class_names[x] for x in labels if x >= 0),
            )
            assert task.parse(text).tolist() == task.answer_kind.inputs(row).tolist()
            assert length < 3 or "".join(said) == str(ANSWERS[name](text))


def settings_of(points, but):
    return {frozenset((x.config.flat() | dict.fromkeys(but)).items()) for x in points}


def test_the_sweep_crosses_all_the_tasks_with_six_models_and_gives_no_baseline_an_aid(monkeypatch):
    monkeypatch.setattr("signal_task.sweeps.plan.check_task", lambda *_: None)
    plan = read_sweep(PRESETS / "sweeps/chomsky.yaml")
    assert {x.config.task for x in plan.points} == {x for x in TASKS if x.startswith("chomsky_")}
    assert len(plan.points) == len(ANSWERS) * 6 and plan.seeds == [0, 1, 2]
    assert (min(plan.lengths), max(plan.lengths)) == (41, 500)
    assert not any(getattr(x.config, aid) for x in plan.points if not x.name for aid in AIDS)
    assert len(settings_of(plan.points, but=["task"])) == 6  # No task brings a setting of its own.
    assert sum(x.name == "hybrid" for x in plan.points) == len(ANSWERS)


def test_each_baseline_is_tuned_as_it_is_scored_and_has_a_rate_between_those_tried(monkeypatch):
    monkeypatch.setattr("signal_task.sweeps.plan.check_task", lambda *_: None)
    plan, tuning = (read_sweep(PRESETS / f"sweeps/chomsky{x}.yaml") for x in ("", "_rates"))
    baselines, free = [x for x in plan.points if not x.name], ["task", "steps", "lr"]
    assert settings_of(baselines, but=free) == settings_of(tuning.points, but=free)
    assert not {*plan.seeds} & {*tuning.seeds}
    for point in baselines[:: len(ANSWERS)]:
        own = settings_of([point], but=free)
        tried = [x.config.lr for x in tuning.points if settings_of([x], but=free) == own]
        assert point.config.lr in tried and min(tried) < point.config.lr < max(tried)


def test_ends_adds_four_exponents_for_each_key():
    model, task = untrained(task="chomsky_duplicate_string", pos_enc="ends", heads=2, max_len=4)
    table, rows = 16 * model.encoder.scheme.table, torch.tensor(task.source.some_rows())
    tap = "encoder.layers.0.attention"
    with signal_task.patch(model, {f"{tap}.queries": torch.zeros_like}):
        scores = signal_task.record(model, rows, f"{tap}.scores")[1][f"{tap}.scores"][0]
    places = [(part, i, n - 1 - i) for part, n in enumerate([4, 8]) for i in range(n)]
    for (i, (own, *queries)), (j, (other, *keys)) in itertools.product(enumerate(places), repeat=2):
        offsets = [np.clip(k - q, -2, 2) + 2 for q in queries for k in keys]
        expected = table[:, 2 * own + other, range(4), offsets].sum(1) * math.log(12)
        torch.testing.assert_close(scores[:, i, j], expected, atol=1e-4, rtol=0)
    assert "both ends" in refused("train", "--task", "copy", "--pos_enc", "ends")


def test_ends_reverses_strings_far_beyond_training(tmp_path):
    flags = "--task", "chomsky_reverse_string", "--pos_enc", "ends", "--max_len", 12, "--steps", 400
    run = signal_task.open_run(train(tmp_path, *flags, "--heatmaps", 0))
    assert run.evaluate_lengths([300], samples=4)[0].scores["uniform"].token_accuracy > 0.99


def test_a_recurrent_model_gets_its_own_recipe_unless_told_otherwise():
    configs = [Config(task=name, model="lstm") for name in TASKS if name.startswith("chomsky_")]
    assert {(x.steps, x.lr, x.hidden, x.batchsize) for x in configs} == {(3000, 0.02, 64, 32)}
    given = Config(task="chomsky_parity_check", model="lstm", steps=7)
    assert (given.steps, given.lr) == (7, 0.02)
    assert Config(task="chomsky_parity_check").lr == 0.004


def test_an_lstm_resumes_reopens_and_is_scored(tmp_path):
    settings = {"task": "chomsky_modular_arithmetic", "model": "lstm", "steps": 20, "max_len": 6}
    whole = signal_task.train(folder=tmp_path / "whole", verbose=False, **settings)
    assert type(whole.model.recurrent) is torch.nn.LSTM and not whole.checkpoint.own_model
    with pytest.raises(KeyboardInterrupt):
        signal_task.train(folder=tmp_path / "part", callbacks=[stop_at(7)], **settings)
    succeeds("train", "--resume", tmp_path / "part")
    assert torch.equal(weights(tmp_path / "part"), weights(whole.path))
    flags = "--ckpt", whole.path
    assert "lstm model" in succeeds("test", *flags, "--input", "1+2*3", "--lengths", "7-10")
    assert "such as" in refused("test", *flags, "--input", "1++2")
    for more in (
        ["explain"],
        ["explore", "--out", tmp_path / "a.html"],
        ["test", "--plot", tmp_path],
    ):
        assert "attention" in refused(*more, *flags)
    assert whole.prove().verdict == "unsupported"
    assert "pos_enc does not apply" in refused("train", "--model", "rnn", "--pos_enc")
    assert SignalModule.load_from_checkpoint(whole.path).config.model == "lstm"


@pytest.mark.parametrize("task", ["signal", "subtraction"])
def test_an_rnn_serves_the_other_kinds_of_answer(tmp_path, task):
    run = train(tmp_path, *SMALL, "--model", "rnn", "--task", task)
    assert "rnn model" in succeeds("test", "--ckpt", run, "--samples", 20)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_subclass_that_passes_its_own_model_still_loads(tmp_path):
    class Mine(SignalModule):
        def __init__(self, **settings):
            super().__init__(model=untrained(max_len=3)[0], **settings)

    module, trainer = (
        Mine(max_len=3, steps=1),
        pl.Trainer(default_root_dir=tmp_path, accelerator="cpu"),
    )
    trainer.fit(module, SignalData(module.config))
    assert Mine.load_from_checkpoint(trainer.checkpoint_callback.best_model_path).step == 1


PLUGIN = """
import signal_task, torch

class Lookup(signal_task.Model):
    name = "look_up"

    def __init__(self, config, task):
        super().__init__(config, task)
        self.table = torch.nn.Embedding(len(task.answer_kind.vocabulary), task.classes)

    def forward(self, tokens):
        return self.table(tokens)
"""


@pytest.mark.slow
def test_a_sweep_with_a_plugins_model_ends_in_the_table(tmp_path, registries, monkeypatch):
    monkeypatch.setattr("signal_task.plugins.LOADED", {})
    (tmp_path / "mine.py").write_text(PLUGIN)
    (tmp_path / "plan.yaml").write_text(
        "base: {steps: 5, max_len: 4, heatmaps: 0}\nseeds: 2\nlengths: [4, 7, 8]\n"
        "grid: {task: [chomsky_bucket_sort, chomsky_modular_arithmetic], model: [lstm, look_up]}"
    )
    plugin, out = ("--plugin", tmp_path / "mine.py"), tmp_path / "out"
    succeeds("sweep", tmp_path / "plan.yaml", "--out", out, "--jobs", 1, *plugin)
    with (out / "results.csv").open() as file:
        rows = [x for x in csv.DictReader(file) if x["model"] == "look_up" and "mod" in x["task"]]
    seeds = [50 * sum(float(x[f"token_accuracy_at_{n}"]) for n in (7, 8)) for x in rows]
    header, _, first, second = (out / "table.md").read_text("utf-8").splitlines()[:4]
    assert header == "| level | task | lstm | look_up | guessing |" and "bucket sort" in second
    assert f"| {max(seeds):.1f}† ({np.mean(seeds):.1f} ± {np.std(seeds, ddof=1):.1f}) |" in first
    assert "pos_enc=" not in (out / "report.html").read_text("utf-8")  # Neither model reads it.
    assert r"look\_up" in (out / "table.tex").read_text() and (out / "lengths.png").exists()
    assert report("test", out / rows[0]["run"], *plugin)["config"]["model"] == "look_up"
