"""The histogram task of Behrens et al., with their model and their training.

    python examples/histogram_paper.py --hidden 32 --seed 0 --savepath lightning_logs/paper

Each position's label is how often its token occurs: ABBAC gives 2, 2, 2, 2, 1. The set-up is that
of github.com/SPOC-group/counting-attention. The last line printed is the accuracy per position.
"""

import argparse
import json

import torch
from torch import Tensor, nn

import signal_task

TOKENS, LENGTH, MLP_WIDTH = 64, 10, 64


class DotProductModel(nn.Module):
    """MLP(X + softmax(XQ (XK)ᵀ / √d) X), with no positions and no normalisation."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(TOKENS, width)
        self.query = nn.Linear(width, width, bias=False)
        self.key = nn.Linear(width, width, bias=False)
        self.mlp = nn.Sequential(
            nn.Linear(width, MLP_WIDTH), nn.ReLU(), nn.Linear(MLP_WIDTH, LENGTH + 1)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.embed(tokens)  # (batch, length, width)
        mixed, _weights = signal_task.attend(self.query(x), self.key(x), x)
        return self.mlp(x + mixed)  # (batch, length, classes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hidden", type=int, default=32, help="the width d")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--savepath", default="lightning_logs")
    parser.add_argument("--steps", type=int, default=156_500)
    args = parser.parse_args()
    try:
        config = signal_task.Config(
            task="histogram", vocab_size=TOKENS, max_len=LENGTH, batchsize=32, balanced=0,
            lr=1e-3, beta1=0.9, beta2=0.98, eps=1e-9, warmup=0, decay=0, clip=0,  # plain Adam
            log_every=1000, val_every=10_000, save_every=10_000, threads=1, **vars(args),
        )  # fmt: skip
        torch.manual_seed(config.seed)
        run = signal_task.train(config, model=DotProductModel(config.hidden))
    except ValueError as error:  # a setting or a folder that cannot be used
        parser.exit(2, f"error: {error}\n")
    fresh = run.evaluate(samples=30_000)
    print(json.dumps({"accuracy": round(fresh.token_accuracy, 4)}))


if __name__ == "__main__":
    main()
