"""A page's sentences about a model, held against what that model does."""

from contextlib import suppress

import pytest
import torch

from signal_task import Config, make_task
from signal_task.analysis.bounds import order_blind_limit
from signal_task.build import build_model
from signal_task.config.parts import load_built_in_parts
from signal_task.errors import UserError
from signal_task.explorer import claims
from signal_task.explorer.bench import CHOICES
from signal_task.registry import MIXERS, SCHEMES, built_in

load_built_in_parts()


def models_with(mixer):
    """With each scheme that it takes, and weights so large that no effect is too small to see."""
    for scheme in [name for name, kind in SCHEMES.items() if built_in(kind)]:
        with suppress(UserError):
            config = Config(mixer=mixer, pos_enc=scheme, hidden=8, heads=2, num_enc_layers=2)
            model = build_model(config, task := make_task(config)).double().eval()
            torch.manual_seed(0)
            for parameter in model.parameters():
                torch.nn.init.normal_(parameter, std=0.7)
            yield config, task, model


@pytest.mark.parametrize("mixer", CHOICES["mixer"])
def test_what_is_said_of_order_is_what_the_model_does(mixer):
    tokens = torch.randint(3, (20, 11), generator=torch.Generator().manual_seed(0))
    schemes = []
    for config, task, model in models_with(mixer):
        schemes.append(config.pos_enc)
        is_blind = torch.allclose(model(tokens), model(tokens.roll(3, 1)), atol=1e-9, rtol=0)
        is_mirrored = torch.allclose(model(tokens), model(tokens.flip(1)), atol=1e-9, rtol=0)
        said = claims.about_model(config, task, limit := order_blind_limit(config, task))
        assert ("cannot tell which letter is first" in said) == is_blind
        assert (claims.limit_name(limit) == "order-blind limit") == is_blind
        assert ("find order by itself" in said) == (config.pos_enc == "none" and not is_blind)
        assert (f"The mixer {mixer} " in said) == (mixer != "softmax")
        drawback = claims.drawbacks_with(mixer).get(config.pos_enc, "")
        assert is_mirrored or "no training can" not in drawback
    assert {"none", "learned"} <= {*schemes}


def test_each_of_our_parts_has_its_sentence_and_the_warning_on_alibi_stands():
    for said, known in [(claims.MIXER_DOES, MIXERS), ({*claims.SCHEME_DOES, "none"}, SCHEMES)]:
        assert {*said} == {name for name, kind in known.items() if built_in(kind)}
    assert "no training can" in claims.drawbacks_with("softmax")["alibi"]


@pytest.mark.parametrize(("settings", "words"), [
    ({"causal": True}, "left to right"), ({"conv": 3}, "convolution"),
    ({"mixer": "softmax,gru", "num_enc_layers": 2}, "left to right"),
])  # fmt: skip
def test_the_other_ways_to_order_are_named(settings, words):
    config = Config(**settings)
    task = make_task(config)
    assert words in claims.about_model(config, task, order_blind_limit(config, task))
