"""Our module and data under a Trainer that knows nothing of us."""

import csv

import pytest
import pytorch_lightning as pl
import torch
from helpers import batches_of, flat, report, succeeds, tiny, weights
from pytorch_lightning.callbacks import EarlyStopping, LearningRateMonitor, ModelCheckpoint
from pytorch_lightning.loggers import CSVLogger, TensorBoardLogger
from pytorch_lightning.tuner import Tuner
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.nn import functional as F
from torch.testing import assert_close
from torch.utils.data import DataLoader, TensorDataset

import signal_task
from signal_task import Heatmaps, SignalData, SignalModule
from signal_task.errors import DivergedError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # a stock Trainer's advice
CONFIG = tiny()


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def trainer(**options):
    return pl.Trainer(**{"accelerator": "cpu", "enable_progress_bar": False} | options)


def fitted(config=CONFIG, module=None, ckpt_path=None, **options):
    module, fitter = module or SignalModule(config), trainer(**options)
    fitter.fit(module, SignalData(config), ckpt_path=ckpt_path)
    return module, fitter


class Watch(pl.Callback):
    def __init__(self):
        self.batches, self.norms = [], []

    def on_train_batch_start(self, _trainer, _module, batch, _index):
        self.batches.append(batch[0].tolist())

    def on_train_batch_end(self, _trainer, module, *_):
        self.norms.append(torch.cat([x.grad.flatten() for x in module.parameters()]).norm().item())


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    return signal_task.train(CONFIG, savepath=tmp_path_factory.mktemp("ours"), verbose=False)


def test_a_default_trainer_equals_train_py_and_each_opens_the_others_checkpoints(ours):
    module, fitter = fitted(enable_progress_bar=True)
    assert (fitter.global_step, module.step, fitter.current_epoch) == (30, 30, 3)
    assert flat(module).equal(weights(ours.path))
    assert fitter.callback_metrics["loss/val"] == ours.metrics["loss/val"]

    saved = fitter.checkpoint_callback.best_model_path
    assert weights(saved).equal(flat(module))
    assert report("test", saved)["errors"] == ours.evaluate().errors
    assert "step 30 of 30" in succeeds("explain", "--ckpt", "lightning_logs/version_0")
    for path in (saved, ours.checkpoint.path):
        loaded = SignalModule.load_from_checkpoint(path)
        assert flat(loaded).equal(flat(module)) and loaded.config.hidden == 8


def test_the_steps_equal_a_plain_loop_with_adamw_and_clipping():
    config = tiny(steps=8, warmup=0, decay=0, clip=0.1, weight_decay=0.1, beta1=0.8)
    model, batches = SignalModule(config).model, batches_of(config, 8)
    optimizer = torch.optim.AdamW(model.parameters(), 0.01, (0.8, 0.99), weight_decay=0.1)
    for step in range(8):
        tokens, labels = batches[step]
        optimizer.zero_grad()
        F.cross_entropy(model(tokens)[:, 0], labels[:, 0]).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        optimizer.step()
    assert_close(flat(fitted(config)[0]), flat(model))


@pytest.mark.parametrize(
    ("limit", "steps"), [({"max_steps": 7}, 7), ({"max_steps": 45}, 45), ({"max_epochs": 2}, 20)]
)
def test_the_trainers_own_limit_holds(limit, steps):
    _, fitter = fitted(**limit)
    assert signal_task.open_run(fitter.log_dir).step == fitter.global_step == steps


@pytest.mark.parametrize("step", [7, 20, 21])
@pytest.mark.parametrize(
    "config", [CONFIG, tiny(random_positions=20, min_len=1, score_noise=1)], ids=["", "chance"]
)
def test_resuming_is_exact_from_anywhere_in_an_epoch(tmp_path, config, step):
    every = ModelCheckpoint(tmp_path, "{step}", every_n_train_steps=step, save_top_k=-1)
    unbroken, _ = fitted(config, callbacks=[every])
    resumed, fitter = fitted(config, ckpt_path=tmp_path / f"step={step}.ckpt")
    assert fitter.global_step == 30 and flat(resumed).equal(flat(unbroken))


def test_it_resumes_from_our_checkpoints(ours, tmp_path):
    run = signal_task.train(CONFIG, snapshots=4, verbose=False)
    for path in sorted(run.path.glob("snapshots/*"))[:3]:
        assert flat(fitted(ckpt_path=path)[0]).equal(flat(ours.model))


def test_two_loggers_and_the_rate_monitor():
    loggers = [TensorBoardLogger("board"), CSVLogger("table")]
    config = tiny(steps=10, warmup=0.2, decay=0.4, lr=1)
    fitted(config, logger=loggers, callbacks=[LearningRateMonitor()], log_every_n_steps=1)
    board = EventAccumulator(loggers[0].log_dir).Reload()
    with open(loggers[1].experiment.metrics_file_path) as file:  # noqa: PTH123
        rows = list(csv.DictReader(file))
    for tag in ("loss/train", "loss/val", "lr-AdamW"):
        table = [float(row[tag]) for row in rows if row[tag]]
        assert table and table == pytest.approx([point.value for point in board.Scalars(tag)])
    assert table == [0.5, *[1] * 6, 0.75, 0.5, 0.25]


def test_early_stopping():
    stopper = EarlyStopping("loss/val", min_delta=9, patience=1)
    assert fitted(callbacks=[stopper])[1].global_step == 20


@pytest.mark.parametrize(("options", "norm"), [({}, 0.01), ({"gradient_clip_val": 0.003}, 0.003)])
def test_the_configs_clip_applies_unless_the_trainer_has_one(options, norm):
    fitted(tiny(clip=0.01, steps=5), callbacks=[watch := Watch()], **options)
    assert watch.norms == pytest.approx([norm] * 5, rel=1e-3)


def test_overfit_batches_repeats_them():
    fitted(callbacks=[watch := Watch()], overfit_batches=2, max_epochs=3)
    assert watch.batches == watch.batches[:2] * 3 and watch.batches[0] != watch.batches[1]


def test_accumulation_equals_ones_own_loader_of_larger_batches():
    config = tiny(steps=10)
    batches = batches_of(config, 20)
    inputs = TensorDataset(*map(torch.cat, zip(*(batches[i] for i in range(20)), strict=True)))
    trainer().fit(module := SignalModule(config), DataLoader(inputs, 32))
    assert_close(flat(fitted(config, accumulate_grad_batches=2)[0]), flat(module))
    assert not torch.allclose(flat(fitted(config)[0]), flat(module), atol=1e-3)


def test_validate_test_and_predict(ours):
    module, data = SignalModule.load_from_checkpoint(ours.path), SignalData(CONFIG)
    (validated,), (tested,) = trainer().validate(module, data), trainer().test(module, data)
    assert validated["accuracy/val"] == pytest.approx(ours.metrics["accuracy/val"])
    score = ours.evaluate()
    assert tested == pytest.approx({"loss/test": score.loss, "accuracy/test": score.accuracy})
    every = torch.cartesian_prod(*[torch.arange(3)] * 5)
    for source in (data, DataLoader(every, 100)):
        assert torch.cat(trainer().predict(module, source)).equal(ours.model.predict(every))


def test_lr_find_sets_the_rate_that_training_then_uses():
    module, fitter = SignalModule(CONFIG), trainer()
    before = flat(module)
    found = Tuner(fitter).lr_find(module, datamodule=SignalData(CONFIG), num_training=30)
    assert module.config.lr == found.suggestion() != CONFIG.lr and flat(module).equal(before)
    fitter.fit(module, SignalData(CONFIG))
    assert fitter.global_step == 30
    assert fitter.optimizers[0].param_groups[0]["initial_lr"] == found.suggestion()


def test_another_optimiser_and_a_frozen_parameter():
    class Plain(SignalModule):
        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.5)

    for module in (Plain(CONFIG, clip=0), SignalModule(CONFIG)):
        frozen, free = module.model.encoder.embed.weight, module.model.decoder.classify.bias
        before = frozen.requires_grad_(False).clone(), free.detach().clone()
        (slope,) = torch.autograd.grad(module.training_step(batches_of(CONFIG, 1)[0]), free)
        _, fitter = fitted(module=module, max_steps=1)
        assert frozen.equal(before[0]) and not free.equal(before[1])
        assert torch.allclose(free, before[1] - 0.5 * slope) == isinstance(module, Plain)
        assert weights(fitter.log_dir).equal(flat(module))


def test_heatmaps_go_to_tensorboard_or_else_to_files(tmp_path):
    _, fitter = fitted(callbacks=[Heatmaps(2)])
    images = EventAccumulator(fitter.log_dir).Reload().Images("decoder_attention/input_1")
    assert [image.step for image in images] == [7, 30]
    fitted(callbacks=[Heatmaps(2)], logger=False)
    drawn = tmp_path / "heatmaps/decoder_attention_input_1_step_30.png"
    assert drawn.read_bytes() == images[1].encoded_image_string


def test_a_nan_is_never_saved(tmp_path):
    with pytest.raises(DivergedError):
        fitted(tiny(lr=1e30))
    assert not list(tmp_path.rglob("*.ckpt"))


def test_the_released_signatures_continue_a_run(ours):
    run = signal_task.train(CONFIG, snapshots=4, verbose=False)
    start = signal_task.open_run(run.path / "snapshots/step_000014.ckpt").checkpoint
    module = SignalModule(CONFIG, start.task, start)
    assert module.step == 14
    trainer().fit(module, SignalData(CONFIG, start.task))
    assert module.step == 30 and flat(module).equal(flat(ours.model))
