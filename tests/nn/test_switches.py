"""The layer's switches, and the options that a task or a scheme declares."""

import csv
import math

import nbformat
import pytest
import torch
from helpers import TINY, flat, random_tokens, refused, stop_at, succeeds, tiny, train, untrained
from nbclient import NotebookClient
from torch import nn
from torch.testing import assert_close

import signal_task
from signal_task import Config, Positions, Task, causal_mask, record, tap_names
from signal_task.registry import SCHEMES, TASKS


@pytest.fixture(autouse=True)
def own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    class Nth(Task):
        name, options = "nth", {"place": 0, "loud": False}

        def label(self, tokens):
            return tokens[:, self.options["place"]]

    class Wide(Positions):
        name, options = "wide", {"rows": 2}

        def __init__(self, *sizes):
            super().__init__(*sizes)
            self.table = nn.Parameter(torch.zeros(self.options["rows"]))

        def vectors(self, x):
            return self.table.sum().expand(x.shape[1:])

    yield
    del TASKS["nth"], SCHEMES["wide"]


@pytest.mark.parametrize("activation", ["relu", "gelu"])
@pytest.mark.parametrize("norm", ["post", "pre"])
def test_the_layer_equals_torchs(norm, activation):
    model = untrained(heads=4, norm=norm, activation=activation, mlp_ratio=3, dropout=0.5)[0]
    (ours,), pre = model.encoder.layers, norm == "pre"
    for weight in ours.parameters():
        nn.init.normal_(weight, std=0.3, generator=torch.Generator().manual_seed(weight.numel()))
    twin = nn.TransformerEncoderLayer(16, 4, 48, 0.5, activation, batch_first=True, norm_first=pre)
    attention = ours.attention
    twin.self_attn.in_proj_weight.data = torch.cat(
        [x.weight for x in (attention.query, attention.key, attention.value)]
    )
    for theirs, part in [
        (twin.self_attn.out_proj, attention.final_fc_layer), (twin.linear1, ours.widen),
        (twin.linear2, ours.narrow),
        (twin.norm1, ours.before_attention if pre else ours.attention_norm),
        (twin.norm2, ours.before_feed_forward if pre else ours.feed_forward_norm),
    ]:  # fmt: skip
        theirs.load_state_dict(part.state_dict())
    x, mask = torch.randn(2, 5, 16, generator=torch.Generator().manual_seed(0)), causal_mask(5)
    assert_close(ours(x, mask, None), twin.eval()(x, ~mask))
    assert not torch.allclose(ours.train()(x, mask, None), twin(x, ~mask), atol=0.1)


def test_attention_only_with_no_norms():
    model, tokens = untrained(norm="none", mlp_ratio=0)[0], random_tokens()
    x = model.encoder.embed(tokens)
    assert_close(model.encoder(tokens), x + signal_task.attend(x, x, x)[0])
    assert not [name for name in tap_names(model) if "feed_forward" in name]


def test_the_scale_and_the_base():
    model = untrained(pos_enc="sinusoidal", position_scale=2, position_base=50)[0]
    vectors = record(model, random_tokens())[1]["encoder.positions"]
    assert vectors[3, 4].item() == pytest.approx(2 * math.sin(3 / 50 ** (4 / 16)))
    turned = untrained(pos_enc="rotary", position_base=1)[0].encoder.scheme.rotate(torch.ones(2, 4))
    assert_close(
        turned[1], torch.tensor([math.cos(1) - math.sin(1), math.cos(1) + math.sin(1)] * 2)
    )
    assert "does not apply" in refused("train", "--pos_enc", "rotary", "--position_scale", 1)


def test_a_resume_with_dropout_is_exact():
    config = tiny(dropout=0.3, norm="pre")
    with pytest.raises(KeyboardInterrupt):
        signal_task.train(config, callbacks=[stop_at(13)])
    resumed = flat(signal_task.train(resume="lightning_logs/version_0").model)
    assert resumed.equal(flat(signal_task.train(config).model))
    assert not resumed.equal(flat(signal_task.train(config, dropout=0).model))


def test_options_by_flag_file_and_keyword_are_checked_and_stored(tmp_path):
    (tmp_path / "c.yaml").write_text("task: nth\npos_enc: wide\nrows: 5\noptions: {loud: yes}")
    by_flag = train(tmp_path, *TINY, "--config", "c.yaml", "--option", "place=2")
    by_keyword = signal_task.train(
        tiny(), task="nth", pos_enc="wide", place=2, options={"rows": 5}, loud=True
    )
    for run in (signal_task.open_run(by_flag), by_keyword):
        assert run.config.options == {"loud": True, "place": 2, "rows": 5}
        assert run.example("ABCA").truth == [2] and len(run.model.encoder.scheme.table) == 5
    assert signal_task.load_config(by_flag / "config.yaml").options == by_keyword.config.options
    assert Config(task="nth").options == {"loud": False, "place": 0} == TASKS["nth"].options
    assert "is finished" in succeeds("train", "--resume", by_flag, "--option", "place=2")
    assert "conflicts" in refused("train", "--resume", by_flag, "--option", "place=1")
    for option, cause in [
        ("place=1.5", "whole number"),
        ("plaec=1", "did you mean place"),
        ("rows=3", "unknown"),
    ]:
        assert cause in refused("train", "--task", "nth", "--option", option)


def test_a_sweep_from_python_over_an_option(tmp_path):
    plan = {"base": tiny(task="nth", heads=None), "grid": {"place": range(2)}, "lengths": [3]}
    result = signal_task.sweep(plan, out="out", charts="svg")
    assert [(row["place"], row["status"]) for row in result.rows] == [(0, "done"), (1, "done")]
    assert {type(x) for row in result.rows for x in row.values()} <= {
        int,
        float,
        str,
        bool,
        type(None),
    }
    assert [run.evaluate().accuracy for run in result.runs] == [
        row["accuracy"] for row in result.rows
    ]
    with (tmp_path / "out/curves.csv").open() as file:
        last = list(csv.DictReader(file))[-1]
    assert (last["place"], last["step"], last["metric"]) == ("1", "30", "accuracy")
    assert result.lengths[0]["value"] == result.rows[0]["accuracy_at_3"]
    assert (tmp_path / "out/lengths.csv").exists() and "<svg" in (
        tmp_path / "out/charts/lengths.svg"
    ).read_text()


@pytest.mark.slow
def test_a_sweep_with_workers_in_a_notebook(tmp_path):
    plan = {"base": {"task": "copy", "steps": 3, "hidden": 8, "max_len": 3}, "seeds": 2}
    code = (
        f"import signal_task\nprint([x['status'] for x in signal_task.sweep({plan}, jobs=1).rows])"
    )
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    NotebookClient(notebook, resources={"metadata": {"path": str(tmp_path)}}).execute()
    assert "['done', 'done']" in "".join(x.get("text", "") for x in notebook.cells[0].outputs)
