import math

import pytest
import torch
from helpers import random_tokens, untrained
from torch.testing import assert_close

from signal_task import record
from signal_task.config import ENCODINGS, Config
from signal_task.errors import UserError
from signal_task.nn.attention import FUSED_FROM
from signal_task.nn.positions import SCHEMES


def scheme(name, hidden=8):
    return SCHEMES[name](11, 1, hidden, 1.0)


def test_the_default_model_is_the_tutorials_equations():
    model, _ = untrained(pos_enc=True)
    tokens, (layer,), decoder = random_tokens(), model.encoder.layers, model.decoder

    def attend(q, x):
        return (q @ x.mT / 4).softmax(-1) @ x

    def norm(x):
        return (x - x.mean(-1, keepdim=True)) / (
            x.var(-1, correction=0, keepdim=True) + 1e-5
        ).sqrt()

    x = model.encoder.embed.weight[tokens] + model.encoder.scheme.table
    x = norm(x + attend(x, x))
    x = norm(x + layer.narrow(layer.widen(x).relu()))
    assert layer.widen.out_features == 32
    assert_close(
        model(tokens), decoder.classify(norm(decoder.queries + attend(decoder.queries, x)))
    )


@pytest.mark.parametrize("layers", [0, 2])
@pytest.mark.parametrize("heads", [None, 4])
@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("pos_enc", ENCODINGS)
def test_order_is_invisible_exactly_when_the_config_says_so(pos_enc, causal, heads, layers):
    settings = {"pos_enc": pos_enc, "causal": causal, "heads": heads, "num_enc_layers": layers}
    if pos_enc == "cope" and not causal:
        with pytest.raises(UserError, match="needs causal"):
            Config(**settings)
        return
    model, tokens = untrained(**settings)[0].double(), random_tokens()
    shuffled = tokens[:, [3, 9, 0, 5, 1, 10, 2, 8, 4, 7, 6]]
    assert (
        torch.allclose(model(tokens), model(shuffled), atol=1e-9) == Config(**settings).order_blind
    )


@pytest.mark.parametrize("extra", [{}, {"causal": True, "heads": 2, "log_length": True}])
@pytest.mark.parametrize("pos_enc", ENCODINGS)
def test_the_fused_kernel_equals_the_written_out_attention(pos_enc, extra):
    model, task = untrained(pos_enc=pos_enc, num_enc_layers=2, max_len=FUSED_FROM, **extra)
    tokens = random_tokens(steps=task.steps)
    assert_close(record(model, tokens)[0], model(tokens))


@pytest.mark.parametrize("hidden", [8, 7])
def test_sinusoids_follow_the_papers_formula(hidden):
    expected = [
        [
            (math.cos if d % 2 else math.sin)(step / 10_000 ** (2 * (d // 2) / hidden))
            for d in range(hidden)
        ]
        for step in range(50)
    ]
    vectors = scheme("sinusoidal", hidden).vectors(torch.zeros(1, 50, hidden))
    assert_close(vectors * math.sqrt(hidden), torch.tensor(expected))


def test_rotary_is_a_complex_rotation_and_scores_see_only_offsets():
    q, k = torch.randn(2, 1, 1, 1, 8, generator=torch.Generator().manual_seed(0)).expand(
        2, 1, 1, 9, 8
    )
    rotate = scheme("rotary").rotate
    turn = torch.exp(1j * torch.arange(9)[:, None] * torch.tensor([1, 0.1, 0.01, 0.001]))
    expected = torch.view_as_complex(q.reshape(1, 1, 9, 4, 2).contiguous()) * turn
    assert_close(rotate(q), torch.view_as_real(expected).flatten(-2))
    scores = (rotate(q) @ rotate(k).mT)[0, 0]
    assert_close(scores[1:, 1:], scores[:-1, :-1])


def test_alibi_has_the_papers_slopes_and_cannot_tell_an_input_from_its_reverse():
    bias = scheme("alibi").bias(torch.zeros(1, 8, 5, 2))[0]
    assert bias[:, 1, 4].tolist() == [-3 / 2**head for head in range(1, 9)]
    model, tokens = untrained(pos_enc="alibi", heads=4, num_enc_layers=2)[0], random_tokens()
    assert_close(model(tokens), model(tokens.flip(1)))


def test_the_marker_is_on_the_signals_only_at_any_length():
    model, _ = untrained(pos_enc="marker", num_signals=2)
    positions = record(model, random_tokens(steps=40))[1]["encoder.positions"]
    assert positions.any(1).tolist() == [True] * 2 + [False] * 38


def test_log_length_raises_attention_to_the_power_log_steps():
    name = "encoder.layers.0.attention.weights"
    plain, sharp = (record(untrained(log_length=on)[0], random_tokens())[1][name] for on in (0, 1))
    assert_close(sharp, (plain.log() * math.log(11)).softmax(-1))


def test_the_sum_readout_rounds_the_sum_of_its_gates():
    model, _ = untrained(readout="sum", pos_enc="marker")
    tokens = random_tokens(steps=201)
    logits, values = record(model, tokens)
    assert logits.shape == (32, 1, 201)
    assert model.predict(tokens).equal(
        values["decoder.attention.weights"].sum(-1)[:, 0].round().long()
    )


def test_nothing_is_clipped_in_silence():
    with pytest.raises(UserError, match="table has 11 rows, the input 12"):
        untrained(pos_enc="learned")[0].predict(random_tokens(steps=12))
    with pytest.warns(UserWarning, match="classes end at 10"):
        untrained(pos_enc="marker")[0].predict(random_tokens(steps=12))
