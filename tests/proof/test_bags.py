"""Bags against the ordinary forward pass, and against every input one by one."""

import itertools
from collections import Counter

import numpy as np
import pytest
import torch
from helpers import TINY, every_input, report, succeeds, train, untrained
from torch.testing import assert_close

from signal_task.config import Config
from signal_task.proof.checks import Unsupported
from signal_task.proof.counting.bags import BagModel
from signal_task.proof.counting.every_input import score_length
from signal_task.proof.counting.listing import check_declaration, every_bag, number_of_bags
from signal_task.tasks import make_task
from signal_task.tasks.simple.counting import Signal

MODELS = [
    {"pos_enc": "marker"},
    {"pos_enc": "marker", "readout": "sum", "log_length": True},
    {"pos_enc": "marker", "readout": "sum", "round_gates": True, "heads": 4, "num_signals": 2},
    {"pos_enc": "marker", "num_enc_layers": 3, "heads": 2, "log_length": True, "vocab_size": 4},
    {"pos_enc": "none", "readout": "sum", "num_enc_layers": 2},
    {"task": "counting", "readout": "sum", "num_enc_layers": 0, "vocab_size": 2},
    {"task": "difference", "heads": 2, "vocab_size": 2},
    {"task": "parity", "vocab_size": 2},
]


@pytest.mark.parametrize("length", [1, 2, 7, 60])
@pytest.mark.parametrize("settings", MODELS)
def test_bags_give_the_logits_of_shuffled_inputs(settings, length):
    model, task = untrained(**settings, seed=length)
    rng, signals = np.random.default_rng(0), task.signals
    tokens = task.sample_balanced(rng, 40, length)
    shuffled = np.hstack([tokens[:, :signals], rng.permuted(tokens[:, signals:], axis=1)])
    assert_close(BagModel(model)(torch.tensor(tokens)), model.double()(torch.tensor(shuffled)))


@pytest.mark.parametrize("settings", MODELS)
def test_the_totals_equal_brute_force(settings):
    model, task = untrained(**settings, max_len=5)
    tokens, front = every_input(task), task.signals
    wrong = (model.predict(tokens).numpy() != task.label(tokens)).any(1)
    bags = [(*row[:front], *sorted(row[front:])) for row in tokens.tolist()]
    wrong_bags = Counter(itertools.compress(bags, wrong))
    found = score_length(model, task, task.config, 5, samples=1).every_input
    assert (found.bags, found.wrong_bags) == (len(set(bags)), len(wrong_bags))
    assert 0 < found.wrong_share == pytest.approx(wrong.mean())
    assert wrong_bags[tuple(task.parse(found.examples[0].text))] == max(wrong_bags.values())
    for example in found.examples:
        assert model.predict(task.parse(example.text)).tolist() == example.prediction
    if len(task.symbols) == 3:
        cells = {(b[0] * bool(front), b[front:].count(0), b[front:].count(1)) for b in wrong_bags}
        assert set(map(tuple, np.argwhere(found.triangle).tolist())) == cells


def test_each_bag_is_listed_once_across_blocks(monkeypatch):
    monkeypatch.setattr("signal_task.proof.counting.listing.BLOCK_VALUES", 100)
    task = make_task(Config(num_signals=2, vocab_size=4))
    listed = np.vstack([np.hstack(block) for block in every_bag(task, 2, 4)]).tolist()
    counts = [x for x in itertools.product(range(5), repeat=4) if 2 <= sum(x) <= 4]
    assert sorted(listed) == [[a, b, *x] for a in range(4) for b in range(4) for x in counts]
    assert number_of_bags(make_task(Config()), 1000, 1000) == 1_504_503


@pytest.mark.parametrize("settings", [
    *({"pos_enc": name} for name in ("learned", "sinusoidal", "rotary", "alibi", "t5", "cope")),
    {"pos_enc": "marker", "causal": True},
    {"task": "histogram"},
])  # fmt: skip
def test_a_model_that_sees_order_gets_a_reason_and_no_figures(settings):
    model, task = untrained(**settings)
    row = score_length(model, task, task.config, 4, samples=1)
    assert row.every_input is None and "position" in row.every_input_note.replace(
        "mask", "position"
    )


def test_a_task_must_declare_its_bags_and_be_right_about_them():
    class Last(Signal):
        def label(self, tokens):
            return tokens[:, -1:]

    class Mistaken(Signal):
        label, counted = Last.label, Signal.counted

    for kind, cause in [(Last, "does not declare"), (Mistaken, "contradicts")]:
        with pytest.raises(Unsupported, match=cause):
            check_declaration(kind(Config()))


def test_the_command_reports_and_draws_them(tmp_path):
    run = train(tmp_path, *TINY, "--pos_enc", "marker")
    result = report("test", run, "--lengths", "4,100000", "--samples", 2, "--plot", tmp_path)
    short, long = result["lengths"]
    assert short["every_input"]["bags"] == 45 and (tmp_path / "bags_4.png").exists()
    assert short["every_input"]["wrong_share"] == pytest.approx(1 - result["accuracy"])
    assert long["every_input"] is None and "too many bags" in long["every_input_note"]
    assert long["uniform"]["errors"] == 2
    assert "wrong of 45 bags" in succeeds("test", "--ckpt", run, "--lengths", 4)
