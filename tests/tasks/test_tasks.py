import itertools
import tracemalloc

import numpy as np
import pytest
from helpers import every_input, validation_batches

from signal_task.config import Config
from signal_task.errors import UserError
from signal_task.tasks import Task, make_task
from signal_task.tasks.batches import TrainingBatches

BY_HAND = {
    "signal": lambda text: [text[1:].count(text[0])],
    "counting": lambda text: [text.count(letter) for letter in "ABC"],
    "difference": lambda text: [*BY_HAND["counting"](text), abs(text.count("A") - text.count("B"))],
    "parity": lambda text: [text.count("B") % 2],
    "first_equals_last": lambda text: [int(text[0] == text[-1])],
    "histogram": lambda text: [text.count(letter) for letter in text],
    "reverse": lambda text: ["ABC".index(letter) for letter in reversed(text)],
    "sort": lambda text: ["ABC".index(letter) for letter in sorted(text)],
}


def batches(**settings):
    config = Config(**settings)
    return TrainingBatches(config, make_task(config))


@pytest.mark.parametrize("name", BY_HAND)
def test_every_input_is_listed_once_and_labelled_as_by_hand(name):
    task = make_task(Config(task=name, max_len=4))
    tokens = np.concatenate(
        [
            task.source.numbered(np.arange(50), task.max_len),
            task.source.numbered(np.arange(50, len(task.symbols) ** task.steps), task.max_len),
        ]
    )
    texts = [task.format(row) for row in tokens]
    assert texts == ["".join(x) for x in itertools.product(task.symbols, repeat=task.steps)]
    assert task.label(tokens).tolist() == [BY_HAND[name](text) for text in texts]


def test_modular_addition_has_numbers_for_symbols():
    task = make_task(Config(task="modular_addition", vocab_size=31))
    pairs = [task.format(row).split() for row in every_input(task)]
    assert len(pairs) == 961 and task.parse("20, 15").tolist() == [20, 15]
    labels = task.label(every_input(task))
    assert labels.tolist() == [[(int(a) + int(b)) % 31] for a, b in pairs]


def test_histogram_inputs_are_drawn_as_in_the_paper():
    rng, task = np.random.default_rng(0), make_task(Config(task="histogram", vocab_size=64))
    literal = []
    for _ in range(10_000):
        left = 10
        while left:
            size = rng.integers(1, left) if left > 1 else 1
            literal += [size] * size
            left -= size
    labels = task.label(task.sample(rng, 10_000, 10))
    for drawn in (labels.ravel(), labels[:, 0], labels[:, -1]):
        shares = np.bincount(drawn) / len(drawn)
        assert shares == pytest.approx(np.bincount(literal) / len(literal), abs=0.015)


def test_several_signals():
    task = make_task(Config(num_signals=3, max_len=4))
    assert task.label(task.parse("CBB BABC")[None]).tolist() == [[1, 2, 2]]


@pytest.mark.parametrize("letters", [2, 3, 26])
def test_balanced_inputs_show_each_count_and_letter_equally_often(letters):
    task = make_task(Config(vocab_size=letters))
    tokens = task.sample_balanced(np.random.default_rng(0), 44_000, 10)
    assert np.bincount(task.label(tokens)[:, 0]) == pytest.approx([4000] * 11, rel=0.06)
    assert np.bincount(tokens.ravel()) / tokens.size == pytest.approx(
        [1 / letters] * letters, rel=0.1
    )


@pytest.mark.parametrize(
    "typed", ["babc", " B A\tB C\n", "B,A,B,C", "[['B'], ['A'], ['B'], ['C']]", "“BABC”"]
)
def test_inputs_as_people_type_them(typed):
    assert make_task(Config()).parse(typed).tolist() == [1, 0, 1, 2]


def test_blanks_and_unknown_letters():
    assert make_task(Config(task="counting")).parse("['A'], [' '], _").tolist() == [0, 3, 3]
    with pytest.raises(UserError, match=r"'d'.*A, B, C"):
        make_task(Config()).parse("abd")


def test_a_batch_depends_on_seed_and_step_alone():
    used = batches(min_len=1)
    in_order = [used[step][0] for step in range(200)]
    assert all(np.array_equal(batches(min_len=1)[step][0], in_order[step]) for step in (199, 0, 91))
    assert {tokens.shape[1] for tokens in in_order} == set(range(2, 12))
    others = [batches()[1], batches()[90], batches(seed=1)[0], batches(seed=2**32)[0]]
    assert not any(np.array_equal(tokens, batches()[0][0]) for tokens, _ in others)


def test_validation_is_uniform_whatever_the_recipe():
    config = Config(balanced=1, min_len=1)
    labels = np.concatenate([labels for _, labels in validation_batches(config)])
    assert (labels.mean(), labels.var()) == pytest.approx((10 / 3, 20 / 9), abs=0.25)  # binomial


def test_a_task_is_whole_when_it_is_constructed():
    class Own(Task):
        def __init__(self, config):
            super().__init__(config)
            self.symbols, self.lengths = range(4), [7, 3]

    own = Own(Config(holdout=0.5, seed=3))
    assert (own.symbols, own.lengths, own.max_len) == (list("0123"), [3, 7], 7)
    made, tokens = make_task(Config(holdout=0.5, seed=3)), every_input(own)[:100]
    assert (
        own.source.held_out(tokens).tolist()
        == made.source.held_out(tokens).tolist()
        != [False] * 100
    )


def test_a_large_alphabet_costs_the_histogram_no_memory():
    task = make_task(Config(task="histogram", vocab_size=100_000))
    tracemalloc.start()
    tokens = task.sample(np.random.default_rng(0), 200, 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6 and len(np.unique(tokens[:, 0])) > 190
