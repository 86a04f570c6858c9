"""Independent random streams, each a pure function of (seed, purpose, index)."""

import numpy as np

# A purpose's place in this list is part of its stream: append, never reorder.
PURPOSES = (
    "weights",
    "train",
    "val",
    "test",
    "example",
    "explain",
    "holdout",
    "positions",
    "proof",
    "guess",
)


def stream(seed: int, purpose: str, index: int = 0) -> np.random.Generator:
    # SeedSequence uses every bit of the seed; torch gives s and s + 2³² the same stream.
    key = PURPOSES.index(purpose), index
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def torch_seed(seed: int, purpose: str) -> int:
    return int(stream(seed, purpose).integers(2**32))
