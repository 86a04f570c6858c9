import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

from signal_task import MultiHeadAttention, attend, causal_mask

BATCH = HEADS = 4  # equal, so that a mask applied along the wrong axis raises nothing
QUERIES, KEYS, WIDTH = 3, 5, 16


@pytest.fixture(autouse=True)
def seeded_and_fused_where_possible(monkeypatch):
    monkeypatch.setattr("signal_task.nn.attention.FUSED_FROM", 0)
    torch.manual_seed(0)


def torch_twin(ours):
    twin = nn.MultiheadAttention(WIDTH, HEADS, batch_first=True)
    twin.load_state_dict({
        "in_proj_weight": torch.cat([ours.query.weight, ours.key.weight, ours.value.weight]),
        "in_proj_bias": torch.zeros(3 * WIDTH),
        "out_proj.weight": ours.final_fc_layer.weight,
        "out_proj.bias": ours.final_fc_layer.bias,
    })  # fmt: skip
    return twin


@pytest.mark.parametrize("with_weights", [True, False])
@pytest.mark.parametrize("leading", [None, (), (BATCH,), (BATCH, 1), (BATCH, HEADS)])
def test_equals_torch_in_outputs_weights_and_gradients(leading, with_weights):
    ours = MultiHeadAttention(WIDTH, HEADS)
    twin = torch_twin(ours)
    inputs = [torch.randn(BATCH, n, WIDTH, requires_grad=True) for n in (QUERIES, KEYS, KEYS)]
    mask = blocked = None
    if leading is not None:
        mask = torch.rand(*leading, QUERIES, KEYS) < 0.6
        mask[..., 0] = True
        full = mask[:, None] if len(leading) == 1 else mask
        blocked = ~full.expand(BATCH, HEADS, QUERIES, KEYS).flatten(0, 1)
    expected, expected_weights = twin(*inputs, attn_mask=blocked, average_attn_weights=False)
    output = ours(*inputs, mask, with_weights)
    if with_weights:
        output, weights = output
        assert_close(weights, expected_weights)
    assert_close(output, expected)

    direction = torch.randn_like(output)
    *of_inputs, q, k, v, last = torch.autograd.grad(
        output, [*inputs, *list(ours.parameters())[:4]], direction
    )
    theirs = torch.autograd.grad(
        expected, [*inputs, twin.in_proj_weight, twin.out_proj.weight], direction
    )
    assert_close([*of_inputs, torch.cat([q, k, v]), last], list(theirs))


def test_state_dict_keeps_the_known_names():
    assert set(MultiHeadAttention().state_dict()) == {
        "query.weight", "key.weight", "value.weight",
        "final_fc_layer.weight", "final_fc_layer.bias",
    }  # fmt: skip


@pytest.mark.parametrize(("scale", "factor"), [(True, None), (False, 1.0)])
def test_scale_switch(scale, factor):
    q, k, v = torch.randn(3, 2, KEYS, WIDTH)
    mask = causal_mask(KEYS)
    expected = F.scaled_dot_product_attention(q, k, v, mask, scale=factor)
    assert_close(attend(q, k, v, mask, scale)[0], expected)


def test_the_future_does_not_leak_through_a_causal_mask():
    attention, x = MultiHeadAttention(WIDTH, HEADS), torch.randn(1, KEYS, WIDTH)
    y = torch.cat([x[:, :3], torch.randn(1, 2, WIDTH)], 1)
    before, after = (attention(z, z, z, causal_mask(KEYS)) for z in (x, y))
    assert_close(before[:, :3], after[:, :3])
    assert not torch.allclose(before[:, 3:], after[:, 3:])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_a_fully_masked_row_gives_zeros_and_finite_gradients(dtype):
    attention = MultiHeadAttention(WIDTH, HEADS).to(dtype)
    x = torch.randn(2, KEYS, WIDTH, dtype=dtype, requires_grad=True)
    mask = causal_mask(KEYS)
    mask[2] = False
    output, weights = attention(x, x, x, mask, return_attention=True)
    assert not weights[:, :, ~mask].any()
    for result in (output, attention(x, x, x, mask)):
        assert_close(result[0, 2], attention.final_fc_layer.bias)
        assert torch.autograd.grad(result.sum(), x)[0].isfinite().all()


def test_zeros_and_ones_are_a_mask_but_additive_scores_are_refused():
    attention, x = MultiHeadAttention(WIDTH, HEADS), torch.randn(1, KEYS, WIDTH)
    mask = causal_mask(KEYS)
    assert_close(attention(x, x, x, mask.float()), attention(x, x, x, mask))
    with pytest.raises(ValueError, match="may attend"):
        attention(x, x, x, mask.float().log())
    with pytest.raises(ValueError, match="must divide"):
        MultiHeadAttention(10, 4)
