"""Failures that the command line reports in one line, each with its exit code."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class UserError(ValueError):
    """A flag, file or input that cannot be used."""

    exit_code = 2


class RunError(RuntimeError):
    """Work that started and could not finish."""

    exit_code = 1


class DivergedError(RunError):
    """The loss is no longer a finite number."""


class NoAnswer(DivergedError):
    """The model's logits are NaN."""


def quoted(value: object) -> str:
    """A user's value, made safe and short enough for a one-line message."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a mapping"
    text = repr(value)
    return text if len(text) <= 50 else f"{text[:47]}..."


def did_you_mean(word: str, known: Iterable[str]) -> str:
    nearest = get_close_matches(word.lower()[:100], list(known), n=1)
    return f"; did you mean {nearest[0]}?" if nearest else ""


@contextmanager
def memory_errors(advice: str) -> Iterator[None]:
    """NumPy, CUDA, MPS and torch's CPU allocator each run out of memory in their own words."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        words = ("out of memory", "can't allocate memory", "not enough memory", "bad_alloc")
        known = isinstance(error, MemoryError) or any(word in str(error) for word in words)
        if isinstance(error, RunError) or not known:
            raise
        raise RunError(f"ran out of memory; {advice}") from error


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Says, in any complaint from the block, where the fault is."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{place}: {error}") from None
