"""The best that any model can do if it sees which letters occur, but not where."""

import math
from functools import lru_cache

import numpy as np

from signal_task.config import Config
from signal_task.results.scores import Limit
from signal_task.tasks import Ids, Task
from signal_task.tasks.simple.counting import Signal

MAX_CASES = 2_000_000  # (letter counts, signals) pairs: about a second


def order_blind_limit(config: Config, task: Task) -> Limit:
    if not task.order_matters:
        return Limit(0.0, 1.0, False)
    if type(task) is not Signal:
        return Limit(None, None, config.order_blind, f"none is known for the {task.name} task")
    best = signal_limit(task.max_len, len(task.symbols), task.signals)
    if best is None:
        return Limit(None, None, config.order_blind, f"it takes over {MAX_CASES:,} cases to sum")
    return Limit(*best, config.order_blind)


@lru_cache
def signal_limit(length: int, letters: int, signals: int) -> tuple[float, float] | None:
    """(lowest loss, highest accuracy), or None if there are too many cases.

    All orderings of one bag of letters look the same to the model, so its best move is to give
    the distribution of answers over those orderings. Renaming letters changes nothing, so only
    bags with sorted counts are visited, each weighted by how many inputs it stands for.
    """
    positions, choices = signals + length, letters**signals
    bags = _sorted_counts(positions, letters, MAX_CASES // choices)  # (bags, letters)
    if bags is None:
        return None
    fronts = np.indices([letters] * signals).reshape(signals, choices).T  # (choices, signals)
    same = fronts[:, :, None] == fronts[:, None, :]  # (choices, signals, signals)
    available = bags[:, fronts]  # (bags, choices, signals)
    # The signals are drawn from the bag without replacement. What is left of each is its answer.
    draws = (available - np.tril(same, -1).sum(-1)).clip(0) / (positions - np.arange(signals))
    answers = (available - same.sum(-1)).clip(0)
    joint = (draws.prod(-1) * _bag_chances(bags, positions)[:, None]).ravel()  # P(bag, front)

    bag_of = np.repeat(np.arange(len(bags)), choices)
    answers = answers.reshape(-1, signals)
    # By symmetry every output has the loss of the first.
    owner, chance = _merge(bag_of, answers[:, :1], joint)
    loss = -(chance * np.log(chance / np.bincount(owner, chance)[owner])).sum()
    if signals > 1:
        owner, chance = _merge(bag_of, answers, joint)
    best = np.zeros(len(bags))
    np.maximum.at(best, owner, chance)
    return float(loss), float(best.sum())


def _merge(bag_of: Ids, answers: Ids, joint: np.ndarray) -> tuple[Ids, np.ndarray]:
    """Adds up the cases that share a bag and an answer. Returns each sum's bag, and the sums."""
    group = bag_of
    for column in answers.T:
        key = group * (answers.max() + 1) + column
        _, first, group = np.unique(key, return_index=True, return_inverse=True)
    chance = np.bincount(group, joint)
    return bag_of[first][chance > 0], chance[chance > 0]


def _sorted_counts(total: int, letters: int, most: int) -> Ids | None:
    """Every falling list of `letters` counts that adds up to `total`; None if over `most`."""
    bags = np.zeros((1, 0), dtype=np.int64)
    left = ceiling = np.array([total])
    for slots in range(letters, 0, -1):
        lowest = -(-left // slots)  # any less, and the later, smaller counts cannot make it up
        options = np.minimum(left, ceiling) - lowest + 1
        if options.sum() > most:
            return None
        parent = np.repeat(np.arange(len(bags)), options)
        ceiling = lowest[parent] + np.arange(len(parent)) - (options.cumsum() - options)[parent]
        bags, left = np.column_stack([bags[parent], ceiling]), left[parent] - ceiling
    return bags


def _bag_chances(bags: Ids, positions: int) -> np.ndarray:
    """The chance that a uniform input has these counts, under any naming of the letters."""
    letters = bags.shape[1]
    log_factorial = np.array([math.lgamma(n + 1) for n in range(max(positions, letters) + 1)])
    log_chance = (
        log_factorial[positions] - log_factorial[bags].sum(1) - positions * math.log(letters)
    )
    tied = np.ones(len(bags))
    for i in range(1, letters):  # namings: letters! over the factorial of each run of ties
        tied = np.where(bags[:, i] == bags[:, i - 1], tied + 1, 1)
        log_chance += np.log((i + 1) / tied)
    return np.exp(log_chance)
