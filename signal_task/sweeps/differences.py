"""When does one row beat another? Marks, stars and bold type all come from this one test."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev

FEWEST_SEEDS = 3
LEAST_GAP, LARGE_GAP = 0.05, 0.2  # between two mean scores
LEAST_SPREAD = 0.02  # A few seeds may agree by luck, and the test would then trust any gap.
FALSE_ALARMS = 0.05  # the chance that is allowed of any false finding in a family of tests

Pair = tuple[Sequence[float], Sequence[float]]  # the seeds' scores of a row, and of its rival


def established(family: Sequence[Pair]) -> list[bool]:
    """Which of these differences are more than luck, and large enough to matter.

    Among many tests, some would pass by chance. Holm's correction asks most of the clearest one,
    a little less of the next, and stops at the first that fails.
    """
    chances, found = [p_value(*pair) for pair in family], [False] * len(family)
    for rank, i in enumerate(sorted(range(len(family)), key=chances.__getitem__)):
        if chances[i] > FALSE_ALARMS / (len(family) - rank):
            break
        found[i] = abs(gap(*family[i])) >= LEAST_GAP
    return found


def gap(own: Sequence[float], rival: Sequence[float]) -> float:
    return fmean(own) - fmean(rival) if own and rival else 0.0


def p_value(own: Sequence[float], rival: Sequence[float]) -> float:
    """Welch's two-sided t-test: the chance of such a gap between two rows that are alike."""
    if min(len(own), len(rival)) < FEWEST_SEEDS:
        return 1.0
    # This is `scipy.stats.ttest_ind_from_stats`, whose import would take another second.
    from scipy.special import stdtr

    errors = [(max(stdev(x), LEAST_SPREAD) ** 2 / len(x), len(x)) for x in (own, rival)]
    variance = sum(error for error, _ in errors)
    freedom = variance**2 / sum(error**2 / (seeds - 1) for error, seeds in errors)
    return 2 * float(stdtr(freedom, -abs(gap(own, rival)) / math.sqrt(variance)))
