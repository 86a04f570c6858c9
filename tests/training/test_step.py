"""A step of training is arithmetic on tensors alone, and a subclass's habits still work on it."""

import pytest
import pytorch_lightning as pl
import torch
from helpers import ROOT, flat, tiny
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.data import DataLoader

from signal_task import Config, SignalData, SignalModule, make_task
from signal_task.build import build_model
from signal_task.config.parts import load_built_in_parts
from signal_task.registry import MIXERS, MODELS, SCHEMES, TASKS
from signal_task.tasks.batches import TrainingBatches
from signal_task.training.step import prepare, step

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # a stock Trainer's advice
load_built_in_parts()
FILES = {
    "machine": {"machine": ROOT / "examples/threes.yaml"},
    "data": {"data": ROOT / "tests/fixtures/runs_ba79dda/sums.txt"},
}
AIDED = {"heads": 4, "score_noise": 1, "stagger": 0.3, "query_dropout": 0.5, "near_first": 0.6}
RUNS = [
    *(FILES.get(name, {"task": name}) for name in TASKS),
    *({"task": "cups", "mixer": name} for name in MIXERS),
    *({"pos_enc": name} | AIDED for name in SCHEMES),
    *({"model": name} for name in MODELS),
    {"machine": "1RB1LB_1LA1RZ"},
    {"pos_enc": "t5", "random_positions": 50, "dropout": 0.1},
    {"task": "chomsky_binary_addition", "mixer": "stack,sink", "pos_enc": "ends", "split": True},
]


class OnTheDeviceAlone(TorchDispatchMode):
    def __torch_dispatch__(self, function, _types, args=(), named=None):
        tensors = [x for x in tree_leaves((args, named)) if isinstance(x, torch.Tensor)]
        assert all(x.is_meta for x in tensors), f"{function} takes a tensor from the host"
        return function(*args, **named or {})


@pytest.mark.parametrize("run", RUNS, ids=lambda run: " ".join(map(str, run.values()))[-40:])
def test_a_step_reads_no_value_on_the_host_and_takes_no_tensor_from_it(run, monkeypatch):
    """A tensor on the meta device has no values, so reading one fails. No run is excepted."""
    monkeypatch.setattr("signal_task.tasks.batches.CHUNK_TOKENS", 1)
    task = make_task(config := Config(**run, batchsize=2))
    model, pair = build_model(config, task), TrainingBatches(config, task)[0]
    batch = prepare(config, task, model, [*map(torch.from_numpy, pair)], 0, 0.5).to("meta")
    model.to("meta")
    with OnTheDeviceAlone():
        loss, accuracy = step(model, batch, task.classes)
    assert loss.shape == accuracy.shape == () and loss.requires_grad


def fitted(module, data):
    options = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    pl.Trainer(accelerator="cpu", **options).fit(module, data)
    return flat(module)


@pytest.mark.parametrize("task", ["addition", "recall"])
def test_plain_pairs_and_a_subclass_that_unpacks_them_train_alike(task):
    class Unpacking(SignalModule):
        def training_step(self, batch, index):
            tokens, labels = batch
            return super().training_step((tokens, labels), index)

    config = tiny(task=task, steps=9, max_len=8, pos_enc="clipped")
    pairs = DataLoader(list(SignalData(config).train_dataloader()), batch_size=None)
    usual = fitted(SignalModule(config), SignalData(config))
    assert fitted(SignalModule(config), pairs).equal(usual)
    assert fitted(Unpacking(config), SignalData(config)).equal(usual)


def test_a_forward_of_ones_own_is_used_and_never_loses_an_aid_in_silence():
    class Flat(SignalModule):
        def forward(self, tokens):
            return 0 * super().forward(tokens)

    config = tiny(task="recall", steps=3, max_len=8)
    assert fitted(Flat(config), SignalData(config)).equal(flat(SignalModule(config)))
    with pytest.raises(ValueError, match="score_noise needs forward to pass on"):
        fitted(Flat(config, score_noise=1), SignalData(config))
