"""What only a CUDA card can show. `test_replay.py` has the rest."""

import pytest
import torch
from helpers import ROOT, csv_rows, report, stop_at, succeeds, weights
from pytorch_lightning.callbacks import LambdaCallback
from torch.testing import assert_close

import signal_task
from signal_task import Config
from signal_task.config.parts import load_built_in_parts
from signal_task.registry import MIXERS
from signal_task.shares import silent
from signal_task.training.together import train_together

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
load_built_in_parts()
SHORT = {"steps": 30, "heatmaps": 0, "gpus": 1}
ONLY_ON_A_GPU = """
from signal_task import Mixer

class OnlyHere(Mixer):
    name = "only_here"

    def weights(self, q, k, x, mask):
        assert q.is_cuda
        return (q @ k.mT).sigmoid() * mask
"""


def alone(config, root, **options):
    return weights(signal_task.train(config, savepath=root, verbose=False, **options).path)


@pytest.mark.parametrize("settings", [
    *({"task": "cups", "min_len": 32, "mixer": name, "dropout": 0.1} for name in MIXERS),
    {"task": "recall"}, {"task": "addition"}, {"pos_enc": "t5", "random_positions": 99},
    {"model": "lstm"},
], ids=str)  # fmt: skip
def test_a_replayed_run_equals_an_ordinary_one_alone_and_in_company(tmp_path, settings, capsys):
    config, told = Config(**settings, **SHORT), []
    ordinary = alone(config, tmp_path, callbacks=[LambdaCallback()])
    assert_close(alone(config, tmp_path), ordinary, atol=1e-6, rtol=0)
    for name, seeds in [("one", [0]), ("four", range(4))]:
        group = [[(config.changed("", seed=x), tmp_path / f"{name}{x}")] for x in seeds]
        train_together(group, torch.device("cuda"), silent, told.append)
    assert weights(tmp_path / "one0").equal(weights(tmp_path / "four0"))
    assert_close(weights(tmp_path / "one0"), ordinary, atol=1e-3, rtol=0)
    assert not told and "cannot be replayed" not in capsys.readouterr().err


def test_one_seed_gives_one_model_and_a_resume_is_exact(tmp_path):
    config = Config(pos_enc="learned", max_len=100, heads=4, **SHORT)
    with pytest.raises(KeyboardInterrupt):
        signal_task.train(config, folder=tmp_path / "cut", callbacks=[stop_at(11)])
    signal_task.train(resume=tmp_path / "cut")
    assert alone(config, tmp_path).equal(weights(tmp_path / "cut"))
    assert not torch.are_deterministic_algorithms_enabled()


def test_a_layer_that_needs_the_gpu_is_compared_and_tested(tmp_path, registries):
    (plugin := tmp_path / "only.py").write_text(ONLY_ON_A_GPU)
    flags = "--tasks", "flip_flop", "--steps", 20, "--out", tmp_path / "out", "--gpus", 1
    plugins = "--plugin", plugin, "--plugin", ROOT / "examples/gated_gqa.py"
    assert "cannot" not in succeeds("compare", "only_here", "gated_gqa", *plugins, *flags)
    assert len(csv_rows(tmp_path / "out/scorecard.csv")) == 3 * 10 * 3
    run = next(tmp_path.glob("out/runs/only_here*"))
    assert report("test", run, *plugins, "--samples", 50)["inputs"]
