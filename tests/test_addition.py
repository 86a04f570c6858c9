"""Addition against Python's own +, and its proof against the real model."""

import copy
import json
import math
import shlex
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import cli, refused, report, succeeds, untrained
from signal_task.proof.columns import ColumnBounds, every_case
from torch.testing import assert_close

import signal_task
from signal_task import Config, Run, make_task, record
from signal_task.tasks.addition import prompts_of

TASK = make_task(Config(task="addition"))
CASES = {tuple(case[:5]): case[5] for case in every_case().tolist()}


@pytest.fixture(scope="module")
def run(addition_run):
    return signal_task.open_run(addition_run)


def with_model(run, model):
    return Run(replace(run.checkpoint, model=model))


def damaged(run, seed):
    """Noise of some size on all weights, or on one tensor; or narrower gaps between exponents."""
    model, rng = copy.deepcopy(run.model).requires_grad_(False), np.random.default_rng(seed)
    weights = list(model.parameters())
    size = 10 ** rng.uniform(-1.7, 0)
    for weight in weights if seed % 3 == 0 else [weights[rng.integers(len(weights))]]:
        weight += size * weight.std() * torch.tensor(rng.normal(size=weight.shape))
    if seed % 3 == 2:
        model.encoder.scheme.table *= rng.uniform(0.05, 0.6)
    return model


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


def cases_of(rows, length):
    """For each row and each digit of its answer, read off the text."""
    a, b, written = (
        x.tolist()
        for x in (
            rows[:, : length + 1].flip(1),
            rows[:, length + 2 : 2 * length + 3].flip(1),
            rows[:, 2 * length + 3 :],
        )
    )
    fives = [
        (x[j - 1], y[j - 1], c[j], x[j], y[j]) if j else (10, -1, 11, x[0], y[0])
        for x, y, c in zip(a, b, written, strict=True)
        for j in range(length + 1)
    ]
    return torch.tensor([(*five, CASES[five]) for five in fives])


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
    assert (found["enumerated"]["bags"], found["bounded"]["boxes"]) == (10_100, len(CASES))
    reads = [sum(list(head.reads.values())[:2]) for head in run.explain(100).heads]
    assert sorted(reads) == pytest.approx([0, 1], abs=0.01)


@pytest.mark.parametrize(
    ("a", "b"),
    [(10**1000 - 1, 1), (10**1000 // 9 * 5, 10**1000 // 9 * 4 + 1), (3**2095, 7**1183)],
    ids=["nines", "chain", "mixed"],
)
def test_a_proved_model_equals_python_at_1000_digits(run, a, b):
    assert run.generate(f"{a}+{b}") == str(a + b)


@pytest.mark.parametrize("settings", [
    None, {"heads": 2}, {"mlp_ratio": 0},
    {"heads": 4, "norm": "pre", "activation": "gelu", "options": {"reach": 3}},
])  # fmt: skip
@torch.no_grad()
def test_the_bounds_hold_the_real_attention_and_logits(run, settings):
    """With gaps so narrow that the other keys matter."""
    model = (
        copy.deepcopy(run.model)
        if settings is None
        else untrained(task="addition", pos_enc="clipped", **settings)[0]
    )
    table = model.double().encoder.scheme.table
    middle = table.size(1) // 2
    if settings is None:
        table *= 0.3
    else:
        table.mul_(0.1)[range(len(table)), [middle + head % 2 for head in range(len(table))]] += 0.2
    bounds, updates, widest = ColumnBounds(model, 3, math.inf), [], 0
    model.encoder.layers[0].attention.register_forward_hook(lambda *x: updates.append(x[2]))
    for length in (3, 4, 10, 60):
        rows = torch.tensor(
            TASK.answer_kind.rows(TASK.sample_balanced(np.random.default_rng(0), 12, length))
        )
        cases, logits = cases_of(rows, length), model(rows)
        assert cases[:, 5].tolist() == TASK.labels(rows.numpy())[:, -length - 1 :].ravel().tolist()
        for held, real in [(bounds.attention(cases), updates[-1]), (bounds.logits(cases), logits)]:
            (low, high), real = held.bounds(), real[:, -length - 1 :].flatten(0, 1)
            assert ((low <= real) & (real <= high)).all()
            widest = max(widest, (high - low).max())
        lead = real.gather(1, cases[:, 5:])[:, 0] - real.scatter(1, cases[:, 5:], -math.inf).amax(1)
        assert (bounds.margins(cases) <= lead).all()
    assert widest > 1e-3


@torch.no_grad()
def test_no_damaged_model_with_a_wrong_sum_is_proved(run):
    """A proof needs every case, so one wrong sum's own cases must already fail their bounds."""
    wrong = 0
    for seed in range(200):
        model = damaged(run, seed)
        for length in (3, 40):
            rows = torch.tensor(
                TASK.answer_kind.rows(
                    TASK.sample(np.random.default_rng(seed), 120 // length, length)
                )
            )
            cases = cases_of(rows, length)
            missed = model(rows)[:, -length - 1 :].argmax(-1).flatten() != cases[:, 5]
            if missed.any():
                wrong += 1
                assert (ColumnBounds(model, 3, math.inf).margins(cases[missed]) < 0).all()
    assert 50 < wrong < 350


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


def test_the_same_door(run):
    hooked = copy.deepcopy(run.model)
    hooked.encoder.given_ids = None
    assert "encoder is not as the config builds it" in with_model(run, hooked).prove().reason
    huge = copy.deepcopy(run.model).requires_grad_(False)
    huge.encoder.embed.weight *= 2.0**70
    assert with_model(run, huge).prove().verdict == "refuted"
    model, task = untrained(task="addition", pos_enc="rotary")
    other = Run(replace(run.checkpoint, model=model, task=task, config=task.config))
    assert other.prove().verdict == "unsupported"
    assert run.prove(up_to=2).proved_up_to == 2
