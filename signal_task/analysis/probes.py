"""Linear probes: can a linear classifier read a label off one step's vector?"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from signal_task.analysis.patching import SINGLE_STEPS

RIDGE = 1e-4  # of the mean variance; directions that hardly vary must not decide


@dataclass(frozen=True)
class Probe:
    held_out: int  # inputs that the scores are on; none of them was fitted
    sites: list[str]
    by_step: list[list[float]]  # [site][step]: accuracy
    control: list[list[float]]  # the same after shuffling the labels


def probe(values: dict[str, Tensor], labels: Tensor, shuffled: Tensor) -> Probe:
    """`values` are (inputs, steps, hidden), of distinct inputs in random order."""
    fitted = len(labels) // 2

    def scores(target: Tensor) -> list[list[float]]:
        return [_accuracy(x[:, :SINGLE_STEPS], target, fitted) for x in values.values()]

    return Probe(len(labels) - fitted, list(values), scores(labels), scores(shuffled))


def _accuracy(x: Tensor, labels: Tensor, fitted: int) -> list[float]:
    """Linear discriminant analysis, for all steps at once. Its closed form needs no tuning."""
    x = x.transpose(0, 1).double()  # (steps, inputs, hidden)
    x = x - x[:, :fitted].mean(1, keepdim=True)
    train, test = x[:, :fitted], x[:, fitted:]
    classes, index, sizes = labels[:fitted].unique(return_inverse=True, return_counts=True)
    means = F.one_hot(index).double().T @ train / sizes[:, None]  # (steps, classes, hidden)
    noise = train - means[:, index]
    ridge = (RIDGE * train.square().mean((1, 2)) + 1e-12)[:, None, None] * torch.eye(x.size(-1))
    weights = torch.linalg.solve(noise.mT @ noise / fitted + ridge, means.mT)
    bias = sizes.log() - (means.mT * weights).sum(1, keepdim=True) / 2  # (steps, 1, classes)
    return (
        (classes[(test @ weights + bias).argmax(-1)] == labels[fitted:]).double().mean(1).tolist()
    )
