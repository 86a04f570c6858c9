import itertools
import json

import numpy as np
import pytest
import torch
from helpers import TINY, cli, python, refused, report, succeeds, train, untrained
from PIL import Image

import signal_task
from signal_task.analysis.evaluate import Evaluation
from signal_task.analysis.example import run_example
from signal_task.config.settings import ENCODINGS
from signal_task.views.charts import heatmap_images as heatmaps
from signal_task.views.charts.scores import confusion_matrix
from signal_task.views.scores import percent


def test_scores_equal_a_plain_pass_over_every_input(tiny_run):
    tokens = torch.tensor(list(itertools.product(range(3), repeat=5)))
    truth = (tokens[:, 1:] == tokens[:, :1]).sum(1)
    logits = signal_task.load(tiny_run)(tokens)[:, 0]
    wrong = logits.argmax(-1) != truth
    result = report("test", tiny_run)
    assert (result["inputs"], result["exhaustive"], result["errors"]) == (243, True, wrong.sum())
    assert result["loss"] == pytest.approx(torch.nn.functional.cross_entropy(logits, truth).item())
    assert [row["errors"] for row in result["per_count"]] == [
        wrong[truth == n].sum() for n in range(5)
    ]
    assert result["failures"]
    for failure in result["failures"]:
        text = failure["input"]
        assert failure["prediction"] != failure["truth"] == [text[1:].count(text[0])]


def test_the_example_can_be_chosen(solved_run, tiny_run):
    example = report("test", solved_run, "--input", "babbcaacbba")["example"]
    assert (example["input"], example["prediction"], example["truth"]) == ("BABBCAACBBA", [4], [4])
    assert sum(example["attention"][0]) == pytest.approx(1)
    table = signal_task.load(solved_run).encoder.scheme.table
    assert example["position_norms"] == pytest.approx(table.norm(dim=1).tolist())
    assert [report("test", tiny_run, "--signal", s)["example"]["input"][0] for s in "abc"] == list(
        "ABC"
    )


@pytest.mark.parametrize(("flags", "cause"), [
    (("--input", "ABCABC"), "only 5 rows"),
    (("--input", "A"), "trained on 5"),
    (("--input", "ABCDA"), "'D'"),
    (("--signal", "AB"), "takes 1"),
    (("--signal", "A", "--input", "AAAAA"), "either"),
    (("--num_enc_layers", 6), "checkpoint's 1"),
    (("--pos_enc=False",), "checkpoint's learned"),
    (("--lengths", "10,x"), "'x'"),
    (("--lengths", "2000000"), "100,000"),
    (("--plot", __file__), "it is a file"),
])  # fmt: skip
def test_bad_requests(tiny_run, flags, cause):
    assert cause in refused("test", "--ckpt", tiny_run, *flags)


def test_retyped_flags_are_accepted_and_a_short_input_is_named(tiny_run):
    out = succeeds("test", "--ckpt", tiny_run, "--pos_enc", "--num_enc_layers=1", "--input", "ABC")
    assert "has 3 letters, and the model was trained on 5" in out


def test_too_many_inputs_are_sampled(tmp_path):
    run = train(tmp_path, *TINY, "--max_len", 40)
    result = report("test", run, "--samples", 300)
    assert (result["inputs"], result["exhaustive"]) == (300, False)
    assert result["interval"][0] < result["accuracy"] < result["interval"][1]
    assert "confidence interval" in succeeds("test", "--ckpt", run, "--samples", 300)


def test_wilson_intervals_and_rounding():
    # Newcombe (1998) works through 81 of 263.
    assert Evaluation(263, False, 182, 0, 0, {}, []).interval == pytest.approx(
        (0.2553, 0.3662), abs=1e-4
    )
    for inputs in range(1, 2000):
        assert Evaluation(inputs, False, 0, 0, 0, {}, []).interval[1] == 1
        assert Evaluation(inputs, False, inputs, 0, 0, {}, []).interval[0] == 0
    assert (percent(1 - 1 / 177_147), percent(1)) == ("99.99%", "100.00%")


def test_lengths_that_a_model_cannot_serve_are_explained(tiny_run, tmp_path):
    short, long = report("test", tiny_run, "--lengths", "20,3")["lengths"]
    assert short["uniform"]["inputs"] == 81 and short["note"] is None
    assert long["uniform"] is None and "position table" in long["note"]
    marker = train(tmp_path, *TINY, "--pos_enc", "marker")
    result = report("test", marker, "--lengths", 20, "--input", "A" * 9)
    (row,) = result["lengths"]
    assert row["balanced"]["errors"] >= row["balanced"]["beyond_classes"] > 300
    assert "highest class, 4" in row["note"] and "highest class, 4" in result["example"]["notes"][1]


@pytest.mark.slow
@pytest.mark.parametrize("flags", [
    *(("--pos_enc", name, "--heads", 2, "--causal", name == "cope") for name in ENCODINGS),
    ("--num_signals", 3, "--pos_enc", "marker", "--causal"),
    ("--task", "counting", "--num_enc_layers", 0),
    ("--task", "difference", "--readout", "sum", "--min_len", 1),
])  # fmt: skip
def test_every_variant_trains_tests_and_plots(tmp_path, flags):
    run = train(tmp_path, *TINY, *flags)
    found, opened = report("test", run, "--plot", tmp_path), signal_task.open_run(run)
    tokens = torch.from_numpy(opened.task.parse(found["example"]["input"]))[None]
    weights = signal_task.record(opened.model, tokens)[1]["decoder.attention.weights"]
    weights = weights.flatten(0, 2).numpy()  # a row of the picture for each head and output
    shades = cell_shades(tmp_path / "decoder_attention.png", weights.shape, zoom=2)
    top = 1 if opened.config.readout == "sum" else min(1, max(weights.max(), 3 / tokens.size(1)))
    assert shades == pytest.approx(weights / top * (heatmaps.SHADES - 1), abs=0.51)

    evaluation = opened.evaluate()
    (image,) = confusion_matrix(evaluation, opened.task).axes[0].images
    shares, lowest = image.get_array(), min(map(min, evaluation.confusion))
    for row in found["per_count"]:
        place = row["count"] - lowest
        assert np.ma.filled(shares, 0)[place, place] == pytest.approx(row["accuracy"])


def cell_shades(file, shape, zoom):
    """The palette index at the middle of each cell of a heatmap."""
    pixels = np.asarray(Image.open(file))[::zoom, ::zoom]
    middle = pixels[heatmaps.TOP + heatmaps.CELL // 2 :: heatmaps.CELL][: shape[0]]
    left = np.flatnonzero(middle[0] < heatmaps.SHADES)[0]
    return middle[:, left + 3 :: heatmaps.CELL][:, : shape[1]]


@pytest.mark.parametrize(("form", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
@pytest.mark.parametrize("command", ["test", "explain"])
def test_other_picture_formats(tiny_run, tmp_path, command, form, start):
    succeeds(command, "--ckpt", tiny_run, "--plot", tmp_path, "--format", form)
    files = list(tmp_path.iterdir())
    assert len(files) >= 4 and all(file.read_bytes().startswith(start) for file in files)
    assert {file.suffix for file in files} == {f".{form}"}


def test_nothing_is_said_that_is_not_so(solved_run):
    assert all(signal_task.open_run(solved_run).example(seed=s).truth[0] > 0 for s in range(40))
    model, task = untrained(pos_enc="marker", readout="sum")
    for tap, value in [("scores", -14.0), ("weights", 0.3)]:
        with signal_task.patch(model, {f"decoder.attention.{tap}": value + torch.arange(11) / 99}):
            example = run_example(model, task, task.parse("BABBCAACBBA"))
        assert example.main_steps == [[]]
        assert heatmaps.example_heatmaps(example)["decoder_attention"].top == 1
    assert "-0.0" not in succeeds("test", "--ckpt", solved_run)


@pytest.mark.parametrize("command", ["test", "explain"])
def test_long_work_shows_progress_outside_the_json(tiny_run, monkeypatch, command):
    monkeypatch.setattr("signal_task.views.terminal.LINE_SECONDS", 0)
    result = cli(command, "--ckpt", tiny_run, "--json")
    assert json.loads(result.out)["inputs"] and result.err.splitlines()[-1].endswith("%")


def test_a_heatmap_shades_the_right_cell_and_stays_small_for_long_inputs(tmp_path):
    values = np.zeros((1001, 1001))
    values[2, 5] = 1
    (tmp_path / "map.png").write_bytes(
        heatmaps.to_png(heatmaps.Heatmap("t", "c", values, "A" * 1001, 1))
    )
    pixels = np.asarray(Image.open(tmp_path / "map.png"))
    assert max(pixels.shape) < 1200
    left = np.flatnonzero(pixels[heatmaps.TOP + 5] == 0)[0]
    cells = pixels[heatmaps.TOP + 5 :: heatmaps.CELL, left :: heatmaps.CELL][:36, :36]
    assert np.argwhere(cells).tolist() == [[2, 5]]


def test_testing_imports_neither_lightning_nor_matplotlib(tiny_run):
    result = python("-X", "importtime", "test.py", "--ckpt", tiny_run)
    assert result.code == 0 and " torch.nn\n" in result.err
    assert "lightning" not in result.err and "matplotlib" not in result.err


def test_a_score_is_averaged_over_draws_of_random_positions():
    model, task = untrained(
        task="reverse", pos_enc=True, random_positions=12, max_len=2, vocab_size=30, pos_std=5
    )
    tokens = torch.tensor(task.source.numbered(np.arange(0, 900), task.max_len))
    losses = [
        torch.nn.functional.cross_entropy(
            model(tokens, torch.tensor(ids)).mT, tokens.flip(1)
        ).item()
        for ids in itertools.combinations(range(12), 2)
    ]
    score = signal_task.evaluate(model, task)
    assert score == signal_task.evaluate(model, task) and score.draws == 300
    assert score.loss == pytest.approx(np.mean(losses), abs=np.std(losses) / 1.5)
    seen = []
    model.encoder.positions.register_forward_hook(lambda *x: seen.append(x[2].sum().item()))
    signal_task.evaluate(model, task)
    assert len(set(seen)) > 55  # of the 66


def test_a_truncated_snapshot_is_left_out_of_an_export(tmp_path):
    run = train(tmp_path, *TINY, "--snapshots", 3)
    (run / "snapshots/step_000008.ckpt").write_bytes(b"PK\3\4")
    result = cli("explore", "--ckpt", run, "--out", tmp_path / "page.html")
    assert (result.code, result.err.count("step_000008.ckpt: truncated")) == (0, 1)
    assert '"steps":[0,30]' in (tmp_path / "page.html").read_text("utf-8")
