"""Chance in tasks: inputs with rare counts, and the share of all inputs that is held out."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from signal_task.config.seeds import stream

Ids = NDArray[np.int64]


def even_counts(rng: Generator, signals: Ids, symbols: int, length: int) -> Ids:
    """Inputs in which one symbol, a signal if there is any, has each count equally often."""
    size, marked = signals.shape
    if marked:
        chosen = np.take_along_axis(signals, rng.integers(marked, size=(size, 1)), 1)
    else:
        chosen = rng.integers(symbols, size=(size, 1))
    # A uniform chance of a match makes the number of matches uniform on 0..length.
    matches = rng.random((size, length)) < rng.random((size, 1))
    # The other symbols get random shares as well, so that lopsided inputs are common too.
    cuts, draws = rng.random((symbols - 2, size, 1)), rng.random((size, length))
    others = (chosen + 1 + sum(draws > cut for cut in cuts)) % symbols
    return np.concatenate([signals, np.where(matches, chosen, others)], axis=1)


def lots(seed: int, tokens: Ids) -> NDArray[np.float64]:
    """(batch,): each input's own number from 0 to 1. A hash gives it, so there is no table."""
    keys = stream(seed, "holdout").integers(2**64, size=tokens.shape[1], dtype=np.uint64)
    mixed = _scramble(tokens.astype(np.uint64) + keys).sum(1, dtype=np.uint64)
    return _scramble(mixed) / 2.0**64


def _scramble(x: Any) -> Any:
    """The finishing step of SplitMix64 (Steele et al. 2014): each bit comes to depend on all."""
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB
    return x ^ (x >> 31)
