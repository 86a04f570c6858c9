"""A training step of `compare` beside a bare loop's: `python -m benchmarks.stepping`.

Both draw their batches and train the same model. They take turns in one process, so that a
drifting machine is the same for both.
"""

import tempfile
import time
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback
from torch.nn import functional as F

import signal_task
from signal_task.build import build_model
from signal_task.config import Config
from signal_task.sweeps.comparison import SKILLS
from signal_task.system.machine import tune_process

TURN = 50  # steps


class BareLoop(Callback):
    """After each of our turns, it takes one of its own."""

    def __init__(self, config: Config) -> None:
        self.config, self.task = config, signal_task.make_task(config)
        self.model, self.rng = build_model(config, self.task), np.random.default_rng(0)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), config.lr, fused=True)
        self.ours, self.bare, self.since = 0.0, 0.0, 0.0

    def on_train_batch_end(self, trainer: Any, *_: Any) -> None:
        if trainer.global_step % TURN:
            return
        start = time.process_time()
        for _step in range(TURN):
            self.step()
        if self.since:  # The first turn of each warms up.
            self.ours += start - self.since
            self.bare += time.process_time() - start
        self.since = time.process_time()

    def step(self) -> None:
        kind, length = self.task.answer_kind, int(self.rng.choice(self.task.lengths))
        rows = kind.rows(self.task.sample(self.rng, self.config.batchsize, length))
        logits, labels = self.model(torch.from_numpy(rows)), torch.from_numpy(kind.labels(rows))
        self.optimizer.zero_grad()
        F.cross_entropy(logits.flatten(0, 1), labels.flatten()).backward()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimizer.step()


def main() -> None:
    tune_process()
    for task in SKILLS:
        config = Config(task=task, heatmaps=0, val_every=800, threads=1)
        with tempfile.TemporaryDirectory() as folder:
            loop = BareLoop(config)
            signal_task.train(config, savepath=folder, callbacks=[loop], verbose=False)
        print(f"{task}: {loop.ours / loop.bare:.2f} times the bare loop")


if __name__ == "__main__":
    main()
