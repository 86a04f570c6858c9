"""Every setting has an owner, and the same wishes give the same config by every route."""

import ast
import graphlib
import typing
from dataclasses import replace

import numpy as np
import pytest
import pytorch_lightning as pl
import torch
import yaml
from helpers import ROOT, flat, python, refused, succeeds, train

import signal_task
from signal_task import Config, Model, Positions, SignalData, SignalModule, load_config, make_task
from signal_task.build import build_model
from signal_task.config.parts import load_built_in_parts
from signal_task.config.settings import OPTION, SETTINGS, group_of
from signal_task.errors import UserError
from signal_task.registry import MIXERS, MODELS, SCHEMES, TASKS
from signal_task.runs.config_files import write_config
from signal_task.sweeps.plan import read_sweep
from signal_task.training.aids import aids_at

load_built_in_parts()
FILES = {
    "machine": {"machine": ROOT / "examples/threes.yaml"},
    "data": {"data": ROOT / "tests/fixtures/runs_ba79dda/sums.txt"},
}
RUNS = [
    *(FILES.get(name, {"task": name}) for name in TASKS),
    {"regex": "ab*"},
    {"machine": "1RB1LB_1LA1RZ"},
    {"readout": "sum"},
    {"num_enc_layers": 0},
    {"mlp_ratio": 0},
    {"task": "sort", "num_enc_layers": 0},
    *({"pos_enc": name} for name in SCHEMES),
    *({"mixer": name, "task": "sort"} for name in MIXERS),
    *({"model": name, "task": task} for name in MODELS for task in ("signal", "addition")),
]
# A value that no recipe has, for each setting of a task or a model, and for each aid.
OTHER = {
    "max_len": 7, "min_len": 3, "vocab_size": 5, "num_signals": 2, "holdout": 0.3, "balanced": 0.75,
    "pos_enc": "sinusoidal", "position_base": 7, "position_scale": 3, "random_positions": 300,
    "causal": True, "num_enc_layers": 3, "hidden": 24, "heads": 8, "norm": "none", "mlp_ratio": 3,
    "activation": "gelu", "dropout": 0.5, "log_length": True, "readout": "sum", "round_gates": True,
    "embed_std": 0.7, "pos_std": 0.7, "query_std": 0.7, "score_noise": 7, "stagger": 0.11,
    "query_dropout": 0.4, "near_first": 0.7, "reach": 4, "coupled": False, "base": 3, "divisor": 3,
    "mixer": "sink", "conv": 2, "qk_norm": True, "tie_embeddings": True, "window": 2, "pairs": 1,
    "attend_current": True, "squash": True, "letters": 2, "alphabet": "z", "words": True,
    "filler": True, "hops": 3, "group": "S4", "householders": 3,
}  # fmt: skip


def test_every_setting_of_a_task_or_a_model_is_tried():
    own = {name for name in SETTINGS if group_of(name) in ("task", "model")}
    assert own - set(OTHER) == {"task", "model", "options", "data", "machine", "regex"}


@torch.no_grad()
def what_it_does(config):
    """A first batch, the model's logits in both modes, and the edits that training would make."""
    task = make_task(config)
    model, data = build_model(config, task), SignalData(config, task)
    tokens, labels = next(iter(data.train_dataloader()))
    seen = [tokens, labels, flat(model)]
    for weight in model.parameters():  # Some start at zero, which would hide what they do.
        weight += torch.linspace(-0.3, 0.3, weight.numel()).view_as(weight)
    for mode in (True, False):
        torch.manual_seed(0)
        seen.append(model.train(mode)(tokens[:2]))
    edits = repr([aids_at(config, task, done / 20, 4, None) for done in range(20)])
    return [np.asarray(x).tobytes() for x in seen], edits, list(task.lengths), task.source.holdout


@pytest.mark.slow
@pytest.mark.parametrize("run", RUNS, ids=lambda run: " ".join(map(str, run.values()))[-40:])
def test_a_setting_that_is_accepted_changes_the_run(run, monkeypatch):
    monkeypatch.setattr("signal_task.tasks.batches.CHUNK_TOKENS", 1)
    monkeypatch.setattr("signal_task.tasks.checks.TRIED_TOKENS", 1)
    monkeypatch.setattr("signal_task.tasks.checks.TRIED_LENGTHS", 1)
    base = Config(**run, batchsize=4)
    before, tried = what_it_does(base), 0
    for name, value in OTHER.items():
        try:
            config = Config(**run | {name: value, "batchsize": 4})
            after = config == base or what_it_does(config)
        except UserError:
            assert name != "hidden"
            continue
        assert name in config.origins or OPTION + name in config.origins
        assert after != before, name
        tried += 1
    assert tried > 3


@pytest.mark.slow
@pytest.mark.parametrize("run", RUNS, ids=lambda run: " ".join(map(str, run.values()))[-40:])
def test_the_same_wishes_give_the_same_config_by_every_route(run, tmp_path):
    run = {name: str(value) for name, value in run.items()} | {"threads": "1"}
    (file := tmp_path / "c.yaml").write_text(yaml.safe_dump(run))
    config = Config(**run)
    named = {name: run[name] for name in ("task", "model") if name in run}
    routes = [
        load_config(file),
        SignalModule(Config(), **run).config,
        SignalModule(Config(**named) if named else None, **run).config,
        read_sweep({"base": run}).points[0].config,
        read_sweep({"grid": run}).points[0].config,
        replace(config, seed=0),
    ]
    write_config(file, config)
    assert all(x == config and x.file == config.file for x in [*routes, load_config(file)])
    flags = [word for name, value in run.items() for word in (f"--{name}", value)]
    shown = succeeds("train", "--dry_run", *flags).splitlines()
    assert all(line.startswith(name) for name, line in zip(config.origins, shown, strict=False))


def test_an_aid_comes_with_its_scheme():
    aids = ("query_dropout", "score_noise")
    for task, scheme, values in [
        ("s5", "clipped", [0.9, 3]),
        ("s5", "rotary", [0, 0]),
        ("chomsky_reverse_string", "ends", [0.5, 1]),
        ("chomsky_reverse_string", "t5", [0, 0]),
        ("chomsky_reverse_string", "none", [0, 0]),
    ]:
        assert [getattr(Config(task=task, pos_enc=scheme), name) for name in aids] == values
    assert SignalModule(Config(task="addition"), pos_enc="rotary").config.stagger == 0
    assert Config(task="s5", pos_enc="rotary", score_noise=2).score_noise == 2


def test_a_dry_run_says_where_each_value_came_from_and_trains_nothing(tmp_path):
    flags = "--config", "three_signals", "--pos_enc", "rotary", "--savepath", tmp_path / "logs"
    *lines, last = succeeds("train", "--dry_run", *flags).splitlines()
    origins = {line.split()[0]: line.split(None, 2)[2] for line in lines}
    assert [origins[x] for x in ("pos_enc", "hidden", "seed")] == [
        "a flag", "three_signals.yaml", "default",
    ]  # fmt: skip
    assert "pos_std" not in origins and "pos_std of three_signals.yaml" in last
    assert not (tmp_path / "logs").exists()


@pytest.mark.parametrize("flags", [
    "--task s5 --vocab_size 3", "--task sort --num_signals 1", "--regex a --option dialect=jflap",
    "--machine 1RB1LB_1LA1RZ --option alphabet=2", "--model lstm --causal", "--keep_lines 3",
    "--pos_enc rotary --pos_std 1", "--task counting --pos_enc alibi", "--stagger 0.1",
])  # fmt: skip
def test_a_setting_that_nothing_reads_is_refused(flags):
    assert "does not apply" in refused("train", "--dry_run", *flags.split())


def test_a_sweep_shows_what_differs_and_refuses_what_no_row_reads(tmp_path):
    base = "base: {task: s5, steps: 1, hidden: 8, max_len: 3, heatmaps: 0, pos_std: 0.5}\n"
    (file := tmp_path / "s.yaml").write_text(base + "grid: {pos_enc: [clipped, rotary]}")
    assert "pos_std does not apply" in refused("sweep", file, "--dry_run")
    file.write_text(base + "grid: {pos_enc: [clipped, learned]}")
    shown = succeeds("sweep", file, "--out", tmp_path / "out", "--jobs", 1).partition(
        "also differ"
    )[2]
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert all(name in shown and name in page for name in ("query_dropout", "pos_std", "reach"))
    assert "num_signals" not in page and "vocab_size" not in page


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_config_that_a_longer_trainer_stores_gives_its_weights(tmp_path):
    config = Config(task="addition", steps=10, hidden=8, max_len=2, heatmaps=0)
    trainer = pl.Trainer(max_steps=30, default_root_dir=tmp_path, enable_progress_bar=False)
    trainer.fit(module := SignalModule(config), SignalData(config))
    stored = signal_task.open_run(trainer.log_dir).config
    assert flat(signal_task.train(stored, savepath=tmp_path).model).equal(flat(module))


def test_a_plugins_slips_are_named(registries, tmp_path):
    type("Idle", (Positions,), {"name": "idle", "vector": lambda self, x: x})
    assert "overrides no hook" in refused("train", "--pos_enc", "idle", "--savepath", tmp_path)
    type("Mine", (signal_task.Task,), {"name": "parity"})
    assert "parity is built in" in refused("train", "--task", "parity", "--savepath", tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_model_has_options_and_gets_the_tasks_ids(registries, tmp_path):
    class Table(Model):
        name, uses, options, defaults = "table", (), {"rows": 40}, {"lr": 0.5}

        def __init__(self, config, task):
            super().__init__(config, task)
            self.table = torch.nn.Embedding(self.options["rows"], task.classes)

        def forward(self, tokens, ids):
            self.seen = ids.tolist()
            return self.table(ids + 0 * tokens)

    flags = "--task", "addition", "--steps", 1
    run = signal_task.open_run(train(tmp_path, *flags, "--model", "table", "--option", "rows=30"))
    run.generate("1+1")
    assert run.model.seen == [2, 1, 0, 2, 1, 0, 1] and run.config.lr == 0.5
    assert repr(run).endswith("addition task, table model, coupled=True, rows=30; step 1 of 1")
    assert "takes none" in succeeds("train", "--dry_run", *flags, "--model", "lstm")


def test_config_has_no_circle_of_imports_and_the_package_no_metaclass():
    files = {path.stem: path.read_text("utf-8") for path in ROOT.glob("signal_task/config/*.py")}
    needs = {
        name: {
            node.module.removeprefix("signal_task.config").lstrip(".") or "__init__"
            for node in ast.walk(ast.parse(text))
            if isinstance(node, ast.ImportFrom) and node.module.startswith("signal_task.config")
        }
        for name, text in files.items()
    }
    assert set(graphlib.TopologicalSorter(needs).static_order()) == set(files)
    assert type(Config) is type(signal_task.Task) is type


def test_the_public_api_has_real_types():
    for function in (signal_task.Run.model.fget, signal_task.Run.evaluate, build_model):
        assert typing.get_type_hints(function)["return"] is not typing.Any


@pytest.mark.slow
def test_the_plain_loop_learns_without_lightning():
    result = python("-X", "importtime", "examples/plain_loop.py")
    assert "0 wrong of 177,147" in result.out and "pytorch_lightning" not in result.err
