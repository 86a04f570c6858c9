"""Shares of a whole: of inputs that are right, and of work that is done."""

from collections.abc import Callable

Progress = Callable[[str, float], None]  # what is being done, and the share of it that is done


def silent(_what: str, _share: float) -> None:
    """The `Progress` of work that nobody watches."""


def points(share: float, digits: int = 2) -> str:
    """In percent, without the sign. Only the whole is written as 100."""
    return f"{min(100 * share, 100 - 10**-digits) if share < 1 else 100 * share:.{digits}f}"


def percent(share: float, digits: int = 2) -> str:
    return f"{points(share, digits)}%"
