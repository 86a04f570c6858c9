import os

os.environ["OMP_NUM_THREADS"] = "1"  # tests run side by side; set before torch is imported

import pytest
from helpers import ROOT, TINY, train

from signal_task.checkpoints import read_checkpoint


@pytest.fixture(scope="session")
def solved_run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("solved"), "--config", ROOT / "configs/fast.yaml")


@pytest.fixture(scope="session")
def blind_run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("blind"), "--steps", 300, "--hidden", 16, "--heads", 4)


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("tiny"), *TINY, "--pos_enc")


@pytest.fixture
def solved(solved_run):
    return read_checkpoint(solved_run)
