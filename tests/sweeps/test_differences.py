"""The one test of a difference: against SciPy, and on rows that are known to be alike."""

import numpy as np
import pytest
from scipy import stats

from signal_task.sweeps.differences import established, p_value


def test_the_chance_is_that_of_scipys_welch_test_with_a_floor_on_the_spread():
    rng = np.random.default_rng(0)
    for _ in range(50):
        rows = [rng.normal(0.5, rng.choice([0.001, 0.2]), rng.integers(3, 9)) for _ in "ab"]
        figures = [x for row in rows for x in (row.mean(), max(row.std(ddof=1), 0.02), len(row))]
        expected = stats.ttest_ind_from_stats(*figures, equal_var=False).pvalue
        assert p_value(*(row.tolist() for row in rows)) == pytest.approx(expected)


def test_holms_correction_steps_down_and_a_gap_must_matter():
    base = [0.5] * 3
    clear, fair, none = ([0.5 + gap] * 3 for gap in (0.4, 0.051, 0))
    assert 0.05 / 2 < p_value(fair, base) < 0.05
    assert established([(fair, base), (clear, base)]) == [True, True]
    assert established([(fair, base), (clear, base), (none, base)]) == [False, True, False]
    assert established([(fair, base), (fair, base)]) == [False, False]
    assert established([([0.54] * 50, [0.5] * 50)]) == [False]
    assert established([([1, 1], [0, 0])]) == [False]


def simulated_row(rng, seeds, chances):
    """18 cells. On the first skills a seed learns all or nothing, with these chances."""
    cells = []
    for skill, noise in enumerate([0.1, 0.2, 0.01, 0.05, 0.15, 0.03]):
        learned, levels = np.ones(seeds), [0.95, 0.7, 0.4]
        if skill < len(chances):
            learned, levels, noise = rng.random(seeds) < chances[skill], [1, 1, 1], 0.01
        luck = rng.normal(0, noise, seeds)
        cells += [(learned * x + luck + rng.normal(0, noise / 3, seeds)).clip(0, 1) for x in levels]
    return [cell.tolist() for cell in cells]


@pytest.mark.parametrize(("seeds", "chances"), [
    (3, lambda rng: []), (3, lambda rng: rng.random(1)), (5, lambda rng: [0.5] * 6),
    (10, lambda rng: [0.5] * 3),
])  # fmt: skip
def test_a_row_beats_itself_in_at_most_one_table_of_twenty(seeds, chances):
    """Three seeds cannot bear many such skills. On a fair coin they all part 1 time in 32."""
    rng, false = np.random.default_rng(0), []
    for _ in range(600):
        of_table = chances(rng)
        row, itself = (simulated_row(rng, seeds, of_table) for _ in "ab")
        false.append(any(established(list(zip(row, itself, strict=True)))))
    assert np.mean(false) <= 0.05


def test_ten_seeds_find_a_true_gap():
    rng = np.random.default_rng(0)
    pairs = [[rng.normal(x, 0.08, 10).tolist() for x in (0.7, 0.5)] for _ in range(180)]
    assert np.mean([established(pairs[i : i + 18]) for i in range(0, 180, 18)]) > 0.9
