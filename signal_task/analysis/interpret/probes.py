"""Linear probes: can a linear classifier read a label off one step's vector?"""

import torch
from torch import Tensor

from signal_task.results.explanations import Probe
from signal_task.shares import Progress, silent

RIDGE = 1e-4  # of the mean variance; directions that hardly vary must not decide


def probe(
    values: dict[str, Tensor], labels: Tensor, shuffled: Tensor, progress: Progress = silent
) -> Probe:
    """`values` are (inputs, positions, hidden), of distinct inputs in random order."""
    fitted = len(labels) // 2

    def scores(target: Tensor) -> list[list[float]]:
        rows: list[list[float]] = []
        for x in values.values():
            progress("probing", len(rows) / len(values))
            rows.append([_accuracy(at, target, fitted) for at in x.unbind(1)])
        return rows

    return Probe(len(labels) - fitted, list(values), scores(labels), scores(shuffled))


def _accuracy(x: Tensor, labels: Tensor, fitted: int) -> float:
    """Linear discriminant analysis of `x` (inputs, hidden). Its closed form needs no tuning."""
    x = x.double() - x[:fitted].double().mean(0)
    train, test = x[:fitted], x[fitted:]
    classes, index, sizes = labels[:fitted].unique(return_inverse=True, return_counts=True)
    means = x.new_zeros(len(classes), x.size(1)).index_add(0, index, train) / sizes[:, None]
    noise = train - means[index]
    ridge = (RIDGE * train.square().mean() + 1e-12) * torch.eye(x.size(1), dtype=x.dtype)
    weights = torch.linalg.solve(noise.T @ noise / fitted + ridge, means.T)  # (hidden, classes)
    bias = sizes.log() - (means.T * weights).sum(0) / 2
    return (classes[(test @ weights + bias).argmax(-1)] == labels[fitted:]).double().mean().item()
