"""Addition against Python's own +, and its proof against the real model."""

import copy
import json
import math
import shlex
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import ROOT, cli, refused, report, succeeds, untrained, with_model
from torch.testing import assert_close

import signal_task
from signal_task import Config, Run, make_task, record
from signal_task.build import build_model
from signal_task.proof.windows.bounds import WindowBounds
from signal_task.tasks.rules.addition import prompts_of

TASK = make_task(Config(task="addition"))


@pytest.fixture(scope="module")
def run(addition_run):
    return signal_task.open_run(addition_run)


def wrong_by_python(model, length, size=40):
    rng = np.random.default_rng(length)
    a, b = rng.integers(10, size=(2, size, length))
    a[: size // 2, :-2], b[: size // 2, :-2] = a[: size // 2, :1], a[: size // 2, :1]  # crowds
    rows = torch.tensor(TASK.answer_kind.rows(prompts_of(a, b)))
    said = model(rows)[:, -length - 1 :].argmax(-1).flip(1).tolist()
    sums = [
        int("".join(map(str, x))) + int("".join(map(str, y))) for x, y in zip(a, b, strict=True)
    ]
    return said != [[*map(int, str(total).zfill(length + 1))] for total in sums]


@pytest.mark.parametrize("length", [1, 3, 25])
def test_answers_are_pythons_and_text_goes_there_and_back(length):
    for prompt in TASK.sample_balanced(np.random.default_rng(0), 200, length):
        text = TASK.format(prompt)
        assert TASK.parse(text).tolist() == prompt.tolist()
        assert TASK.format_answer(TASK.answer(prompt)) == str(sum(map(int, text.split("+"))))


def test_the_row_and_its_ids():
    rows = TASK.answer_kind.rows(TASK.parse(" 957 + 68 =")[None])
    assert "".join(TASK.class_names[x] for x in rows[0]) == "0957+0068=520"
    assert TASK.position_ids(rows).tolist() == [4, 3, 2, 1, 0, 4, 3, 2, 1, 0, 1, 2, 3]
    for coupled, same in [(True, True), (False, False)]:
        model = untrained(task="addition", pos_enc="sinusoidal", options={"coupled": coupled})[0]
        vectors = record(model, torch.tensor(rows))[1]["encoder.positions"]
        assert vectors[3].equal(vectors[8]) == vectors[3].equal(vectors[10]) == same


@pytest.mark.parametrize("causal", [False, True])
def test_clipped_multiplies_a_weight_by_a_power_of_the_keys_in_sight(causal):
    model = untrained(pos_enc="clipped", heads=2, causal=causal, options={"reach": 3})[0]
    scheme = model.encoder.scheme
    expected = [
        [
            [row[3 + max(-3, min(3, k - q))] * math.log(q + 1 if causal else 9) for k in range(9)]
            for q in range(9)
        ]
        for row in (16 * scheme.table).tolist()
    ]
    assert_close(scheme.bias(torch.zeros(1, 2, 9, 8))[0], torch.tensor(expected))


@pytest.mark.parametrize(
    "text", ["-5+3", "5.0+3", "1+2+3", "1,000+2", "12", "", "٣+1", "9" * 3000 + "+1"], ids=range(8)
)
def test_what_is_no_sum_gets_one_line(run, text):
    assert ("limit" if len(text) > 99 else "whole numbers") in refused(
        "test", "--ckpt", run.path, f"--input={text}"
    )


def test_the_preset_is_proved_and_explained(run):
    assert [run.generate(x) for x in ("957+68", "68 + 957", "0+0")] == ["1025", "1025", "0"]
    found = report("prove", run.path)
    assert (found["verdict"], found["proved_up_to"], found["assumes"]) == ("proved", None, None)
    assert (found["enumerated"]["bags"], found["bounded"]["boxes"]) == (10_100, 20_100)
    reads = [sum(list(head.reads.values())[:2]) for head in run.explain(100).heads]
    assert sorted(reads) == pytest.approx([0, 1], abs=0.01)


@pytest.mark.parametrize(
    ("a", "b"),
    [(10**1000 - 1, 1), (10**1000 // 9 * 5, 10**1000 // 9 * 4 + 1), (3**2095, 7**1183)],
    ids=["nines", "chain", "mixed"],
)
def test_a_proved_model_equals_python_at_1000_digits(run, a, b):
    assert run.generate(f"{a}+{b}") == str(a + b)


@torch.no_grad()
def test_gaps_too_wide_for_a_float_do_not_hide_a_larger_content_score(run):
    """10 ** −330 is 0 as a float, and yet a score for + can outweigh such a gap."""
    config = replace(run.config, options=run.config.options | {"reach": 6})
    model = build_model(config, run.task).eval()
    weights = dict(run.model.state_dict())
    wanted = weights["encoder.scheme.table"].argmax(1) + 4
    weights["encoder.scheme.table"] = torch.zeros(2, 13).scatter(1, wanted[:, None], 330 / 16)
    model.load_state_dict(weights)
    wide = Run(replace(run.checkpoint, model=model, config=config))
    assert wide.generate("60494+65125") == "125619"

    attention, embed = model.encoder.layers[0].attention, model.encoder.embed.weight
    reads_token = torch.linalg.pinv(embed)  # (hidden, tokens)
    attention.query.weight.zero_()[0] = reads_token.sum(1)
    attention.key.weight.zero_()[0] = 5000 * 24**0.5 * reads_token[:, 10]
    assert wide.generate("60494+65125") != "125619"
    assert (
        WindowBounds(model, run.task, 3, math.inf).margins(torch.tensor(TASK.windows())).min() < 0
    )
    assert wide.prove().verdict == "refuted"


def test_a_run_of_the_last_release_keeps_its_verdict():
    found = report("prove", ROOT / "tests/fixtures/addition_a44ef51.ckpt")
    assert (found["verdict"], found["unit"], found["enumerated"]["bags"]) == (
        "proved",
        "digits",
        10_100,
    )
    assert (found["bounded"]["shortest"], found["bounded"]["boxes"]) == (3, 20_100)


def test_a_gap_under_one_fails_at_length_and_the_sum_replays(run, tmp_path):
    content = torch.load(run.checkpoint.path, weights_only=True)
    table = content["state_dict"]["model.encoder.scheme.table"]
    table[:, 0] = table.amax(1) - 0.9 / 16  # far keys, of which two digits have few
    torch.save(content, tmp_path / "x.ckpt")
    assert wrong_by_python(signal_task.load(tmp_path / "x.ckpt"), 100)
    result = cli("prove", "--ckpt", tmp_path / "x.ckpt", "--json")
    found = json.loads(result.out)
    wrong = found["counterexample"]
    assert (result.code, found["verdict"], found["confirmed"]) == (1, "refuted", True)
    assert wrong["truth"] == str(sum(map(int, wrong["text"].split("+")))) != wrong["prediction"]
    words = shlex.split(found["replay"])
    assert f"Answer:      {wrong['prediction']}\n" in succeeds(
        *words[words.index("test") :], "--samples", 5
    )


def test_only_the_model_that_the_config_builds_is_proved(run):
    hooked = copy.deepcopy(run.model)
    hooked.encoder.given_ids = None
    assert "encoder is not as the config builds it" in with_model(run, hooked).prove().reason
    huge = copy.deepcopy(run.model).requires_grad_(False)
    huge.encoder.embed.weight *= 2.0**70
    found = with_model(run, huge).prove()
    assert found.verdict == "undecided" and "NaN" in found.reason
    model, task = untrained(task="addition", pos_enc="rotary")
    other = Run(replace(run.checkpoint, model=model, task=task, config=task.config))
    assert other.prove().verdict == "unsupported"
    assert run.prove(up_to=2).proved_up_to == 2


@torch.no_grad()
def test_rounded_scores_cost_nothing_where_a_heads_wanted_keys_are_alike(addition_run):
    """A wider allowance here loses the proofs of stored models with large tables."""
    run = signal_task.open_run(addition_run)
    bounds = WindowBounds(run.model, run.task, 10, math.inf)
    alike, unlike = bounds._wanted_mix(torch.tensor([[0] * 7, [0, 1, 2, 3, 4, 0, 3]]))[2]
    assert_close(alike, bounds.projected.update_error, rtol=1e-6, atol=0)
    assert (unlike > alike).all()
