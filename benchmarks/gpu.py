"""What a GPU gains: `python -m benchmarks.gpu`, on a machine that has one.

If the package `fla` is there, its own `GatedDeltaNet` layer is timed too, as a plugin would be.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import torch
from pytorch_lightning import Callback
from torch import Tensor

import signal_task
from signal_task import Config, Mixer, make_task
from signal_task.build import build_model
from signal_task.system.machine import tune_process
from signal_task.training.replay import lane_for
from signal_task.training.reproducibility import exact_gpu
from signal_task.training.together import Drawn, Slot

DEVICE, LANES, STEPS = torch.device("cuda" if torch.cuda.is_available() else "cpu"), 16, 200


class FlaGatedDelta(Mixer):
    name, left_to_right = "fla_gated_delta", True

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        sizes = {"num_heads": config.heads, "head_dim": config.hidden // config.heads}
        self.layer = import_module("fla.layers").GatedDeltaNet(config.hidden, **sizes)

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
            return self.layer(x)[0].to(x.dtype)


def seconds(work: Callable[[], object]) -> float:
    torch.get_device_module(DEVICE).synchronize()
    start = time.perf_counter()
    work()
    torch.get_device_module(DEVICE).synchronize()
    return time.perf_counter() - start


def plain_step(config: Config) -> float:
    task = make_task(config)
    model, batches = build_model(config, task).to(DEVICE), Drawn.of(config, task).training
    optimizer = torch.optim.AdamW(model.parameters(), config.lr, fused=True)

    def loop() -> None:
        for tokens, labels in batches:
            optimizer.zero_grad()
            logits = model(tokens.to(DEVICE)).flatten(0, 1)
            torch.nn.functional.cross_entropy(logits, labels.to(DEVICE).flatten()).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()

    loop()  # Any kernels are compiled now.
    return seconds(loop) / STEPS


@exact_gpu(True)
def step_among_many(config: Config) -> float:
    task = make_task(config)
    drawn, slots = Drawn.of(config, task), []
    for lane in (lane_for(DEVICE, print) for _ in range(LANES)):
        with lane.entered():
            slots.append(Slot(config, task, drawn, lane))

    def steps(numbers: range) -> None:
        for i in numbers:
            for slot in slots:
                with slot.lane.entered():
                    slot.steps[slot.tapes.shapes[i]]()

    steps(range(1))  # This captures them.
    return seconds(lambda: steps(range(1, STEPS))) / (STEPS - 1) / LANES


def main() -> None:
    tune_process()
    if DEVICE.type != "cuda":
        raise SystemExit("This needs a CUDA GPU.")
    print(f"On one {torch.cuda.get_device_name()}, with torch {torch.__version__}:")
    for mixer in ["softmax", "gated_delta", *["fla_gated_delta"] * bool(find_spec("fla"))]:
        config = Config(task="cups", mixer=mixer, steps=STEPS)
        plain, ours = plain_step(config), step_among_many(config)
        print(f"a step of {mixer}: {1000 * ours:.2f} ms, {ours / plain:.3f} × a plain loop's")
    with tempfile.TemporaryDirectory() as folder:

        def default_run(*callbacks: Callback) -> float:
            options: dict[str, Any] = {"pos_enc": "learned", "gpus": 1, "savepath": folder}
            return seconds(lambda: signal_task.train(callbacks=callbacks, verbose=False, **options))

        ordinary, replayed = default_run(Callback()), default_run()  # A callback stops replaying.
        print(f"the default run: {replayed:.1f} s, {replayed / ordinary:.2f} × with no replaying")
        words = "compare my_sigmoid --plugin examples/sigmoid.py --gpus 1 --out"
        command = [sys.executable, "-m", "signal_task", *words.split(), f"{folder}/compare"]
        whole = seconds(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))
        print(f"one name and the baseline at ten seeds: {whole:.0f} s")


if __name__ == "__main__":
    main()
