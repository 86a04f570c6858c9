"""The logit lens and the circuits, against recorded activations."""

import pytest
import torch
from helpers import as_run, untrained
from torch.testing import assert_close

import signal_task


def test_text_goes_in_and_every_tap_comes_out(addition_run):
    run = signal_task.open_run(addition_run)
    ids, symbols = run.tokens("957+68")
    logits, values = run.record("957+68")
    assert "".join(symbols) == "0957+0068=520" and logits.equal(run.model(ids))
    assert list(values) == signal_task.tap_names(run.model)
    with pytest.raises(ValueError, match=r"run\.record"):
        signal_task.record(run.model, "957+68")


@pytest.mark.parametrize("settings", [{"task": "copy", "norm": "pre"}, {}, {"readout": "sum"}])
@torch.no_grad()
def test_the_lens_gives_the_logits_of_the_model_cut_after_each_layer(settings):
    run = as_run(*untrained(num_enc_layers=2, heads=2, pos_enc="learned", **settings))
    lens, ids = run.logit_lens("ABCA"), run.tokens("ABCA").ids
    assert lens.logits.shape == (3, len(lens.outputs), len(lens.classes))
    assert [x.get_text() for x in lens.plot().axes[0].get_xticklabels()] == lens.outputs
    for kept in (2, 1, 0):
        del run.model.encoder.layers[kept:]
        assert_close(lens.logits[kept], run.model(ids)[0])


@pytest.mark.parametrize("heads", [None, 4])
@torch.no_grad()
def test_without_norms_qk_and_ov_give_the_scores_and_the_logits(heads):
    run = as_run(*untrained(task="copy", norm="none", mlp_ratio=0, heads=heads))
    found, (row,), (logits, values) = run.circuits(), run.tokens("ABCA").ids, run.record("ABCA")
    assert found.notes == []
    scores, weights = (values[f"encoder.layers.0.attention.{x}"][0] for x in ("scores", "weights"))
    assert_close(found.qk[0][:, row][:, :, row], scores)
    with signal_task.patch(run.model, {"encoder.layers.0.attention.heads": torch.zeros_like}):
        without_heads = run.model(row[None])[0]
    assert_close(without_heads + (weights @ found.ov[0][:, row]).sum(0), logits[0])
    assert [x.get_text() for x in found.plot().axes[0].get_yticklabels()] == [*"ABC=."]


def test_with_a_norm_qk_is_exact_and_ov_says_that_it_is_not():
    run = as_run(*untrained(task="copy", norm="pre", heads=2))
    found, (row,) = run.circuits(), run.tokens("ABCA").ids
    scores = run.record("ABCA")[1]["encoder.layers.0.attention.scores"][0]
    assert_close(found.qk[0][:, row][:, :, row], scores)
    assert "layer norm" in found.notes[0]


@pytest.mark.parametrize(("settings", "cause"), [
    ({"norm": "post"}, "norm post"), ({"pos_enc": "alibi"}, "pos_enc alibi"),
    ({"task": "signal"}, "readout"), ({"task": "addition"}, "position ids"),
    ({"random_positions": 99}, "random_positions"),
])  # fmt: skip
def test_what_transformer_lens_cannot_express_is_named(settings, cause):
    run = as_run(*untrained(**{"task": "copy", "norm": "pre", "pos_enc": "rotary"} | settings))
    with pytest.raises(ValueError, match=cause):
        run.to_transformer_lens()


@pytest.mark.parametrize("settings", [
    {"pos_enc": "learned", "heads": 2, "activation": "gelu"},
    {"pos_enc": "rotary", "heads": 4, "position_base": 50, "mlp_ratio": 0},
    {"pos_enc": "sinusoidal", "norm": "none", "heads": 2},
    {"task": "reverse", "pos_enc": "rotary"},
    {"task": "addition", "pos_enc": "learned", "options": {"coupled": False}},
    {"pos_enc": "none"},
], ids=str)  # fmt: skip
@torch.no_grad()
def test_transformer_lens_gives_the_same_logits(settings):
    pytest.importorskip("transformer_lens", reason="`make test-lens` runs this")
    run = as_run(*untrained(**{"task": "copy", "norm": "pre", "num_enc_layers": 2} | settings))
    for weight in run.model.parameters():  # Norms and biases start at 1 and 0.
        weight += 0.05 * torch.randn(weight.shape, generator=torch.Generator().manual_seed(0))
    ids = run.tokens("957+68" if run.task.name == "addition" else "ABCABBA").ids
    assert_close(run.to_transformer_lens()(ids), run.model(ids), atol=1e-4, rtol=0)
