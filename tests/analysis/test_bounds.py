import itertools
import math
from collections import Counter, defaultdict

import pytest

from signal_task.analysis.bounds import order_blind_limit, signal_limit
from signal_task.config import Config
from signal_task.tasks import make_task


def brute_force(length, letters, signals):
    bags = defaultdict(list)
    for x in itertools.product(range(letters), repeat=signals + length):
        bags[tuple(sorted(x))].append(tuple(x[signals:].count(s) for s in x[:signals]))
    loss = right = 0
    for answers in bags.values():
        right += max(Counter(answers).values())
        for output in zip(*answers, strict=True):
            loss -= sum(n * math.log(n / len(answers)) for n in Counter(output).values()) / signals
    return loss / letters ** (signals + length), right / letters ** (signals + length)


@pytest.mark.parametrize(
    "sizes", [(1, 2, 1), (4, 2, 1), (6, 4, 1), (2, 7, 1), (5, 3, 2), (4, 3, 3), (1, 2, 4)]
)
def test_equals_brute_force(sizes):
    assert signal_limit(*sizes) == pytest.approx(brute_force(*sizes))


def test_the_default_sizes():
    assert signal_limit(10, 3, 1) == pytest.approx((0.803761, 0.590103), abs=1e-6)


def test_long_inputs_approach_a_blind_guess_among_the_letters():
    loss, accuracy = signal_limit(1000, 3, 1)
    assert math.log(3) - 0.05 < loss < math.log(3)
    assert 1 / 3 < accuracy < 0.4


@pytest.mark.parametrize("sizes", [{"max_len": 1000, "vocab_size": 26}, {"num_signals": 64}])
def test_too_many_cases_are_left_out_with_a_reason(sizes):
    limit = order_blind_limit(Config(**sizes), make_task(Config(**sizes)))
    assert limit.loss is None and "cases" in limit.reason
