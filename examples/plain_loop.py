"""Trains the Signal model with torch alone, so that all of training is on one page."""

import numpy as np
import torch
from torch.nn import functional as F

from signal_task import Config, evaluate, make_task
from signal_task.build import build_model

config = Config(pos_enc="learned")  # Without positions, the accuracy stays under 59%.
task = make_task(config)
model = build_model(config, task)
rng = np.random.default_rng(config.seed)
optimizer = torch.optim.AdamW(model.parameters(), config.lr, betas=(0.9, 0.99), weight_decay=0)
torch.set_num_threads(1)  # The model is too small to gain from more.


def rate(step: int) -> float:
    """The share of the peak rate: it rises at first, and falls over the second half."""
    done = (step + 1) / config.steps
    return min(1, done / 0.1, (1 - done) / 0.5)


schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, rate)

for step in range(1, config.steps + 1):
    # Uniform inputs hardly ever have a high count, so a quarter of them are drawn to have any.
    inputs = [task.sample(rng, 75, config.max_len), task.sample_balanced(rng, 25, config.max_len)]
    tokens = np.concatenate(inputs)  # (100, 11): the signal, and then ten letters
    counts = torch.from_numpy(task.label(tokens))  # (100, 1)

    logits = model(torch.from_numpy(tokens))  # (100, 1, 11): a score for each count from 0 to 10
    loss = F.cross_entropy(logits[:, 0], counts[:, 0])

    optimizer.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    schedule.step()
    if step % 200 == 0:
        print(f"step {step}: loss {loss.item():.4f}")

print(evaluate(model, task))  # on all 177,147 inputs
