"""Environment variables that other libraries obey, and that must not steer our work."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without(*prefixes: str) -> Iterator[None]:
    """Hides the variables that begin so. Afterwards all are as they were, whoever changed them."""
    before = dict(os.environ)
    for name in before:
        if name.startswith(prefixes):
            del os.environ[name]
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update({k: v for k, v in before.items() if os.environ.get(k) != v})
