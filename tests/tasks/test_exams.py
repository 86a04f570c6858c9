"""A score measures the skill: every obvious way round it stays under 10."""

from statistics import mode

import numpy as np
import pytest
import torch
from test_skills import PLAIN
from torch import nn
from torch.nn import functional as F

from signal_task import Config, make_task
from signal_task.analysis.exam import sit_exam
from signal_task.labels import IGNORED

WRITE, READ = 2, 3


def after(row, *orders):
    return [row[i + 1] for i in range(len(row) - 1) if row[i] in orders]


def values(row):
    return [x for x in row if x >= 65] or [0]


def letters(row):
    return [x for x in row if x < 8] or [0]


def in_turn(row):
    """The values in the order in which they were given."""
    asked = sum(x > 0 for x in row[2 * len(values(row)) :])
    return values(row)[(asked - 1) % len(values(row))]


def one_hop_short(row):
    links = [row[i - 2 : i] for i in range(2, len(row), 3) if row[i] == 48]
    return max({a for a, _ in links} - {x for link in links if row[-3] in link for x in link})


def ball(row):
    return PLAIN["cups"](row)[-1]


# Each gives the answer at the last position of the row that it is shown.
SHORTCUTS = {
    "recall": {
        "the first value": lambda row: values(row)[0],
        "the last value": lambda row: values(row)[-1],
        "any value": lambda row: values(row)[sum(row) % len(values(row))],
        "the values in turn": in_turn,
    },
    "flip_flop": {
        "the first bit written": lambda row: row[1],
        "its opposite": lambda row: 1 - row[1],
        "the commoner bit written": lambda row: mode(after(row, WRITE)),
        "the bit last seen": lambda row: row[-2],
        "the bit last read": lambda row: [0, *after(row, READ)][-1],
        "not the bit last read": lambda row: 1 - [0, *after(row, READ)][-1],
    },
    "selective_copy": {
        "the first letter": lambda row: letters(row)[0],
        "the last letter": lambda row: letters(row)[-1],
        "the commonest letter": lambda row: mode(letters(row)),
        "the letters sorted": lambda row: sorted(letters(row))[row.count(10) - 1],
    },
    "overwrite": {
        "the first value written": lambda row: row[row.index(row[-1]) + 1],
        "either value": lambda row: values([0, *after(row, row[-1])])[sum(row) % 2 - 1],
        "the last value of all": lambda row: values(row)[-1],
    },
    "hops": {
        "one hop": lambda row: row[1 + 3 * row[::3].index(next(x for x in row[::-1] if x < 48))],
        "any that one hop leaves": one_hop_short,
    },
    "word_problem": {
        "its parity": lambda row: sum(x in (1, 2, 5) for x in row) % 2,
        "the last 8 elements": lambda row: PLAIN["word_problem"](row[-8:])[-1],
    },
    "prefix_parity": {
        "the first 16 bits": lambda row: sum(row[:16]) % 2,
        "the last 16 bits": lambda row: sum(row[-16:]) % 2,
        "the present bit": lambda row: row[-1],
    },
    "cups": {
        "the first 16 swaps": lambda row: ball(row[:16]),
        "the last 4 swaps": lambda row: ball(row[-4:]),
    },
    "first_token": {
        "as the letter before": lambda row: row[-1] == row[-2],
        "as the commoner letter": lambda row: row[-1] == mode(row),
        "within a window": lambda row: row[-1] == row[-16:][0],
    },
}


class Rule(nn.Module):
    def __init__(self, task, rule):
        super().__init__()
        self.task, self.rule = task, rule

    def forward(self, tokens):
        """To save time, it answers only where a label may count."""
        said = torch.zeros_like(tokens)
        counts = self.task.answer_kind.labels(tokens.numpy()) != IGNORED
        if self.task.name in ("prefix_parity", "cups", "first_token", "word_problem"):
            counts[:, : tokens.size(1) // 2] = False
        rows = tokens.tolist()
        for i, end in zip(*counts.nonzero(), strict=True):
            said[i, end] = int(self.rule(rows[i][: end + 1]))
        return F.one_hot(said, self.task.classes).float()


@pytest.fixture(autouse=True)
def trusting(monkeypatch):
    monkeypatch.setattr("signal_task.analysis.exam.check_no_peeking", lambda *_: None)


def score(model, task, length, samples=200):
    found = sit_exam(model, task, length, samples)
    return 100 * (found["accuracy"] - found["guessing"]) / (1 - found["guessing"])


@pytest.mark.parametrize(("name", "way"), [(x, way) for x in SHORTCUTS for way in SHORTCUTS[x]])
def test_a_shortcut_scores_under_10(name, way):
    task = make_task(Config(task=name))
    lengths = task.max_len, 4 * task.max_len
    assert max(score(Rule(task, SHORTCUTS[name][way]), task, n, 16_000 // n) for n in lengths) < 10


@pytest.mark.parametrize("name", PLAIN)
def test_the_exam_asks_true_answers_of_valid_inputs_and_the_skill_scores_100(name):
    task = make_task(Config(task=name))
    rows, labels = task.exam(np.random.default_rng(0), 30, 33)
    truth = np.array([*map(PLAIN[name], rows.tolist())])
    assert (labels == truth)[labels != IGNORED].all() and (labels != IGNORED).any(1).all()
    for tokens in task.answer_kind.inputs(rows):
        assert task.parse(task.format(tokens)).tolist() == tokens.tolist()

    class Knows(nn.Module):
        def forward(self, tokens):
            said = torch.tensor([*map(PLAIN[name], tokens.tolist())])
            return F.one_hot(said.relu(), task.classes).float()

    assert score(Knows(), task, 32) == pytest.approx(100)


@pytest.mark.parametrize("name", ["counting", "signal", "sort"])
def test_the_best_constant_answer_scores_about_0_on_any_task(name):
    task = make_task(Config(task=name))
    best = [mode(x) for x in task.answer_kind.labels(task.source.some_rows(20_000)).T.tolist()]

    class Constant(nn.Module):
        def forward(self, tokens):
            return F.one_hot(torch.tensor([best] * len(tokens)), task.classes).float()

    assert abs(score(Constant(), task, task.max_len, 4000)) < 3


def test_a_written_answer_gets_no_credit_for_repeating_the_truth():
    task = make_task(Config(task="running_parity", max_len=20))

    class Echo(nn.Module):
        def forward(self, tokens):
            return F.one_hot(tokens, task.classes).float()

    assert sit_exam(Echo(), task, 20)["accuracy"] == 0
