import pytest
import torch
from helpers import random_tokens, untrained
from torch.autograd.profiler import profile
from torch.testing import assert_close

from signal_task import patch, record, tap_names
from signal_task.config.settings import ENCODINGS
from signal_task.errors import UserError
from signal_task.nn.attention import FUSED_FROM


def test_the_names_and_shapes_are_stable():
    model, _ = untrained(pos_enc=True, heads=2)
    shapes = {name: value.shape for name, value in record(model, random_tokens(5))[1].items()}
    assert list(shapes) == tap_names(model)
    assert shapes == {
        "encoder.positions": (11, 16),
        "encoder.embeddings": (5, 11, 16),
        "encoder.layers.0.attention.queries": (5, 2, 11, 8),
        "encoder.layers.0.attention.keys": (5, 2, 11, 8),
        "encoder.layers.0.attention.values": (5, 2, 11, 8),
        "encoder.layers.0.attention.scores": (5, 2, 11, 11),
        "encoder.layers.0.attention.weights": (5, 2, 11, 11),
        "encoder.layers.0.attention.heads": (5, 2, 11, 8),
        "encoder.layers.0.attended": (5, 11, 16),
        "encoder.layers.0.feed_forward_hidden": (5, 11, 32),
        "encoder.layers.0.feed_forward": (5, 11, 16),
        "encoder.layers.0.residual": (5, 11, 16),
        "decoder.attention.queries": (5, 2, 1, 8),
        "decoder.attention.keys": (5, 2, 11, 8),
        "decoder.attention.values": (5, 2, 11, 8),
        "decoder.attention.scores": (5, 2, 1, 11),
        "decoder.attention.weights": (5, 2, 1, 11),
        "decoder.attention.heads": (5, 2, 1, 8),
        "decoder.residual": (5, 1, 16),
    }


@pytest.mark.parametrize("readout", ["classify", "sum"])
def test_every_tap_is_on_the_path_and_no_edit_outlives_its_block(readout):
    model, tokens = untrained(pos_enc=True, num_enc_layers=2, readout=readout)[0], random_tokens()
    before = model(tokens)
    assert record(model, tokens)[0].equal(before)
    for name in tap_names(model):
        with patch(model, {name: torch.Tensor.zero_}):
            assert not torch.allclose(model(tokens), before, atol=1e-3)
        assert model(tokens).equal(before)


@pytest.mark.parametrize("pos_enc", ENCODINGS)
@pytest.mark.parametrize("extra", [{}, {"causal": True}, {"log_length": True}, {"heads": 1}])
def test_recording_changes_no_logit_in_any_variant(pos_enc, extra):
    model = untrained(pos_enc=pos_enc, max_len=FUSED_FROM, **extra)[0]
    short, long = random_tokens(), random_tokens(steps=FUSED_FROM + 1)
    assert record(model, short)[0].equal(model(short))
    with profile() as calls:
        fused = model(long)
    assert any("scaled_dot_product" in call.name for call in calls.function_events)
    logits, values = record(model, long)
    assert list(values) == tap_names(model)
    assert_close(logits, fused)  # it takes the kernel's place, and so may round otherwise


def test_the_clean_embeddings_restore_the_clean_logits():
    model, _ = untrained(pos_enc=True, heads=4)
    logits, values = record(model, random_tokens(seed=0), ["encoder.embeddings"])
    with patch(model, values):
        assert model(random_tokens(seed=1)).equal(logits)


def test_failures_clean_up():
    model, tokens = untrained(pos_enc=True)[0], random_tokens()
    before, good = model(tokens), {"encoder.positions": torch.zeros_like}
    for bad, cause in [("encoder.embedings", "did you mean"), ("encoder.embeddings", "has shape")]:
        with pytest.raises(UserError, match=cause), patch(model, good | {bad: torch.ones(7)}):
            model(tokens)
        assert model(tokens).equal(before)


def test_the_attention_taps_fit_together_as_the_equation_says():
    values = record(untrained(pos_enc="rotary", heads=2)[0], random_tokens())[1]
    q, k, v, scores, weights, heads = (
        values[f"encoder.layers.0.attention.{name}"]
        for name in ("queries", "keys", "values", "scores", "weights", "heads")
    )
    assert_close([scores, weights, heads], [q @ k.mT / 8**0.5, scores.softmax(-1), weights @ v])


def test_one_name_and_an_edit_in_place():
    model, tokens = untrained(pos_enc=True)[0], random_tokens()
    assert list(record(model, tokens, "decoder.residual")[1]) == ["decoder.residual"]

    def erase(residual):
        residual[:] = 0

    with patch(model, {"decoder.residual": erase}):
        assert_close(model(tokens)[0, 0], model.decoder.classify.bias)
