"""AdamW with gradient clipping, on all the weights as one vector."""

import torch
from torch import nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters
from torch.optim.adamw import adamw

from signal_task.config import Config


class FlatAdamW(torch.optim.AdamW):
    """The same update as `clip_grad_norm_` then `AdamW`. On tiny tensors the cost lies in the
    number of calls, and this makes a handful in all, not a handful for each tensor."""

    def __init__(self, model: nn.Module, config: Config) -> None:
        self.parts, self.config = list(model.parameters()), config
        self.weights = parameters_to_vector(self.parts).detach()
        vector_to_parameters(self.weights, self.parts)  # each part is now a view of the vector
        betas = config.beta1, config.beta2
        super().__init__([self.weights], betas=betas, weight_decay=config.weight_decay, fused=True)

    def update(self, lr: float) -> None:
        """Take one step with the model's gradients, and clear them."""
        gradient = torch.cat([part.grad.flatten() for part in self.parts])  # type: ignore[union-attr]
        for part in self.parts:
            part.grad = None
        config, state = self.config, self.state[self.weights]
        if config.clip:
            gradient /= (gradient.norm() / config.clip).clamp_(min=1)
        if not state:
            state["step"] = gradient.new_zeros(())
            state["exp_avg"], state["exp_avg_sq"] = (torch.zeros_like(gradient) for _ in range(2))
        # What `step()` would call, less its hooks and checks, which take longer than the update.
        adamw(
            [self.weights], [gradient], [state["exp_avg"]], [state["exp_avg_sq"]], [],
            [state["step"]], fused=True, lr=lr, beta1=config.beta1, beta2=config.beta2,
            weight_decay=config.weight_decay, eps=self.defaults["eps"], amsgrad=False,
            maximize=False,
        )  # fmt: skip
