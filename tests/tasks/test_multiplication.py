"""Multiplication against Python's own *, and positions with two axes."""

import math

import numpy as np
import pytest
import torch
from helpers import refused, report, succeeds, untrained
from torch.testing import assert_close

import signal_task
from signal_task import Config, make_task

TASK = make_task(Config(task="multiplication"))


@pytest.mark.parametrize("length", [1, 2, 9])
def test_answers_are_pythons_and_text_goes_there_and_back(length):
    for prompt in TASK.sample_balanced(np.random.default_rng(0), 200, length):
        text = TASK.format(prompt)
        assert TASK.parse(text).tolist() == prompt.tolist()
        assert TASK.format_answer(TASK.answer(prompt)) == str(math.prod(map(int, text.split("*"))))


@pytest.mark.parametrize("text", ["957*68", " 957 × 68 =", "957x68", "68 X 957", "９５７＊６８"])
def test_a_product_as_people_type_it(text):
    assert TASK.format_answer(TASK.answer(TASK.parse(text))) == "65076"


def test_the_cells_that_are_left_out_never_occur():
    """A carry is at most the row's digit, and a row's last cell has no carry and a 0 above it."""
    prompts = TASK.prompts(np.indices([100, 100]).reshape(2, -1).T)
    rng = np.random.default_rng(0)
    for some, n in [(prompts, 2), (TASK.sample_balanced(rng, 3000, 6), 6)]:
        rows = np.pad(TASK.answers(some), [(0, 0), (1, 0)]).reshape(len(some), n, -1)[..., 1:]
        digits = some[:, 2 * n + 1 : 3 * n + 1] - TASK.first_b
        assert (rows // 10 <= digits[..., None]).all()
        assert (rows[..., -1] < 10).all() and (rows[:, :-1, -1] == 0).all()


def test_base_2_is_proved_shown_and_explained(binary_run):
    found, run = report("prove", binary_run), signal_task.open_run(binary_run)
    assert (found["verdict"], found["proved_up_to"], found["assumes"]) == ("proved", None, None)
    for a, b in [(2**20 - 1, 2**20 - 1), (2**19 + 1, 5), (0, 1)]:
        assert run.generate(f"{a:b}*{b:b}") == f"{a * b:b}"
    out = succeeds("test", "--ckpt", binary_run, "--input", "11*11", "--samples", 20)
    assert "Answer:      1001" in out and "× 1  01 10 10 01" in out
    best = [max(head.reads, key=head.reads.get) for head in run.explain(100).heads]
    assert sorted(best) == sorted(run.task.slots)


@pytest.mark.parametrize(("flags", "cause"), [
    (["--input", "1" * 51 + "*1"], "up to 50 digits"), (["--input", "12*1"], "digits 0 to 1"),
])  # fmt: skip
def test_bad_products(binary_run, flags, cause):
    assert cause in refused("test", "--ckpt", binary_run, *flags)


@pytest.mark.parametrize("pos_enc", ["learned", "rotary", "t5"])
def test_a_scheme_with_one_axis_is_refused(tmp_path, pos_enc):
    flags = "--task", "multiplication", "--pos_enc", pos_enc, "--savepath", tmp_path
    assert "takes one axis" in refused("train", *flags)


def test_each_pair_of_offsets_has_an_exponent_of_its_own():
    scheme = untrained(task="multiplication", hidden=6)[0].encoder.scheme
    ids = [(0, 0), (0, 5), (1, 1), (-1, 2), (4, -1), (-1, -1), (3, 0)]

    def entry(query, key):
        return 5 if -1 in (query, key) else 2 + max(-2, min(2, key - query))

    expected = [
        [[row[6 * entry(q[0], k[0]) + entry(q[1], k[1])] * math.log(i + 1) for k in ids]
         for i, q in enumerate(ids)]
        for row in (16 * scheme.table).tolist()
    ]  # fmt: skip
    assert_close(scheme.bias(torch.zeros(1, 3, 7, 2), torch.tensor(ids))[0], torch.tensor(expected))
