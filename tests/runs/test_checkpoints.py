import io
import json
import random
import shutil
import zipfile
from pathlib import Path

import pytest
import torch
from helpers import ROOT, refused, saved_step, succeeds, weights
from torch.testing import assert_close

import signal_task
from signal_task.errors import UserError

FIXTURES = ROOT / "tests/fixtures"
GOOD = FIXTURES / "format_1.ckpt"


def saved(content):
    buffer = io.BytesIO()
    torch.save(content, buffer)
    return buffer.getvalue()


def edited(**changes):
    return saved(torch.load(GOOD, weights_only=True) | changes)


def other_zip():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("notes.txt", "hello")
    return buffer.getvalue()


def test_format_1_opens_with_its_known_predictions():
    expected, model = json.loads((FIXTURES / "format_1.json").read_text()), signal_task.load(GOOD)
    tokens = torch.tensor([["ABC".index(letter) for letter in text] for text in expected["inputs"]])
    assert not model.training
    assert model.predict(tokens).tolist() == expected["predictions"]
    assert_close(model(tokens), torch.tensor(expected["logits"]), atol=1e-3, rtol=0)


def test_format_1_resumes(tmp_path):
    (tmp_path / "checkpoints").mkdir()
    shutil.copy(GOOD, tmp_path / "checkpoints/last.ckpt")
    succeeds("train", "--resume", tmp_path, "--steps", 610)
    assert saved_step(tmp_path) == 610


BAD = {
    "empty": lambda: b"",
    "truncated": lambda: GOOD.read_bytes()[:-200],
    "not a signal-task checkpoint": lambda: b"hello",
    "no format version": lambda: saved({"state_dict": {}}),
    "not plain tensors": other_zip,
    "format 99 is newer": lambda: edited(format_version=99),
    "missing or do not match": lambda: edited(state_dict={}),
    "GB of memory": lambda: edited(config={"hidden": 1_000_000}),
    "script defining it": lambda: edited(config={"task": "xyz"}),
}


@pytest.mark.parametrize("cause", BAD)
def test_each_kind_of_bad_file_is_named(tmp_path, cause):
    (tmp_path / "x.ckpt").write_bytes(BAD[cause]())
    assert cause in refused("test", "--ckpt", tmp_path / "x.ckpt").split("x.ckpt")[1]


def test_no_flipped_bit_changes_a_weight_unnoticed(tmp_path):
    original, expected, rng, noticed = GOOD.read_bytes(), weights(GOOD), random.Random(0), 0
    directory = original.index(b"PK\1\2")
    flips = [(rng.randrange(len(original)), rng.randrange(8)) for _ in range(150)]
    entry = original.index(b"archive/data/0", directory) - 46  # a header that no checksum covers
    for place, bit in flips + [(entry + offset, bit) for offset in range(46) for bit in range(8)]:
        damaged = bytearray(original)
        damaged[place] ^= 1 << bit
        (tmp_path / "x.ckpt").write_bytes(damaged)
        try:
            assert weights(tmp_path / "x.ckpt").equal(expected)
        except UserError as error:
            assert "damaged" in str(error)
            noticed += 1
    assert noticed > 150


def test_loading_runs_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "x.ckpt").write_bytes(edited(extra=Trap()))
    assert "not plain tensors" in refused("test", "--ckpt", tmp_path / "x.ckpt")
    assert not (tmp_path / "ran").exists()


def test_paths(tmp_path, tiny_run, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "URL" in refused("test", "--ckpt", "http://127.0.0.1:9/x.ckpt")
    assert "does not exist" in refused("test", "--ckpt", "absent.ckpt")
    assert str(tiny_run) in refused("test", "--ckpt", tiny_run.parent)
    shutil.copytree(tiny_run, "http_run")
    assert weights("http_run").equal(weights(tiny_run / "checkpoints"))
