from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import TINY, random_tokens, report, succeeds, train, untrained
from torch import nn
from torch.nn import functional as F

import signal_task
from signal_task import patch
from signal_task.analysis.interpret.ablation import ablate
from signal_task.analysis.interpret.explain import explain
from signal_task.analysis.interpret.focus import decoder_focus
from signal_task.analysis.interpret.mechanism import find_mechanism
from signal_task.analysis.interpret.patching import Patching, patch_by_position, residual_sites
from signal_task.analysis.interpret.probes import probe
from signal_task.nn.taps import Tap, record
from signal_task.views import explanation_charts
from signal_task.views.charts.base import render
from signal_task.views.explanation import mechanism_sentence, sentences, verdict


class HandWritten(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function, self.residual = function, Tap()

    def forward(self, x, *_):
        return self.residual(self.function(x))


def mark_matches(x):
    """Each later step notes whether it equals the signal, and forgets its letter."""
    out = torch.zeros_like(x)
    out[:, 1:, 0] = (x[:, 1:] == x[:, :1]).all(-1)
    return out


def gather_at_step_3(x):
    out = torch.zeros_like(x)
    out[:, 3] = F.one_hot(x[:, :, 0].sum(1).long(), x.size(-1))
    return out


def test_patching_and_probes_find_a_mechanism_that_is_known_by_construction():
    model, task = untrained()
    model.encoder.layers = nn.ModuleList(map(HandWritten, [mark_matches, gather_at_step_3]))
    model.decoder = HandWritten(lambda x: x[:, 3:4, :11])
    clean = random_tokens(1000)
    counts = torch.from_numpy(task.label(clean.numpy()))[:, 0]
    changed = torch.cat([(clean[:, :1] + 1) % 3, clean[:, 1:]], 1)
    assert model.predict(clean)[:, 0].equal(counts)

    found = patch_by_position(model, clean, changed, signals=1)
    assert found.by_step[0] == [1] + [0] * 10
    assert (found.signal, found.other_steps) == ([1, 0, 0], [0, 1, 1])
    assert max(found.by_step[1]) < 0.3
    assert found.by_step[2] == [0, 0, 0, 1] + [0] * 7

    values = record(model, clean, residual_sites(model))[1]
    count, letter = (probe(values, y, y.roll(1)) for y in (counts, clean[:, 0]))
    assert np.argwhere(np.array(count.by_step) > 0.5).tolist() == [[2, 3]]
    assert np.argwhere(np.array(letter.by_step) > 0.5).tolist() == [[0, 0]]
    assert np.max(count.control) < 0.35


def test_a_probe_cannot_score_by_memorising():
    noise = torch.randn(200, 1, 128, generator=torch.Generator().manual_seed(0))
    labels = torch.arange(200) % 2
    assert probe({"noise": noise}, labels, labels).by_step[0][0] < 0.65


@torch.no_grad()
def test_ablation_tells_a_working_head_from_one_wired_to_nothing():
    model, tokens = untrained(pos_enc=True, heads=2)[0], random_tokens(500)
    model.encoder.layers[0].attention.final_fc_layer.weight[:, :8] *= 30
    model.encoder.layers[0].attention.final_fc_layer.weight[:, 8:] = 0
    model.encoder.scheme.table[1:] = 0
    model.decoder.classify.bias -= model(tokens).mean((0, 1))  # so that its answers vary
    left = ablate(model, tokens, model.predict(tokens))
    assert left["layer 0 head 1"] == left["positions of the rest"] == 1
    assert max(left["layer 0 head 0"], left["position of step 0"], left["layer 0 whole"]) < 0.9


def test_attention_shares_of_a_decoder_that_looks_only_at_matches():
    model, tokens = untrained()[0], torch.tensor([[0, 0, 0, 1, 2], [1, 1, 0, 0, 0]])
    weights = torch.tensor([[0.2, 0.4, 0.4, 0, 0], [0, 1, 0, 0, 0]])
    with patch(model, {"decoder.attention.weights": weights[:, None, None]}):
        focus = decoder_focus(model, tokens, 1)
    assert focus.share == pytest.approx({"signal": 0.1, "matching": 0.9, "others": 0})
    assert focus.uniform == pytest.approx({"signal": 0.2, "matching": 0.3, "others": 0.5})
    assert focus.favours_matching == 1


@pytest.mark.parametrize(
    ("pairs", "signal", "others", "expected"),
    [
        (99, 0.9, 0, "gathered"),
        (99, 0.1, 1, "spread"),
        (99, 0.6, 0, "mixed"),
        (99, 1, 1, "mixed"),
        (3, 1, 0, "mixed"),
    ],
)
def test_verdicts_need_clear_evidence(pairs, signal, others, expected):
    assert verdict(Patching(pairs, [], [], [signal], [others])) == expected


def test_it_says_when_nothing_was_learned_or_an_analysis_does_not_apply(blind_run, tmp_path):
    assert "has not learned" in succeeds("explain", "--ckpt", blind_run, "--samples", 500)
    counting = train(tmp_path, *TINY, "--task", "difference", "--num_enc_layers", 0)
    out = succeeds("explain", "--ckpt", counting, "--plot", tmp_path / "plots")
    assert "No patching: the difference task has no signal" in out


@pytest.mark.parametrize("accuracy", [0.5, 1.0])
def test_it_says_when_the_ablations_are_scored_on_the_working(tiny_run, accuracy):
    found = replace(signal_task.open_run(tiny_run).explain(100), accuracy=accuracy)
    note = "Its working is right on 25.0%, and the ablations are scored on that."
    assert note in sentences(replace(found, accuracy_with_working=0.25))
    assert "working" not in " ".join(sentences(replace(found, accuracy_with_working=accuracy)))


def test_a_solved_model_is_explained_and_drawn(solved_run, tmp_path):
    found = report("explain", solved_run, "--plot", tmp_path)
    assert found["inputs"] > 3000 and found["ablation"]["position of step 0"] < 0.6
    assert f"{found['patching']['signal'][-1]:.0%}" in found["summary"][1]
    figures = explanation_charts.figures(signal_task.open_run(solved_run).explain())
    assert {path.stem for path in tmp_path.glob("*.png")} == figures.keys()
    assert (tmp_path / "patching.png").read_bytes() == render(figures["patching"])
    for name, table in [("patching", found["patching"]), ("probe_count", found["probes"]["count"])]:
        assert figures[name].axes[0].images[0].get_array()[:, :-1].tolist() == table["by_step"]
    bars = [bar.get_width() for bar in figures["ablation"].axes[0].patches]
    assert bars == [found["accuracy"], *found["ablation"].values()]
    rungs = [[rung["count"], rung["mean"]] for rung in found["mechanism"]["ladder"]]
    assert figures["mechanism"].axes[0].collections[1].get_offsets().tolist() == rungs


@pytest.mark.parametrize(("settings", "matching"), [
    ({"num_signals": 3, "pos_enc": "rotary"}, 10 / 3 / 13),
    ({"readout": "sum", "max_len": 40}, 40 / 3 / 41),
])  # fmt: skip
def test_other_models_whose_decoder_attends_evenly(settings, matching):
    model, task = untrained(**settings, query_std=0)
    focus = explain(model, task, 600).attention
    expected = {"signal": 1 / task.steps, "matching": matching}
    assert {k: focus.share[k] for k in expected} == pytest.approx(expected, rel=0.06)
    assert focus.favours_matching == 0


def test_the_mechanism_of_a_solved_model_is_a_ladder_that_the_answer_follows(solved):
    found, tokens = find_mechanism(solved.model, solved.task, 1000), random_tokens(200)
    looks = record(solved.model, tokens)[1]["encoder.layers.0.attention.weights"][:, 0, 0, 1:]
    matches = tokens[:, 1:] == tokens[:, :1]
    for count, share in zip(matches.sum(1), (looks * matches).sum(1), strict=True):
        assert share == pytest.approx(found.ladder[count].mean, abs=0.06)
    means = [rung.mean for rung in found.ladder]
    assert means == sorted(means) and found.followed > 0.5 and found.variance > 0.8
    assert mechanism_sentence(found).startswith("This model counts")


def test_a_model_that_counts_another_way_is_said_to(solved):
    """It has the same ladder, and reads its answer off the letters."""
    seen = []
    solved.model.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].numpy()))
    solved.model.decoder = HandWritten(
        lambda _: F.one_hot(torch.tensor(solved.task.label(seen[-1])), 11).float()
    )
    found = find_mechanism(solved.model, solved.task, 1000)
    assert found.ladder[8].mean > found.ladder[1].mean + 0.3 and found.followed == 0
    assert "does not count by" in mechanism_sentence(found)
