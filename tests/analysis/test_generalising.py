"""Held-out inputs, and the presets and the example that go with the other tasks."""

import json

import numpy as np
import pytest
from helpers import ROOT, TINY, batches_of, curve, every_input, python, report, tiny, train

import signal_task
from signal_task import SignalData, make_task


def held(**settings):
    task = make_task(tiny(**{"max_len": 8, "holdout": 0.3} | settings))
    return task.source.held_out(every_input(task))


def test_the_rule_sets_aside_its_share_by_the_seed():
    assert held().mean() == pytest.approx(0.3, abs=0.01)
    assert (held() & held(seed=1)).mean() == pytest.approx(0.09, abs=0.01)
    assert (held() & np.roll(held(), 1)).mean() == pytest.approx(0.09, abs=0.01)
    assert (held() == held(lr=1, hidden=4)).all() and (held() <= held(holdout=0.6)).all()


@pytest.mark.parametrize("settings", [
    {"balanced": 0}, {"balanced": 1, "min_len": 2}, {"task": "histogram"},
    {"task": "modular_addition", "max_len": 10, "vocab_size": 7},
])  # fmt: skip
def test_no_sampler_trains_on_a_held_out_input(settings):
    data = SignalData(tiny(holdout=0.5, **settings))
    batches = [tokens.numpy() for tokens, _ in batches_of(data.config, 150)]
    assert not any(data.task.source.held_out(tokens).any() for tokens in batches)
    assert len({tuple(row) for tokens in batches for row in tokens.tolist()}) > 15


def test_both_parts_are_charted_and_the_held_out_one_is_scored(tmp_path):
    run = signal_task.open_run(train(tmp_path, *TINY, "--pos_enc", "--holdout", 0.3))
    tokens = every_input(run.task)
    tokens = tokens[run.task.source.held_out(tokens)]
    wrong = (run.model.predict(tokens).numpy() != run.task.label(tokens)).sum()
    expected = {"inputs": len(tokens), "errors": wrong, "accuracy": 1 - wrong / len(tokens)}
    assert report("test", run.path)["held_out"] == pytest.approx(expected)
    seen, both, unseen = (
        curve(run.path, f"accuracy/val{part}")[-1][1] for part in ("_trained_on", "", "_held_out")
    )
    assert unseen == pytest.approx(expected["accuracy"], abs=0.1)
    assert min(seen, unseen) < both < max(seen, unseen)


def test_answers_by_position_are_learned_and_scored_by_token(tmp_path):
    run = signal_task.train("reverse", max_len=3, steps=150, savepath=tmp_path, snapshots=3)
    assert run.evaluate().errors == 0 and run.predict("ABJ") == [9, 1, 0]
    first = signal_task.open_run(run.path / "snapshots/step_000000.ckpt")
    tokens, score = every_input(first.task), first.evaluate()
    right = first.model.predict(tokens).numpy() == tokens[:, ::-1]
    assert (score.token_accuracy, score.accuracy) == pytest.approx(
        (right.mean(), right.all(1).mean())
    )


@pytest.mark.slow
def test_the_papers_example_learns_and_ends_with_its_json(tmp_path):
    flags = "--hidden", 32, "--seed", 0, "--savepath", tmp_path, "--steps", 1500
    result = python(ROOT / "examples/histogram_paper.py", *flags)
    assert json.loads(result.out.splitlines()[-1])["accuracy"] > 0.3, result  # guessing gets 0.19
