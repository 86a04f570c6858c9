"""Number formats, hooks, compiling, exporting and second derivatives."""

import copy

import pytest
import torch
from helpers import random_tokens, untrained
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.testing import assert_close

from signal_task import attend, patch, record
from signal_task.config import ENCODINGS
from signal_task.nn.attention import FUSED_FROM

TOLERANCES = {torch.float32: 1e-4, torch.float16: 0.01, torch.bfloat16: 0.06}


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("readout", ["classify", "sum"])
@pytest.mark.parametrize("pos_enc", ENCODINGS)
@torch.no_grad()
def test_each_format_follows_float64_past_256_positions(pos_enc, readout, dtype):
    model = untrained(pos_enc=pos_enc, readout=readout, heads=2, max_len=300)[0].to(dtype)
    tokens, taps = random_tokens(2, 301), ["encoder.layers.0.residual"]
    exact, exact_values = record(copy.deepcopy(model).double(), tokens, taps)
    logits, values = record(model, tokens, taps)
    close = {"atol": TOLERANCES[dtype], "rtol": 0, "check_dtype": False}
    assert_close(values, exact_values, **close)
    scale = 8 * 300 / 10 if readout == "sum" else 1  # a sum's logits hold the errors of all gates
    assert_close(logits / scale, exact / scale, **close)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("autocast", [False, True])
def test_sums_keep_whole_numbers(dtype, autocast):
    model = untrained(pos_enc="marker", readout="sum", num_enc_layers=0, max_len=9000)[0]
    model, counts = model if autocast else model.to(dtype), torch.tensor([301, 2049, 8999])
    scores = torch.where(torch.arange(9001) < counts[:, None, None, None], 30.0, -30.0)
    with patch(model, {"decoder.attention.scores": scores}), torch.autocast("cpu", dtype, autocast):
        assert model.predict(random_tokens(3, 9001))[:, 0].equal(counts)


def test_large_scores_do_not_overflow_in_float16():
    x = (300 * torch.eye(4)).half()
    assert attend(x, x, x)[1].equal(torch.eye(4).half())


@pytest.mark.parametrize("wrapped", [False, True])
def test_patch_reaches_a_compiled_model(wrapped):
    model, tokens = untrained(pos_enc=True)[0], random_tokens()
    edit, plain = {"encoder.positions": torch.zeros_like}, model(tokens)
    with patch(model, edit):
        patched = model(tokens)
    model = torch.compile(model, backend="eager") if wrapped else model
    if not wrapped:
        model.compile(backend="eager")
    assert_close(model(tokens), plain)
    with patch(model, edit):
        assert_close(model(tokens), patched)
    assert_close(model(tokens), plain)


@pytest.mark.parametrize("kind", ["forward", "forward_pre", "full_backward", "full_backward_pre"])
def test_every_kind_of_hook_sees_attention_weights_on_long_inputs(kind):
    model, seen = untrained(pos_enc="marker")[0], []
    tap = model.get_submodule("decoder.attention.weights")
    getattr(tap, f"register_{kind}_hook")(lambda _, values, *__: seen.append(values[0].shape))
    model(random_tokens(2, FUSED_FROM)).sum().backward()
    assert seen == [(2, 1, 1, FUSED_FROM)]


@pytest.mark.parametrize("settings", [
    {"pos_enc": "learned"},
    {"pos_enc": "marker"},
    {"pos_enc": "rotary", "heads": 2, "causal": True, "readout": "sum", "max_len": 40},
])  # fmt: skip
def test_export_with_a_dynamic_batch(settings):
    model, task = untrained(**settings)
    shapes = [{0: torch.export.Dim("batch")}]
    exported = torch.export.export(model, (random_tokens(4, task.steps),), dynamic_shapes=shapes)
    tokens = random_tokens(7, task.steps)
    assert_close(exported.module()(tokens), model(tokens))


def test_a_second_derivative_on_long_inputs_with_the_documented_line():
    model, tokens = untrained(pos_enc="marker")[0].double(), random_tokens(2, FUSED_FROM)
    weight, direction = model.encoder.embed.weight, torch.eye(3, 16)

    def gradient():
        return torch.autograd.grad(model(tokens).square().sum(), weight, create_graph=True)[0]

    with sdpa_kernel(SDPBackend.MATH):
        first = gradient()
        (second,) = torch.autograd.grad((first * direction).sum(), weight)
    weight.data += 1e-7 * direction
    assert_close(second, (gradient() - first) / 1e-7, atol=1e-4, rtol=1e-3)
