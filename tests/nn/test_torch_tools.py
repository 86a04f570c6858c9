"""Number formats, hooks, compiling, exporting and second derivatives."""

import copy

import pytest
import torch
from helpers import random_tokens, untrained
from torch.autograd import forward_ad
from torch.testing import assert_close

from signal_task import attend, patch, record
from signal_task.config.settings import ENCODINGS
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


@pytest.mark.parametrize("pos_enc", ["sinusoidal", "rotary", "alibi", "t5", "clipped"])
def test_export_with_a_dynamic_length_on_both_sides_of_the_fused_kernel(pos_enc):
    model = untrained(pos_enc=pos_enc, heads=2, causal=True)[0]
    shapes = [{1: torch.export.Dim("length", min=4, max=2 * FUSED_FROM)}]
    exported = torch.export.export(model, (random_tokens(2, 11),), dynamic_shapes=shapes).module()
    for tokens in (random_tokens(2, 5), random_tokens(2, 2 * FUSED_FROM)):
        assert_close(exported(tokens), model(tokens))


@pytest.mark.parametrize("length", [FUSED_FROM - 1, FUSED_FROM])
@pytest.mark.parametrize("settings", [{"pos_enc": "marker"}, {"pos_enc": "t5", "heads": 2}])
def test_every_kind_of_derivative_on_both_sides_of_the_fused_kernel(settings, length):
    model, tokens = untrained(**settings)[0].double(), random_tokens(2, length)
    weight, direction = model.encoder.embed.weight, torch.eye(3, 16).double()

    def loss(weight):
        return torch.func.functional_call(model, {"encoder.embed.weight": weight}, tokens).sum()

    def gradient(weight, **options):
        return torch.autograd.grad(loss(weight), weight, **options)[0]

    slope = (gradient(weight) * direction).sum()
    curvature = (gradient(weight + 1e-7 * direction) - gradient(weight)) / 1e-7
    assert_close(torch.func.jvp(loss, (weight,), (direction,))[1], slope)
    with forward_ad.dual_level():
        dual = loss(forward_ad.make_dual(weight, direction))
        assert_close(forward_ad.unpack_dual(dual).tangent, slope)
    (twice,) = torch.autograd.grad((gradient(weight, create_graph=True) * direction).sum(), weight)
    composed = torch.func.jvp(torch.func.grad(loss), (weight,), (direction,))[1]
    for second in (twice, composed):
        assert_close(second, curvature, atol=1e-4, rtol=1e-3)
