import itertools
import math

import pytest
import torch
from helpers import random_tokens, untrained
from torch.testing import assert_close

from signal_task import Positions, make_task, memory, record
from signal_task.config import Config
from signal_task.config.settings import ENCODINGS
from signal_task.errors import UserError
from signal_task.nn.attention import FUSED_FROM
from signal_task.nn.placing import RandomIds
from signal_task.nn.positions import Placed
from signal_task.registry import SCHEMES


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
    model, task = untrained(**settings | {"causal": causal or pos_enc == "cope"})
    tokens = random_tokens()
    shuffled = tokens[:, [3, 9, 0, 5, 1, 10, 2, 8, 4, 7, 6]]
    blind = torch.allclose(model.double()(tokens), model(shuffled), atol=1e-9)
    assert blind == task.config.order_blind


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


def t5_bucket(offset):
    distance = abs(offset)
    if distance >= 8:
        distance = min(15, 8 + int(8 * math.log2(distance / 8) / math.log2(128 / 8)))
    return distance + 16 * (offset > 0)


def attention_taps(model, tokens, layer=0):
    values = record(model.double(), tokens)[1]
    names = "queries", "keys", "scores"
    return [values[f"encoder.layers.{layer}.attention.{name}"][0] for name in names]


def test_t5_adds_the_number_of_the_offsets_bucket_in_every_layer():
    model, tokens = untrained(pos_enc="t5", heads=4, num_enc_layers=2)[0], random_tokens(1, 150)
    buckets = torch.tensor([[t5_bucket(j - i) for j in range(150)] for i in range(150)])
    for layer in (0, 1):
        q, k, scores = attention_taps(model, tokens, layer)
        assert_close(scores - q @ k.mT / 2, model.encoder.scheme.table.detach()[:, buckets])


def test_cope_follows_its_formula_up_to_the_tables_end():
    model = untrained(pos_enc="cope", heads=4, max_len=2)[0]
    q, k, scores = attention_taps(model, random_tokens(1, 12))
    table, capped = model.encoder.scheme.table.detach(), 0
    for head, i, j in itertools.product(range(4), range(12), range(12)):
        if j <= i:
            gates = [torch.sigmoid(q[head, i] @ k[head, n] / 2).item() for n in range(j, i + 1)]
            place = min(sum(gates), 3)
            vector = (1 - place % 1) * table[math.floor(place)] + place % 1 * table[
                math.ceil(place)
            ]
            assert_close(scores[head, i, j], q[head, i] @ (k[head, j] / 2 + vector))
            capped += place == 3
    assert capped


@pytest.mark.parametrize("pos_enc", ["learned", "sinusoidal", "rotary", "alibi", "t5"])
def test_random_positions_equal_those_places_of_a_longer_input(pos_enc):
    model, tokens = untrained(pos_enc=pos_enc, heads=2, random_positions=40)[0], random_tokens(1)
    ids = model.encoder.random_ids.draw(11, -11)
    assert model(tokens).equal(model(tokens)) and model(tokens).equal(model(tokens, ids))
    scores = attention_taps(model, tokens)[2]
    longer = torch.zeros(1, 40, dtype=torch.long).index_copy(1, ids, tokens)
    model.encoder.random_ids = None
    assert_close(scores, attention_taps(model, longer)[2][:, ids][:, :, ids])


def test_random_positions_are_sorted_distinct_and_even():
    drawn = torch.stack([RandomIds(20, 0).draw(5, batch) for batch in range(2000)])
    assert (drawn.diff() > 0).all()
    assert drawn.flatten().bincount().tolist() == pytest.approx([500] * 20, rel=0.15)


@pytest.mark.parametrize("parent", ENCODINGS[1:])
def test_a_subclass_needs_and_costs_what_its_parent_does(parent, monkeypatch):
    monkeypatch.setitem(SCHEMES, "child", None)
    type("Child", (SCHEMES[parent],), {"name": "child"})

    def described(name, **settings):
        try:
            config = Config(pos_enc=name, max_len=20_000, **settings)
            return config.order_blind, memory.training_bytes(config, make_task(config))
        except UserError as error:
            return str(error).replace(name, "")

    for settings in ({}, {"causal": True, "num_enc_layers": 0}, {"hidden": 7}, {"task": "sort"}):
        assert described("child", **settings) == described(parent, **settings)


def test_hooks_without_ids_however_they_are_defined():
    class Mixin:
        def rotate(self, x):
            return 2 * x

    class Odd(Mixin, Positions):
        bias = staticmethod(lambda query: query.sum())

        def __init__(self):
            super().__init__(0, 0, 0, 0)
            self.vectors = lambda x: x + 1

    place, x = Placed(Odd(), torch.arange(2)), torch.ones(2)
    assert [place.rotate(x).tolist(), place.vectors(x).tolist(), place.bias(x)] == [
        [2, 2],
        [2, 2],
        2,
    ]
    assert place.scheme.hooks == {"rotate": False, "bias": False, "vectors": False}
    assert (Odd.squares, Positions.squares, Positions.hooks) == (1, 0, {})
