"""The model that is scored is the one that was trained, and it sees only what it may."""

import pytest
import pytorch_lightning as pl
import torch
from helpers import as_run, random_tokens, refused, stop_at, tiny, untrained
from pytorch_lightning.callbacks import LambdaCallback
from torch import nn
from torch.testing import assert_close

import signal_task
from signal_task import Mixer, Positions, SignalData, SignalModule
from signal_task.analysis.exam import sit_exam
from signal_task.errors import RunError
from signal_task.registry import MIXERS
from signal_task.views.scores import unseen_mean

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # a stock Trainer's advice
ATTENTION = "encoder.layers.0.attention."


def test_a_stack_starts_on_a_blend_and_ends_on_the_model_that_answers(tmp_path):
    whole = []

    def watch(_trainer, module):
        tap = module.model.get_submodule(ATTENTION + "mixer.actions")
        tap.register_forward_hook(
            lambda x, _, y: whole.append(y.equal(y.round())) if x.training else None
        )

    config, callback = tiny(task="first_token", mixer="stack"), LambdaCallback(on_train_start=watch)
    run = signal_task.train(config, savepath=tmp_path, callbacks=[callback], verbose=False)
    assert not any(whole[:26]) and whole[28:] == [True, True]
    tokens = random_tokens(steps=4)
    assert_close(run.model.eval()(tokens), run.model.train()(tokens))


@pytest.mark.slow
def test_a_stack_that_learns_the_first_token_is_scored_so(tmp_path):
    run = signal_task.train(task="first_token", mixer="stack", seed=100, steps=500, folder=tmp_path)
    assert run.evaluate(200).token_accuracy >= run.metrics["accuracy/train"] - 0.02 > 0.9


def test_a_subclass_of_the_stack_has_its_weights_used(registries):
    type(
        "Idle", (MIXERS["stack"],), {"name": "idle", "weights": lambda s, q, k, x, m: 0 * q @ k.mT}
    )
    model, tokens = untrained(mixer="idle")[0], random_tokens()
    assert_close(model(tokens), signal_task.record(model, tokens)[0])


@pytest.mark.parametrize("shut", [-1e9, -torch.inf])
@pytest.mark.parametrize("name", ["forgetting", "decay", "gated_delta", "gla", "kda"])
def test_after_a_shut_gate_the_weights_are_those_of_a_fresh_start(name, shut):
    model, tokens = untrained(mixer=name)[0], random_tokens()

    def close(log_keep):
        log_keep[:, :, 4] = shut

    with signal_task.patch(model, {ATTENTION + "mixer.log_keep": close}):
        weights = signal_task.record(model, tokens)[1][ATTENTION + "weights"]
    fresh = signal_task.record(model, tokens[:, 4:])[1][ATTENTION + "weights"]
    assert_close(weights[:, :, 4:], nn.functional.pad(fresh, (4, 0)))


def test_a_key_with_an_endless_score_takes_what_is_left_of_the_stick():
    model, tokens = untrained(mixer="stick_breaking")[0], random_tokens()

    def raise_key(scores):
        scores[..., 4] = torch.inf

    with signal_task.patch(model, {ATTENTION + "scores": raise_key}):
        weights = signal_task.record(model, tokens)[1][ATTENTION + "weights"][:, :, 5:]
    assert not weights[..., :4].any()
    assert_close(weights.sum(-1), torch.ones(weights.shape[:-1]))


def test_logits_that_are_nan_are_no_answer():
    model, task = untrained(task="prefix_parity", max_len=8)
    model.decoder.register_forward_hook(lambda _, __, y: y * torch.nan if y.size(1) > 20 else y)
    run = as_run(model, task)
    fine, broken = rows = run.evaluate_lengths([16, 64])
    assert "NaN" in broken.note and not broken.scores
    assert unseen_mean(rows, task)["token_accuracy"] == fine.scores["uniform"].token_accuracy / 2
    assert sit_exam(model, task, 64)["accuracy"] is None
    for ask in (run.example, run.predict):
        with pytest.raises(RunError, match="NaN"):
            ask("01" * 20)


class AcrossTheBatch(Mixer):
    def __init__(self, config):
        super().__init__(config)
        self.gru = nn.GRU(config.hidden, config.hidden)

    def forward(self, x):
        return self.gru(x)[0]


class OpensLater(Mixer):
    def __init__(self, config):
        super().__init__(config)
        self.gate = nn.Parameter(torch.zeros(()))

    def forward(self, x):
        return self.gate * x.roll(-1, 1)


@pytest.mark.parametrize("task", ["cups", "signal", "copy"])
@pytest.mark.parametrize(
    ("kind", "cause"), [(AcrossTheBatch, "batch_first"), (OpensLater, "looks at later tokens")]
)
def test_a_mixer_that_sees_too_much_gets_no_score(registries, tmp_path, task, kind, cause):
    type("Slip", (kind,), {"name": "slip"})
    flags = "--task", task, "--mixer", "slip", "--causal", "--steps", 3, "--savepath", tmp_path
    assert cause in refused("train", *flags)


def test_nor_does_a_scheme_on_a_task_that_writes_no_answer(registries, tmp_path):
    hook = {"rescore": lambda self, scores, query: scores + scores.roll(-1, -2)}
    type("Blur", (Positions,), {"name": "blur"} | hook)
    flags = "--task", "cups", "--pos_enc", "blur", "--savepath", tmp_path
    assert "looks at later tokens" in refused("train", *flags)


def test_a_long_stack_is_refused_for_its_memory(monkeypatch):
    monkeypatch.setattr("signal_task.memory.free_bytes", lambda: 16 * 10**9)
    flags = "--task", "cups", "--max_len", 10_000, "--heatmaps", 0, "--dry_run"
    assert "GB of memory" in refused("train", "--mixer", "stack", *flags)


def test_an_extended_run_does_not_go_back_to_short_inputs(tmp_path):
    config, lengths = tiny(task="cups", min_len=1, max_len=40, curriculum=0.9, steps=20), []
    watch = LambdaCallback(on_train_batch_start=lambda t, m, x, i: lengths.append(x[0].size(1)))
    first = signal_task.train(config, folder=tmp_path, verbose=False)
    trainer = pl.Trainer(
        max_steps=400,
        callbacks=[watch, stop := LambdaCallback()],
        logger=False,
        default_root_dir=tmp_path / "stock",
    )
    stop.on_train_batch_end = lambda fitter, *_: setattr(fitter, "should_stop", len(lengths) >= 20)
    trainer.fit(SignalModule(config), SignalData(config), ckpt_path=first.checkpoint.path)
    with pytest.raises(KeyboardInterrupt):
        signal_task.train(resume=first, steps=400, callbacks=[watch, stop_at(40)], verbose=False)
    assert lengths[:20] == lengths[20:40] and max(lengths[:20]) > 30
    assert signal_task.open_run(tmp_path).config.ramp_steps == 20
