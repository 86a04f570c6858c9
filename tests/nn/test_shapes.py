"""Masks, shapes and tokens: right, or refused by name."""

import numpy as np
import pytest
import torch
from helpers import random_tokens, untrained
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

from signal_task import MultiHeadAttention, attend, causal_mask

PADDING = torch.tensor([[1, 1, 1], [1, 1, 0], [1, 1, 0]]).bool()  # batch = q = k


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(params=["attend", "MultiHeadAttention"])
def attention(request):
    module = MultiHeadAttention(4, 2)
    return module if request.param != "attend" else lambda *inputs: attend(*inputs)[0]


@pytest.mark.parametrize("kind", [torch.bool, torch.int64, torch.float32])
def test_a_mask_of_three_dimensions_is_one_for_each_input(kind):
    q, k, v = torch.randn(3, 2, 2, 3, 4)  # batch = heads
    mask = torch.stack([causal_mask(3), causal_mask(3).T])
    expected = F.scaled_dot_product_attention(q, k, v, mask[:, None])
    assert_close(attend(q, k, v, mask.to(kind))[0], expected)


def test_padding_given_as_documented_equals_torchs_key_padding_mask():
    x, twin = torch.randn(3, 3, 4), nn.MultiheadAttention(4, 1, bias=False, batch_first=True)
    twin.load_state_dict(
        {"in_proj_weight": torch.eye(4).repeat(3, 1), "out_proj.weight": torch.eye(4)}
    )
    assert_close(attend(x, x, x, PADDING[:, None, :]), twin(x, x, x, key_padding_mask=~PADDING))


@pytest.mark.parametrize(("batch", "mask", "cause"), [
    (3, torch.zeros(3, 3), "scores to add"),
    (3, PADDING, r"\(3, 3\) could be .*mask\[:, None, :\]"),
    (2, PADDING[:2], r"\(2, 3\) does not fit .*mask\[:, None, :\]"),
    (1, torch.ones(2, 3, 3).bool(), r"\(2, 3, 3\) does not fit"),
    (2, torch.ones(1, 2, 1, 3, 3).bool(), "does not fit"),
])  # fmt: skip
def test_masks_that_would_mislead(attention, batch, mask, cause):
    x = torch.randn(batch, 3, 4)
    with pytest.raises(ValueError, match=cause):
        attention(x, x, x, mask)


@pytest.mark.parametrize("shapes", [
    [(1, 2, 4), (3, 5, 4), (3, 5, 4)],
    [(3, 2, 4), (3, 5, 4), (3, 6, 4)],
    [(3, 2, 4), (3, 5, 8), (3, 5, 4)],
    [(2, 4), (3, 5, 4), (3, 5, 4)],
    [(4,), (5, 4), (5, 4)],
])  # fmt: skip
def test_inputs_that_would_change_the_outputs_shape(attention, shapes):
    with pytest.raises(ValueError) as error:
        attention(*map(torch.randn, shapes))
    assert all(str(shape) in str(error.value) for shape in shapes)


def test_predict_takes_ids_in_any_plain_form():
    model, tokens = untrained(pos_enc=True)[0], random_tokens(8)
    expected = model(tokens).argmax(-1)
    backwards = np.ascontiguousarray(tokens.numpy()[:, ::-1])
    for given in (tokens.tolist(), backwards[:, ::-1], tokens.float(), tokens.to(torch.uint8)):
        assert model.predict(given).equal(expected)
    assert model.predict(tokens[0]).equal(expected[0])


@pytest.mark.parametrize(("given", "cause"), [
    ([0, 3], "0 to 2, not 3"), ([0, -1], "not -1"), ([0, 0.5], "not 0.5"), ("BABB", "for text"),
    ([[0, 1], [0]], "one length"), ([[[0, 1]]], r"\(1, 1, 2\)"), ([0], "nothing after"),
])  # fmt: skip
def test_predict_names_what_it_cannot_take(given, cause):
    with pytest.raises(ValueError, match=cause):
        untrained(pos_enc=True)[0].predict(given)


def test_predict_warns_of_a_length_that_training_never_had(recwarn):
    untrained(pos_enc=True, min_len=3)[0].predict([1, 0, 1, 1])
    assert not recwarn
    with pytest.warns(UserWarning, match="never trained on a length of 3"):
        untrained(pos_enc=True)[0].predict([1, 0, 1, 1])
