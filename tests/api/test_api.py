import io
import logging
import os
import random
import signal
import warnings

import numpy as np
import pytest
import pytorch_lightning as pl
import torch
from helpers import flat, tiny, weights
from matplotlib.figure import Figure
from torch import nn

import signal_task
from signal_task import SignalData, SignalModule


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class At(pl.Callback):
    def __init__(self, step, act):
        self.step, self.act = step, act

    def on_train_batch_end(self, trainer, *_):
        if trainer.global_step == self.step:
            self.act()


def test_a_run_answers_scores_explains_and_draws(solved_run):
    run = signal_task.open_run(solved_run)
    assert (run.path, run.config.hidden, run.task.name) == (solved_run, 48, "signal")
    assert run.predict("BABBCAACBBA") == run.predict("b a b b c a a c b b a") == [4]
    assert repr(run.evaluate()).startswith("0 wrong of 177,147")
    assert "step 260 of 260" in repr(run) and "right on 100.0%" in repr(run.explain(500))
    figure = run.plot("BABBCAACBBA")
    assert isinstance(figure, Figure) and figure._repr_png_().startswith(b"\x89PNG")
    drawn = figure.axes[0].images[0].get_array().data
    assert drawn == pytest.approx(run.example("BABBCAACBBA").attention)


def test_a_preset_a_file_and_a_config_give_one_run(tmp_path):
    first = signal_task.train("fast", steps=5, seed=1, savepath="runs", heatmaps=0)
    assert (first.path.as_posix(), first.config.lr) == ("runs/version_0", 0.03)
    for config in (first.path / "config.yaml", first.config):
        assert weights(signal_task.train(config).path).equal(flat(first.model))


@pytest.mark.parametrize(("call", "cause"), [
    (lambda: signal_task.train("fsat"), "did you mean fast"),
    (lambda: signal_task.train(hiden=3), "did you mean hidden"),
    (lambda: signal_task.train(steps=0), "steps must be"),
    (lambda: signal_task.open_run("absent"), "does not exist"),
])  # fmt: skip
def test_errors_are_exceptions(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_ctrl_c_saves_and_raises_and_the_run_resumes():
    interrupt = At(12, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt, match="step 12 of 30"):
        signal_task.train(tiny(), callbacks=[interrupt])
    resumed = signal_task.train(resume="lightning_logs/version_0")
    assert flat(resumed.model).equal(flat(signal_task.train(tiny()).model))


def process_state():
    return {
        "threads": torch.get_num_threads(),
        "keeps denormals": bool(torch.tensor(1e-39).mul(1.0)),
        "signals": [signal.getsignal(x) for x in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)],
        "levels": [logging.getLogger(x).level for x in ("pytorch_lightning", "lightning_fabric")],
        "random": [random.getstate(), np.random.get_state()[1].tolist()],
        "torch": [torch.get_rng_state().tolist(), torch.is_grad_enabled()],
        "variables": dict(os.environ),
        "warnings": list(warnings.filters),
    }


@pytest.mark.parametrize("fails", [False, True])
def test_the_callers_process_is_left_as_it_was(fails):
    signal_task.train(tiny(steps=1))  # imports, which may add warning filters
    before, during = process_state(), []
    if fails:
        with pytest.raises(ZeroDivisionError):
            signal_task.train(tiny(threads=2), callbacks=[At(3, lambda: 1 / 0)])
    else:
        note = At(3, lambda: during.append(process_state()))
        run = signal_task.train(tiny(threads=2), callbacks=[note])
        run.evaluate(), run.explain(100), run.plot(), signal_task.open_run(run.path)
        assert during[0]["threads"] == 2 != before["threads"]
    assert process_state() == before


def test_the_callers_modes_do_not_change_a_run():
    expected = flat(signal_task.train(tiny()).model)
    torch.set_default_dtype(torch.float64)
    try:
        with torch.no_grad():
            assert flat(signal_task.train(tiny()).model).equal(expected)
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def test_dir_lists_the_public_names():
    names = dir(signal_task)
    assert {"train", "open_run", "load", "Config", "SignalModule", "Heatmaps"} <= set(names)
    assert all(getattr(signal_task, x).__name__ == x for x in names if x != "DIGITS")


def own_model():
    torch.manual_seed(0)
    return nn.Sequential(
        nn.Embedding(3, 8), nn.Flatten(), nn.Linear(40, 64), nn.ReLU(), nn.Linear(64, 5)
    )


def test_a_model_of_ones_own_trains_is_scored_and_opens_again():
    config = tiny(steps=300, batchsize=64, val_every=300)
    module = SignalModule(config, model=own_model())
    pl.Trainer(accelerator="cpu").fit(module, SignalData(config))
    assert signal_task.evaluate(module.model, module.task).accuracy > 0.95
    run = signal_task.train(config, model=own_model())
    assert flat(signal_task.open_run(run.path, own_model()).model).equal(flat(module))
    assert run.predict("BBABB") == [3] and run.prove().verdict == "unsupported"
    with pytest.raises(ValueError, match="model of your own"):
        signal_task.load(run.path)
    with pytest.raises(ValueError, match=r"logits \(16, 5, 8\)"):
        signal_task.train(tiny(), model=nn.Embedding(3, 8))


def test_a_path_that_the_terminal_cannot_show_is_escaped(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdout", out := io.TextIOWrapper(io.BytesIO(), "ascii"))
    signal_task.train(steps=1, heatmaps=0, savepath=tmp_path / "é")
    assert rb"\xe9" in out.buffer.getvalue()
