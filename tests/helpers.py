import csv
import io
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import replace
from itertools import chain, islice, repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import signal_task
from signal_task.build import build_model
from signal_task.checkpoints import Checkpoint
from signal_task.cli import main
from signal_task.config.resolve import Config, Layer, resolve
from signal_task.config.values import coerce_all
from signal_task.runs.config_files import read_layer
from signal_task.runs.migrations import WITHOUT_RECIPE
from signal_task.sweeps.jobs import plan_trials
from signal_task.tasks import make_task

ROOT = Path(__file__).parents[1]
TINY = ("--steps", 30, "--hidden", 8, "--max_len", 4, "--batchsize", 16, "--heatmaps", 1)
PLAIN = ("pos_enc", "heads", "num_enc_layers", "readout", "mlp_ratio", "stagger", "position_base")


class Result(NamedTuple):
    code: int
    out: str
    err: str


def cli(*words):
    """Run a command in this process, which saves importing Lightning again."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        code = main([str(word) for word in words])
    return Result(code, out.getvalue(), err.getvalue())


def succeeds(*words):
    result = cli(*words)
    assert result.code == 0, result.err
    return result.out


def refused(*words, code=2):
    """The one line with which the command fails."""
    result = cli(*words)
    assert (result.code, len(result.err.splitlines())) == (code, 1), result
    return result.err


def train(root, *flags):
    before = set(root.glob("version_*"))
    succeeds("train", "--savepath", root, *flags)
    (run,) = set(root.glob("version_*")) - before
    return run


def report(command, run, *flags):
    return json.loads(succeeds(command, "--ckpt", run, "--json", *flags))


@contextmanager
def started(*words, env=None, **options):
    """A real Python process. It and its children do not outlive the block."""
    # A shell's background job ignores Ctrl-C, and so would the child. A handler is not inherited.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(
        [sys.executable, *map(str, words)],
        env=os.environ | (env or {}),
        start_new_session=True,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": ROOT}
        | options,
    )
    try:
        yield process
    finally:
        if process.poll() is None:
            for member in [*psutil.Process(process.pid).children(recursive=True), process]:
                member.kill()
        process.wait()


def finish(process):
    out, err = process.communicate(timeout=240)
    return Result(process.returncode, out, err)


def python(*words, **options):
    with started(*words, **options) as process:
        return finish(process)


def wait_for(condition, process=None, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert process is None or process.poll() is None, finish(process)
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def saved_step(run):
    path = run / "checkpoints/last.ckpt"
    return torch.load(path, weights_only=True)["global_step"] if path.exists() else -1


def weights(run):
    return flat(signal_task.load(run))


def curve(run, tag):
    return [(point.step, point.value) for point in EventAccumulator(str(run)).Reload().Scalars(tag)]


def untrained(**settings):
    """A model with large random weights, so that whatever it can react to shows."""
    large = {"hidden": 16, "embed_std": 1, "pos_std": 1, "query_std": 1}
    if settings.get("task") in (*WITHOUT_RECIPE, "data") or "data" in settings:
        large |= {name: getattr(Config, name) for name in PLAIN}
        large |= {"heads": 2} if "mixer" in settings else {}
    config = resolve(Layer("test", large | coerce_all(settings), optional=True))
    task = make_task(config)
    model = build_model(config, task).eval()
    if config.pos_enc in ("t5", "cope", "clipped", "ends"):  # their tables start at zero
        for table in model.encoder.scheme.parameters():
            std = 1 / getattr(model.encoder.scheme, "SPEED", 1)
            torch.nn.init.normal_(table, 0, std, torch.Generator().manual_seed(config.seed))
    task.config = config
    return model, task


@torch.no_grad()
def greedy(model, task, prompt):
    """One token at a time, on the text so far and nothing more."""
    kind, answer = task.answer_kind, []
    text = [*prompt, len(task.symbols)] if task.separated else [*prompt]
    longest = kind.limit(kind.input_length(len(prompt)))
    while len(answer) < longest and kind.end not in answer:
        answer.append(model(torch.tensor([text + answer]))[0, -1].argmax().item())
    return answer


def tiny(**settings):
    """`TINY` as a config, with positions."""
    flags = {flag[2:]: value for flag, value in zip(TINY[::2], TINY[1::2], strict=True)}
    flags = coerce_all(flags | {"pos_enc": "learned", "val_every": 10, "heatmaps": 0})
    return resolve(Layer("test", flags | coerce_all(settings), optional=True))


def flat(model):
    return torch.nn.utils.parameters_to_vector(model.parameters()).detach()


def random_tokens(size=32, steps=11, seed=0):
    return torch.randint(3, (size, steps), generator=torch.Generator().manual_seed(seed))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def random_machine(seed, states=4, symbols=3, inputs=1, outputs=3):
    """Defines the task "drawn". A test that calls this needs the fixture `registries`."""
    rng = np.random.default_rng(seed)
    targets, results = (
        rng.integers(n, size=(states, *[symbols] * inputs)) for n in (states, outputs)
    )

    class Drawn(signal_task.Machine):
        name, start = "drawn", 0

        def step(self, state, *column):
            return int(targets[state, *column]), int(results[state, *column])

    Drawn.inputs = [range(symbols)] * inputs
    return Drawn


def with_model(run, model):
    return signal_task.Run(replace(run.checkpoint, model=model))


def as_run(model, task):
    return signal_task.Run(Checkpoint(Path("model.ckpt"), task.config, task, model, 1, {}))


def code_of(page):
    return "\n".join(re.findall(r"(?s)```python\n(.*?)```", (ROOT / page).read_text("utf-8")))


def every_input(task):
    return task.source.numbered(np.arange(task.source.count(task.max_len)), task.max_len)


def stop_at(step):
    from pytorch_lightning.callbacks import LambdaCallback

    def act(fitter, *_):
        if fitter.global_step == step:
            signal.raise_signal(signal.SIGINT)

    return LambdaCallback(on_train_batch_end=act)


def validation_batches(config):
    return list(signal_task.SignalData(config).val_dataloader())


def random_turing(seed):
    """Defines the task "tape", with all three moves. It needs the fixture `registries`."""
    rng = np.random.default_rng(seed)
    states, symbols = 2 + seed % 3, 2 + seed % 2
    table = {
        key: (int(rng.integers(symbols)), str(rng.choice([*"LLRRS"])), int(rng.integers(states)))
        for key in np.ndindex(states, symbols)
        if key == (0, 0) or rng.random() < 0.85
    }
    parts = {"name": "tape", "symbols": range(symbols), "blank": 0, "start": 0}
    return type("Tape", (signal_task.TuringMachine,), parts | {"step": lambda _, *x: table.get(x)})


def true_text(task, text):
    prompt = task.parse(text)
    return task.answer_kind.text(task.answer_kind.true_answer(prompt), prompt)


def batches_of(config, count):
    """The first training batches, as a Trainer gets them."""
    loader = signal_task.SignalData(config).train_dataloader()
    return list(islice(chain.from_iterable(repeat(loader)), count))


def read_config(path):
    return read_layer(path).values


def typed(task, row):
    return task.format(task.answer_kind.inputs(row))


def plan_jobs(sweep, out):
    return [job for trial in plan_trials(sweep, out) for job in trial.jobs]


def csv_rows(file):
    with file.open(encoding="utf-8-sig") as lines:
        return list(csv.DictReader(lines))
