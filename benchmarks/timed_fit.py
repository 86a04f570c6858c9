"""Trains once in this process and prints JSON: start, end, peak memory, wrong inputs.

`python -m benchmarks.timed_fit ours|baseline <train.py's flags>`; the baseline takes only --seed.
Imports are outside the clock for both. Building the model and the Trainer is inside it.
"""

import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

from signal_task.cli import parse
from signal_task.commands.flags import given_settings
from signal_task.config import Config
from signal_task.config.resolve import Layer, resolve
from signal_task.runs.config_files import read_layer
from signal_task.system.machine import tune_process

Training = Callable[[Config], Any]  # returns the trained model


def import_ours() -> Training:
    import signal_task.training.launch

    def train(config: Config) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            return signal_task.train(config, savepath=folder, verbose=False).model

    return train


def import_baseline() -> Training:
    from benchmarks import baseline

    return lambda config: baseline.train(config.seed)


def wrong_inputs(model: Any) -> int:
    import torch

    torch.set_grad_enabled(False)
    every = torch.cartesian_prod(*[torch.arange(3)] * 11)
    answers = torch.cat([model(tokens)[:, 0].argmax(-1) for tokens in every.split(400)])
    return int((answers != (every[:, 1:] == every[:, :1]).sum(1)).sum())


def main() -> None:
    who, *flags = sys.argv[1:]
    tune_process()  # for both, and before torch is imported, as in train.py
    train = import_baseline() if who == "baseline" else import_ours()
    import torch

    torch.optim.Adam([torch.zeros(1)]).step()  # the first optimiser imports a second's worth
    args = parse(flags, "train")
    config = resolve(read_layer(args.config), Layer("a flag", given_settings(args)))
    print("ready", flush=True)
    sys.stdin.readline()  # so that runs which take turns start together
    start, model, end = time.time(), train(config), time.time()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    wrong = wrong_inputs(model) if config.max_len == 10 else None
    print(json.dumps({"start": start, "end": end, "megabytes": peak / 1e6, "wrong": wrong}))


if __name__ == "__main__":
    main()
