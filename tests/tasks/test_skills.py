"""The skills against plain Python, the curriculum, and the parts of `ends`."""

from itertools import permutations

import numpy as np
import pytest
import torch
from helpers import ROOT, batches_of, refused, untrained

from signal_task import Config, SignalModule, evaluate, load_config, make_task
from signal_task.labels import IGNORED
from signal_task.nn.decoders import cross_entropy
from signal_task.tasks.parts import places_in_parts, signs_of


def recall(row):
    known, labels = {}, []
    for before, token in zip([0, *row], row, strict=False):
        labels.append(known.get(token, IGNORED))
        known |= {before: token} if token >= 65 else {}
    return labels


def hops(row):
    links, at = len(row) // 6, None
    following, labels = {row[i]: row[i + 1] for i in range(0, 3 * links, 3)}, []
    for token in row:
        at = following[at] if token > 48 else token
        labels.append(at if token > 48 else IGNORED)
    return labels


def word_problem(row):
    """Three things are moved as each token says."""
    elements, places, labels = list(permutations(range(3))), (0, 1, 2), []
    for token in row:
        places = tuple(elements[token][place] for place in places)
        labels.append(elements.index(places))
    return labels


def overwrite(row):
    given = 4 * (len(row) // 6)
    latest = dict(zip(row[0:given:2], row[1:given:2], strict=True))
    return [IGNORED] * given + [latest.get(token, IGNORED) for token in row[given:]]


def flip_flop(row):
    text = "".join("01wri"[x] for x in row)
    return [
        int(text[text.rindex("w", 0, i) + 1]) if x == "r" else IGNORED for i, x in enumerate(text)
    ]


def cups(row):
    under, places = ["ball", "", ""], []
    for a, b in ([(0, 1), (1, 2), (0, 2)][x] for x in row):
        under[a], under[b] = under[b], under[a]
        places.append(under.index("ball"))
    return places


PLAIN = {
    "recall": recall,
    "flip_flop": flip_flop,
    "selective_copy": lambda row: [IGNORED] * (len(row) - 4) + [x for x in row if x < 8],
    "prefix_parity": lambda row: [sum(row[: i + 1]) % 2 for i in range(len(row))],
    "cups": cups,
    "overwrite": overwrite,
    "hops": hops,
    "word_problem": word_problem,
    "first_token": lambda row: [IGNORED] + [int(x == row[0]) for x in row[1:]],
}


@pytest.mark.parametrize("name", PLAIN)
def test_labels_equal_plain_python_and_inputs_can_be_typed_back(name):
    task = make_task(Config(task=name))
    for length in (task.lengths[0], 13, 31, 8 * task.max_len):
        rows = task.source.some_rows(20, length)
        assert task.answer_kind.labels(rows).tolist() == [*map(PLAIN[name], rows.tolist())]
        tokens = task.answer_kind.inputs(rows)[0]
        assert task.parse(task.format(tokens)).tolist() == tokens.tolist()


def test_mqar_is_drawn_as_zoology_draws_it():
    rows = make_task(load_config("mqar")).source.some_rows(2000)
    keys, values, rest = rows[:, 0:8:2], rows[:, 1:8:2], rows[:, 8:]
    assert rows.shape[1] == 64 and 1 <= keys.min() <= keys.max() < 4096 <= values.min()
    assert all(sorted(x[x > 0]) == sorted(set(k)) for x, k in zip(rest, keys, strict=True))
    chances, rng = np.arange(1, 29) ** -0.99, np.random.default_rng(0)
    theirs = [rng.choice(28, 4, replace=False, p=chances / chances.sum()) for _ in rows]
    expected = np.bincount(np.ravel(theirs)) / len(rows)
    assert not rest[:, 1::2].any() and abs((rest[:, ::2] > 0).mean(0) - expected).max() < 0.05


@pytest.mark.parametrize("name", ["recall", "overwrite"])
def test_a_filler_is_random_and_asks_nothing(name):
    task = make_task(Config(task=name, filler=True, pairs=2, min_len=32, max_len=32))
    rows = task.source.some_rows(500)
    assert len(np.unique(rows[:, 8:])) == 130 and (rows == 0).mean() < 0.03
    assert ((task.label(rows) != IGNORED).sum(1) == 2).all()


@pytest.mark.parametrize(("group", "order"), [("S3", 6), ("s4", 24), ("A5", 60), ("S5", 120)])
def test_each_word_problem_is_of_a_group_that_does_not_commute(group, order):
    table = make_task(Config(task="word_problem", group=group)).products
    assert (np.sort(table) == np.arange(order)).all() and (table != table.T).any()
    assert (table[table] == table[:, table]).all()


def test_hops_has_one_ring_and_refuses_other_inputs():
    task = make_task(Config(task="hops", hops=3))
    rows = task.source.some_rows(50)
    keys = rows[:, 0:21:3]
    back = [(task.followed(rows, k)[:, 0:21:3] == keys).mean() for k in range(1, 8)]
    assert back == [0] * 6 + [1]
    for text in ("3 5 , 5 3 , 3 >1 >2 >3", "3 5 , 5 4 , 3 >1 >2 >3 5 >1 >2 >3"):
        with pytest.raises(ValueError, match="takes an input such as"):
            task.parse(text)


def test_the_flip_flop_is_sparse_beyond_training_and_needs_a_mask():
    task = make_task(Config(task="flip_flop"))
    for length, share in [(32, 0.8), (128, 0.98)]:
        rows = task.source.some_rows(500, length)
        assert (rows[:, 2:-2:2] == task.IGNORE).mean() == pytest.approx(share, abs=0.015)
        assert (rows[:, 1::2] == task.label(rows)[:, ::2])[rows[:, ::2] == task.READ].all()
    assert "see its answer" in refused(
        "train", "--task", "flip_flop", "--causal", "no", "--dry_run"
    )
    for text in ("i0r", "w1r0r", "w1"):
        with pytest.raises(ValueError, match=text):
            task.parse(text)


def test_first_token_has_yes_and_no_equally_often():
    task = make_task(Config(task="first_token"))
    assert task.label(task.source.some_rows(500))[:, 1:].mean() == pytest.approx(0.5, abs=0.02)


def test_logits_only_at_the_labels_give_the_same_loss():
    module = SignalModule(config := Config(task="recall", tie_embeddings=True))
    tokens, labels = batches_of(config, 1)[0]
    assert module.model.decoder.classify.weight is module.model.encoder.embed.weight
    torch.testing.assert_close(
        module.training_step((tokens, labels)), cross_entropy(module(tokens), labels)
    )


@pytest.mark.parametrize("settings", [
    {"task": "chomsky_parity_check"}, {"data": ROOT / "tests/fixtures/files_7a60788/sums.txt"},
])  # fmt: skip
def test_a_curriculum_lets_longer_inputs_in(settings):
    config = Config(**settings, steps=400, curriculum=0.5, batchsize=2)
    task = make_task(config)
    lengths = [task.answer_kind.length_of(rows.numpy()) for rows, _ in batches_of(config, 400)]
    assert max(lengths[:20]) <= max(0.18 * task.max_len, task.lengths[0])
    assert max(lengths[:140]) < max(lengths[200:]) == task.max_len
    assert "curriculum does not apply" in refused("train", "--curriculum", 0.5, "--dry_run")


@pytest.mark.parametrize(("name", "signs"), [
    ("binary_addition", "+"), ("solve_equation", "x="), ("missing_duplicate_string", "?"),
    ("reverse_string", ""), ("modular_arithmetic", ""), ("stack_manipulation", ""),
])  # fmt: skip
def test_the_data_shows_its_signs(name, signs):
    task = make_task(Config(task=f"chomsky_{name}"))
    assert "".join(task.symbols[x] for x in signs_of(task)) == signs


def test_a_sign_starts_a_part_and_each_row_has_its_own():
    model, task = untrained(task="chomsky_binary_addition", pos_enc="ends", split=True)
    rows = task.answer_kind.rows(np.stack([task.parse("11+1"), task.parse("1+01")]))
    part, from_start, from_end = places_in_parts(task, [2], rows)[0].T.tolist()
    assert part == [0, 0, 1, 1, 2, 2, 2, 2, 2]
    assert (from_start, from_end) == ([0, 1, 0, 1, 0, 1, 2, 3, 4], [1, 0, 1, 0, 4, 3, 2, 1, 0])
    rows = torch.tensor(rows)
    torch.testing.assert_close(model(rows)[1:], model(rows[1:]))


def test_guessing_is_not_above_chance_by_luck():
    model, task = untrained(task="chomsky_cycle_navigation", num_enc_layers=0)
    found = [evaluate(model, task, 20, seed) for seed in range(40)]
    hindsight = np.mean([max(x["inputs"] for x in y.per_count) for y in found])
    assert np.mean([x.guessing for x in found]) == pytest.approx(0.2, abs=0.04) and hindsight > 6
