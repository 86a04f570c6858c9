"""A mixer in a whole model: with each scheme, under each tool, and from a plugin."""

import copy
import io

import numpy as np
import pytest
import torch
from helpers import (
    ROOT,
    as_run,
    cli,
    flat,
    greedy,
    python,
    random_tokens,
    refused,
    stop_at,
    succeeds,
    tiny,
    untrained,
)
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import signal_task
from signal_task import Config, Mixer
from signal_task.config.parts import load_built_in_parts
from signal_task.nn.wrappers import state_size
from signal_task.registry import MIXERS
from signal_task.views.charts.heatmap_images import binned, example_heatmaps, to_png

load_built_in_parts()
NAMES = list(MIXERS)
SIGMOID = """
from signal_task import Mixer

class Sigmoid(Mixer):
    name = "my_sigmoid"

    def weights(self, q, k, x, mask):
        return (q @ q.mT / q.size(-1) ** 0.5).sigmoid() * mask
"""


@pytest.mark.parametrize("extra", [*({"mixer": x} for x in NAMES), {"conv": 3}, {"qk_norm": True}])
def test_the_limit_binds_exactly_the_models_that_cannot_see_order(extra):
    model, task = untrained(**extra)
    tokens = random_tokens()
    shuffled = tokens[:, [3, 9, 0, 5, 1, 10, 2, 8, 4, 7, 6]]
    blind = torch.allclose(model.double()(tokens), model(shuffled), atol=1e-9)
    assert blind == task.config.order_blind


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_it_stays_finite_at_2048_positions_and_in_bfloat16(name):
    model, _ = untrained(
        mixer=name, task="cups", pos_enc="none", num_enc_layers=1, hidden=4, heads=1
    )
    with torch.autocast("cpu", torch.bfloat16):
        logits = model.train()(random_tokens(1, 2048))
    logits.float().square().mean().backward()
    assert logits.isfinite().all() and all(x.grad.isfinite().all() for x in model.parameters())
    assert model.bfloat16()(random_tokens(1, 9)).isfinite().all()


@pytest.mark.parametrize("name", NAMES)
def test_it_generates_is_explained_and_is_never_taken_for_softmax(name, tmp_path):
    model, task = untrained(
        task="copy", max_len=4, mixer=f"{name},softmax", conv=2, num_enc_layers=2
    )
    run, prompt = as_run(model, task), task.parse("ABCA")
    assert run.predict("ABCA") == greedy(model, task, prompt)
    found = run.explain(100, clean="ABCA", corrupted="BBCA")
    assert {head.layer for head in found.heads} == ({0, 1} if MIXERS[name].gives_shares else {1})
    assert ("layer 0 head 0" in found.ablation) != MIXERS[name].owns_layer
    assert "layer 1" in str(found)
    assert run.logit_lens("ABCA").logits[-1].allclose(run.record("ABCA")[0][0], atol=1e-5)
    for refusing in (run.to_transformer_lens, run.circuits):
        with pytest.raises(ValueError, match="conv 2"):
            refusing()


@pytest.mark.parametrize("extra", [{"mixer": "window"}, {"conv": 2}, {"qk_norm": True}])
def test_a_proof_and_a_certificate_say_what_they_do_not_cover(extra, tmp_path):
    for settings in ({"task": "running_parity"}, {"pos_enc": "marker", "readout": "sum"}):
        run = as_run(*untrained(**settings, **extra))
        assert run.prove().verdict == "unsupported" and next(iter(extra)) in run.prove().reason
    with pytest.raises(ValueError, match="plain softmax"):
        as_run(*untrained(task="running_parity", **extra)).write_certificate(tmp_path / "a.npz")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("pos_enc", ["learned", "rotary", "alibi"])
def test_a_scheme_changes_the_model_or_is_refused(name, pos_enc):
    try:
        model, _ = untrained(mixer=name, pos_enc=pos_enc)
    except ValueError as error:
        assert pos_enc != "learned" and "cannot use pos_enc" in str(error)
        return
    tokens = random_tokens()
    assert not torch.allclose(model(tokens), model(tokens, torch.arange(11).roll(3)), atol=1e-5)


def test_a_list_is_repeated_and_brings_what_it_needs():
    config = Config(mixer=["delta", "softmax"], num_enc_layers=3)
    assert (config.mixer, config.heads, config.causal) == ("delta,softmax", 2, False)
    layers = untrained(mixer=config.mixer, num_enc_layers=3)[0].encoder.layers
    assert [hasattr(layer.attention, "mixer") for layer in layers] == [True, False, True]
    assert layers[0].attention.mixer is not layers[2].attention.mixer
    assert Config(mixer="gru,stack,path").num_enc_layers == 3
    assert Config(task="s5", mixer="delta").pos_enc == "none"


@pytest.mark.parametrize(("flags", "cause"), [
    ("--mixer delat", "did you mean delta"),
    ("--mixer gru,delta --num_enc_layers 1", "needs 2 layers"),
    ("--mixer delta --causal no", "needs causal"),
    ("--mixer delta --heads none", "needs heads"),
    ("--mixer gru --qk_norm", "queries and keys"),
    ("--mixer delta --score_noise 1", "has scores"),
    ("--mixer delta --option window=3", "unknown option"),
    ("--mixer window --option window=0", "1 or more"),
    ("--task cups --mixer gru --heads 2", "a layer that has heads"),
    ("--mixer differential --hidden 6", "must be even"),
    ("--mixer delta_product --option householders=0", "from 1 to 16"),
    ("--model lstm --conv 3", "does not apply"),
])  # fmt: skip
def test_bad_flags(flags, cause, tmp_path):
    assert cause in refused("train", "--savepath", tmp_path, *flags.split())
    assert not list(tmp_path.iterdir())


def test_gates_have_taps_that_can_be_patched():
    model, _ = untrained(mixer="gated_delta")
    prefix, tokens = "encoder.layers.0.attention.", random_tokens()
    with signal_task.patch(model, {prefix + "mixer.log_keep": torch.tensor(-99.0)}):
        _, values = signal_task.record(model, tokens)
    assert values[prefix + "mixer.beta"].shape == (32, 2, 11)
    assert values[prefix + "weights"].tril(-1).abs().max() < 1e-9 < values[prefix + "weights"].max()


def test_negative_weights_are_drawn_on_a_scale_with_a_middle():
    run = as_run(*untrained(mixer="delta_negative,softmax", num_enc_layers=2))
    maps = example_heatmaps(run.example("BABBCAACBBA"))
    signed, shares = (maps[f"encoder_attention_layer_{i}_head_0"] for i in range(2))
    assert binned(signed).bottom == -binned(signed).top < 0 == binned(shares).bottom
    pixels = np.asarray(Image.open(io.BytesIO(to_png(signed))).convert("RGB"), int)
    assert (pixels == (166, 54, 3)).all(-1).any() and run.plot("BABBCAACBBA").axes


def test_a_hybrid_draws_heatmaps_and_resumes_exactly(tmp_path):
    config = tiny(mixer="gru,stack,gated_delta,softmax", conv=2, heatmaps=1, score_noise=1)
    whole = signal_task.train(config, folder=tmp_path / "a", verbose=False)
    with pytest.raises(KeyboardInterrupt):
        signal_task.train(config, folder=tmp_path / "b", callbacks=[stop_at(17)], verbose=False)
    assert flat(signal_task.train(resume=tmp_path / "b").model).equal(flat(whole.model))
    images = EventAccumulator(str(whole.path)).Reload().Tags()["images"]
    assert {x.split("_")[3] for x in images if x.startswith("encoder")} == {"1", "2", "3"}
    assert "mixer gru,stack,gated_delta,softmax" in succeeds("test", "--ckpt", whole.path)


@pytest.mark.parametrize(("methods", "cause"), [
    ({"weights": lambda self, q, k, x, mask: (q @ k.mT).sigmoid()}, "peeks ahead"),
    ({"weights": lambda self, q, k, x, mask: (q @ k.mT).softmax(-1) * mask}, "peeks ahead"),
    ({"forward": lambda self, x: x.flip(1)}, "peeks ahead"),
    ({"weights": lambda self, q, k, x, mask: mask.float()}, "the shape (1, 1, 13, 13)"),
    ({"forward": lambda self, x: (x, None)}, "must give a tensor"),
    ({"weights": lambda self, q, k, x, mask: (q @ k.mT).log() * mask}, "NaN"),
    ({"weights": lambda self, q, k, x, mask: ((q @ k.mT).square() * mask).sqrt()}, "a gradient"),
    ({"forward": lambda self, x, report: x}, "must call it once"),
    ({"forward": lambda self, x, report: report(x)}, "must give a tensor (3, 13, 13, 13)"),
    ({}, "must define weights"),
])  # fmt: skip
def test_a_plugins_slip_gets_one_line_before_training(registries, tmp_path, methods, cause):
    type("Slip", (Mixer,), {"name": "slip"} | methods)
    assert cause in refused("train", "--task", "cups", "--mixer", "slip", "--savepath", tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_run_names_the_file_of_its_mixer(registries, tmp_path, monkeypatch):
    monkeypatch.setattr("signal_task.plugins.LOADED", {})
    (plugin := tmp_path / "mine.py").write_text(SIGMOID)
    flags = "--mixer", "my_sigmoid,softmax", "--steps", 2, "--savepath", tmp_path
    succeeds("train", "--plugin", plugin, *flags)
    assert cli("explain", "--ckpt", tmp_path / "version_0", "--samples", 100).code == 0
    del MIXERS["my_sigmoid"]
    assert "mixer my_sigmoid was defined in" in refused("test", "--ckpt", tmp_path / "version_0")


@pytest.mark.slow
def test_two_processes_train_a_hybrid_as_one_does(tmp_path):
    (plugin := tmp_path / "mine.py").write_text(SIGMOID)
    flags = "--mixer", "my_sigmoid,stack,gru,path", "--steps", 5, "--hidden", 8, "--plugin", plugin
    for devices in (1, 2):
        result = python("train.py", *flags, "--devices", devices, "--savepath", tmp_path)
        assert result.code == 0, result.err
    one, two = (torch.load(x)["state_dict"] for x in sorted(tmp_path.rglob("last.ckpt")))
    torch.testing.assert_close(one, two, atol=1e-3, rtol=0)


@pytest.fixture
def gqa(registries, monkeypatch):
    monkeypatch.setattr("signal_task.plugins.LOADED", {})
    signal_task.load_plugin(ROOT / "examples/gated_gqa.py")
    return {"task": "copy", "max_len": 4, "mixer": "gated_gqa", "heads": 4, "kv_heads": 2}


def test_a_mixer_that_owns_its_layer_has_heads_taps_maps_and_a_state(gqa):
    model, task = untrained(**gqa, pos_enc="none", num_enc_layers=1)
    run, prefix = as_run(model, task), "encoder.layers.0.attention."
    logits, values = run.record("ABCA")
    mixer, x = model.encoder.layers[0].attention.mixer, values["encoder.embeddings"]
    k, v = mixer.split(mixer.key_value(x)).chunk(2, 1)
    heads = torch.nn.functional.scaled_dot_product_attention(
        mixer.split(mixer.query(x)), k, v, is_causal=True, enable_gqa=True
    )
    expected = mixer.output(heads.transpose(1, 2).flatten(2) * values[prefix + "mixer.opened"])
    torch.testing.assert_close(values[prefix + "heads"][:, 0], expected)
    assert state_size(model, run.config, x.size(1)) == k.numel() + v.numel()
    assert "encoder_attention_layer_0_head_3" in example_heatmaps(run.example("ABCA"))
    with signal_task.patch(model, {prefix + "weights": torch.zeros_like}):
        assert not run.record("ABCA")[0].allclose(logits)
    assert "layer 0 gated_gqa" in run.explain(100).ablation
    rotated = as_run(*untrained(**gqa, pos_enc="rotary", num_enc_layers=1))
    assert not rotated.record("ABCA")[0].allclose(logits)


def test_a_mixer_knows_its_layer_and_its_last_step_sees_the_input(registries):
    class Gated(MIXERS["softmax"]):
        name = "gated"

        def __init__(self, config):
            super().__init__(config)
            self.scale = 1 + self.layer_index

        def finish(self, heads, x):
            return heads * self.scale * x[:, None, :, :1].sigmoid()

    model, tokens = untrained(mixer="gated", num_enc_layers=2)[0], random_tokens()
    values, prefix = signal_task.record(model, tokens)[1], "encoder.layers.1.attention."
    gate = values["encoder.layers.0.residual"][:, None, :, :1].sigmoid()
    expected = 2 * gate * (values[prefix + "weights"] @ values[prefix + "values"])
    torch.testing.assert_close(values[prefix + "heads"], expected)
    assert model(tokens).equal(copy.deepcopy(model)(tokens))
