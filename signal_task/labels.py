"""Labels that do not count. These functions take NumPy arrays and tensors alike."""

from typing import Any

IGNORED = -100  # as in torch's cross_entropy
ABSENT = -1  # the id of a token that stands in no row, or in no column; and a key that is not there


def scored(labels: Any) -> Any:
    """(batch,): the inputs that have a label which counts."""
    return (labels != IGNORED).any(-1)


def missed(answers: Any, labels: Any) -> Any:
    """(batch,): the inputs with a wrong answer that counts."""
    return ((answers != labels) & (labels != IGNORED)).any(-1)


def share_right(answers: Any, labels: Any) -> Any:
    """The share of the scored inputs that are right. It is 1 if none is scored."""
    return 1 - missed(answers, labels).sum() / scored(labels).sum().clip(1)
