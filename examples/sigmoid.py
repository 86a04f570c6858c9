"""A mixer of one's own: each key gets a weight from 0 to 1, whatever the other keys get."""

from torch import Tensor

from signal_task import Mixer


class Sigmoid(Mixer):
    name = "my_sigmoid"

    def weights(self, q: Tensor, k: Tensor, x: Tensor, mask: Tensor) -> Tensor:
        return (q @ k.mT / q.size(-1) ** 0.5).sigmoid() * mask  # (batch, heads, n, n)
