"""Shares of a whole: of inputs that are right, and of work that is done."""

from collections.abc import Callable, Mapping

Progress = Callable[[str, float], None]  # what is being done, and the share of it that is done


def silent(_what: str, _share: float) -> None:
    """The `Progress` of work that nobody watches."""


def points(share: float, digits: int = 2) -> str:
    """In percent, without the sign. Only the whole is written as 100, so 99.87 keeps a decimal."""
    digits = max(digits, 1) if 0.995 <= share < 1 else digits
    return f"{min(100 * share, 100 - 10**-digits) if share < 1 else 100 * share:.{digits}f}"


def percent(share: float, digits: int = 2) -> str:
    return f"{points(share, digits)}%"


def still_falling(losses: Mapping[int, float]) -> int | None:
    """The step at which a run's last quarter began, if its loss has fallen by a twentieth since."""
    last = max(losses, default=0)
    start = max((step for step in losses if step <= 0.75 * last), default=None)
    return start if start is not None and losses[last] < 0.95 * losses[start] else None
