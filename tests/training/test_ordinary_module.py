"""The module beside what a stock LightningModule does, and beside an unbroken run."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
import pytorch_lightning as pl
import torch
from helpers import batches_of, flat, stop_at, tiny, weights
from pytorch_lightning.callbacks import (
    BatchSizeFinder,
    LambdaCallback,
    StochasticWeightAveraging,
    WeightAveraging,
)
from pytorch_lightning.tuner import Tuner
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from test_stock_trainer import CONFIG, Watch, elsewhere, fitted, trainer  # noqa: F401
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close
from torch.utils.data import DataLoader, TensorDataset

import signal_task
from signal_task import Heatmaps, SignalData, SignalModule

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # a stock Trainer's advice


def train(config=None, **options):
    return signal_task.train(config, verbose=False, **options)


def loader(batch, size=16):
    return DataLoader(TensorDataset(*batches_of(CONFIG, 2)[batch]), size)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return train(CONFIG, savepath=tmp_path_factory.mktemp("unbroken"), snapshots=4)


@pytest.mark.parametrize(("limit", "steps"), [
    ({"min_epochs": 5}, 50), ({"min_steps": 43}, 43), ({"min_epochs": 1}, 30),
    ({"max_epochs": -1}, 30), ({"max_epochs": 4}, 40), ({"max_steps": 12, "min_epochs": 5}, 12),
    ({"limit_train_batches": 4}, 30), ({"accumulate_grad_batches": 3}, 30),
])  # fmt: skip
def test_limits(limit, steps):
    module, fitter = fitted(**limit)
    assert fitter.global_step == steps and module.step == steps
    assert signal_task.open_run(fitter.log_dir).config.steps == max(30, steps)


@pytest.mark.parametrize("limit", [{"max_epochs": 1000}, {"max_time": {"hours": 1}}])
def test_a_distant_limit_is_the_trainers_too_and_the_model_goes_on_learning(limit):
    def stop(fitter, *_):
        fitter.should_stop = fitter.global_step == 45

    _, fitter = fitted(callbacks=[LambdaCallback(on_train_batch_end=stop)], **limit)
    assert fitter.global_step == 45 and fitter.optimizers[0].param_groups[0]["lr"] > 0


@pytest.mark.parametrize(("limit", "steps"), [({"max_steps": 20}, 20), ({}, 30)])
def test_the_batch_size_that_is_found_is_used_and_recorded(limit, steps):
    finder = BatchSizeFinder(batch_arg_name="batchsize", max_trials=2)
    _, fitter = fitted(callbacks=[finder, watch := Watch()], **limit)
    assert [len(batch) for batch in watch.batches] == [finder.optimal_batch_size] * steps
    assert signal_task.open_run(fitter.log_dir).config.batchsize == len(watch.batches[0]) != 16


def test_data_that_missed_the_tuning_is_refused():
    module, fitter = SignalModule(CONFIG), trainer()
    Tuner(fitter).scale_batch_size(
        module, datamodule=SignalData(CONFIG), batch_arg_name="batchsize", max_trials=1
    )
    with pytest.raises(ValueError, match=r"batchsize is .* in the module and 16 in the data"):
        fitter.fit(module, SignalData(CONFIG))


def test_swa_on_a_default_trainer_equals_swa_with_those_epochs():
    averaged, limited = (
        flat(fitted(callbacks=[StochasticWeightAveraging(0.01)], **limit)[0])
        for limit in ({}, {"max_epochs": 3})
    )
    assert averaged.equal(limited) and not averaged.equal(flat(fitted()[0]))


@pytest.mark.parametrize(
    "change",
    [{"seed": 1}, {"weight_decay": 0.5}, {"beta2": 0.5}, {"causal": True}, {"holdout": 0.5}],
)
def test_a_resume_under_other_settings_is_refused(unbroken, change):
    with pytest.raises(ValueError, match=f"{next(iter(change))} is .* in the checkpoint"):
        fitted(replace(CONFIG, **change), ckpt_path=unbroken.path / "snapshots/step_000014.ckpt")


def test_data_of_another_split_is_refused_but_another_length_may_be_tested():
    config = tiny(holdout=0.5, pos_enc="marker")
    with pytest.raises(ValueError, match="seed is 0 in the module and 1 in the data"):
        trainer().fit(SignalModule(config), SignalData(replace(config, seed=1)))
    module, tokens = SignalModule(config), torch.cartesian_prod(*[torch.arange(3)] * 3)
    (scores,) = trainer().test(module, SignalData(replace(config, max_len=2)))
    counts = (tokens[:, 1:] == tokens[:, :1]).sum(1)
    expected = torch.nn.functional.cross_entropy(module(tokens)[:, 0], counts)
    assert scores["loss/test"] == pytest.approx(expected.item())


def test_the_trainers_clipping_is_what_is_recorded():
    assert signal_task.open_run(fitted(gradient_clip_val=0.25)[1].log_dir).config.clip == 0.25


def dropping():
    torch.manual_seed(0)
    return nn.Sequential(nn.Embedding(3, 8), nn.Flatten(), nn.Dropout(0.5), nn.Linear(40, 5))


@pytest.mark.parametrize("step", [10, 12])
@pytest.mark.parametrize(
    "options", [lambda: {"callbacks": [WeightAveraging()]}, lambda: {"model": dropping()}],
    ids=["averaging", "dropout"],
)  # fmt: skip
def test_a_resume_loses_no_state(options, step):
    first = options()
    with pytest.raises(KeyboardInterrupt):
        train(CONFIG, **first | {"callbacks": [*first.get("callbacks", []), stop_at(step)]})
    resumed, whole = (
        train(resume="lightning_logs/version_0", **options()),
        train(CONFIG, **options()),
    )
    assert flat(resumed.model).equal(flat(whole.model))
    curves = [EventAccumulator(str(x.path)).Reload().Scalars("loss/val") for x in (resumed, whole)]
    assert [x.step for x in curves[0]] == [x.step for x in curves[1]] == [10, 20, 30]


@pytest.mark.parametrize("step", [10, 14])
def test_a_second_fit_carries_on(unbroken, step):
    module, fitter = fitted(max_steps=step)
    fitter.fit_loop.epoch_loop.max_steps = 30
    fitter.fit(module, SignalData(CONFIG))
    assert flat(module).equal(flat(unbroken.model))


def test_start_is_for_one_fit_and_keeps_edits(unbroken):
    start = signal_task.open_run(unbroken.path / "snapshots/step_000014.ckpt").checkpoint
    edited = start.model.encoder.embed.weight.requires_grad_(False).fill_(0.5)
    module, fitter = fitted(module=SignalModule(CONFIG, start=start))
    trained = flat(module)
    fitter.test(module, SignalData(CONFIG))
    assert flat(module).equal(trained) and module.step == 30 and (edited == 0.5).all()


def test_a_fitted_module_can_be_pickled():
    module, _ = fitted()
    twin = pickle.loads(pickle.dumps(module))
    assert flat(twin).equal(flat(module)) and (twin.config, twin.step) == (CONFIG, 30)


class WithCfg(SignalModule):
    def __init__(self, cfg, extra=1, task=None, where=Path()):
        super().__init__(cfg, task)
        self.save_hyperparameters()
        self.width = cfg.hidden * extra


def test_a_subclass_that_saves_its_own_arguments():
    module, fitter = fitted(module=WithCfg(CONFIG, extra=3))
    loaded = WithCfg.load_from_checkpoint(fitter.log_dir)
    assert loaded.width == 24 and flat(loaded).equal(flat(module))
    assert weights(fitter.log_dir).equal(flat(module))


def test_hparams_file(tmp_path):
    _, fitter = fitted()
    text = (tmp_path / fitter.log_dir / "hparams.yaml").read_text()
    (tmp_path / "other.yaml").write_text(text.replace("lr: 0.01", "lr: 0.25"))
    assert SignalModule.load_from_checkpoint(fitter.log_dir, hparams_file="other.yaml").lr == 0.25


def test_any_number_of_loaders_in_every_loop():
    module, fitter, loaders = SignalModule(CONFIG), trainer(), [loader(0), loader(1)]
    fitter.fit(module, {"a": loader(0), "b": loader(1)}, loaders)
    joined = TensorDataset(*map(torch.cat, zip(*(x.dataset.tensors for x in loaders), strict=True)))
    trainer().fit(twin := SignalModule(CONFIG), DataLoader(joined, 32))
    assert_close(flat(module), flat(twin), atol=1e-4, rtol=0)
    scores = dict(fitter.callback_metrics) | fitter.test(module, loaders)[0]
    for i, ((answers,), each) in enumerate(
        zip(fitter.predict(module, loaders), loaders, strict=True)
    ):
        tokens, labels = each.dataset.tensors
        loss = F.cross_entropy(module(tokens)[:, 0], labels[:, 0]).item()
        assert answers.equal(module.model.predict(tokens))
        for split in ("val", "test"):
            assert scores[f"loss/{split}/dataloader_idx_{i}"] == pytest.approx(loss, abs=1e-5)


@pytest.mark.parametrize("wrap", [lambda x: torch.compile(x, backend="eager"), nn.Sequential])
def test_wrapping_changes_nothing(wrap):
    config = tiny(readout="sum", pos_enc="marker", steps=10)
    module = SignalModule(config)
    module.model = wrap(module.model)
    assert flat(fitted(config, module)[0]).equal(flat(fitted(config)[0]))


def test_a_compiled_model_is_drawn_saved_and_resumed_as_ours(unbroken):
    module = SignalModule(CONFIG)
    module.model = torch.compile(module.model, backend="eager")
    path = unbroken.path / "snapshots/step_000014.ckpt"
    _, fitter = fitted(module=module, ckpt_path=path, callbacks=[Heatmaps(1)])
    assert flat(SignalModule.load_from_checkpoint(fitter.log_dir)).equal(flat(unbroken.model))
    assert EventAccumulator(fitter.log_dir).Reload().Tags()["images"]


def test_a_model_of_ones_own_is_scored_by_length_and_called_so():
    class Mean(nn.Embedding):
        def forward(self, tokens):
            return super().forward(tokens).mean(1)

    run = train(CONFIG, model=Mean(3, 5))
    assert "a model of your own" in repr(run) and "attention" not in repr(run)
    assert run.evaluate_lengths([2, 9], samples=50)[1].scores["uniform"].inputs == 50


def test_heatmaps_after_a_validation():
    module, fitter = (
        SignalModule(CONFIG),
        trainer(callbacks=[Heatmaps(5)], enable_autolog_hparams=False),
    )
    fitter.validate(module, SignalData(CONFIG))
    fitter.fit(module, SignalData(CONFIG))
    assert EventAccumulator(fitter.log_dir).Reload().Images("position_norms")[0].step == 1


def test_runs_in_threads_equal_a_run_alone(unbroken):
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(train, [CONFIG] * 3))
    assert all(flat(run.model).equal(flat(unbroken.model)) for run in runs)


def test_complex_weights():
    class Waves(nn.Module):
        def __init__(self):
            super().__init__()
            self.table = nn.Parameter(torch.ones(3, 5, dtype=torch.complex64))

        def forward(self, tokens):
            return self.table[tokens].sum(1).abs()

    assert (train(CONFIG, model=Waves()).model.table != 1).all()


def test_the_other_lightning_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightning.pytorch", pl)
    with pytest.warns(UserWarning, match="use pytorch_lightning.Trainer"):
        SignalModule(CONFIG)


def test_a_sum_readout_in_half_precision():
    config = tiny(readout="sum", pos_enc="marker")
    with pytest.raises(ValueError, match="16-true"):
        fitted(config, precision="16-true")
    for precision, eps in [("bf16-true", 1e-8), ("16-true", 1e-4)]:
        assert flat(fitted(replace(config, eps=eps), precision=precision)[0]).isfinite().all()


def test_a_validation_has_a_draw_of_random_positions_for_each_batch_and_repeats():
    module, seen = SignalModule(config := tiny(random_positions=50)), []
    torch.nn.init.normal_(module.model.encoder.scheme.table)
    module.model.encoder.positions.register_forward_hook(lambda *x: seen.append(x[2].sum().item()))
    assert trainer().validate(module, SignalData(config)) == trainer().validate(
        module, SignalData(config)
    )
    # There are only 243 inputs, and a batch has 20.
    assert len(set(seen)) == 13 and module.model.encoder.random_ids.turn == 0
