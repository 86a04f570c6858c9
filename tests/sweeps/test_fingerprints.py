"""A run depends on the code that it runs, wherever that lies, and on no other."""

import sys

import pytest
from helpers import python

from signal_task import load_plugin
from signal_task.fingerprints import fingerprint

FILES = {
    "here/mine.py": """
from functools import cache, partial
import torch
import far_tools
from signal_task import Mixer

SETTINGS, UNUSED = {"power": 0.5, "names": {"a", "b", "c"}}, 7
squash = partial(torch.clamp, min=-11)

@cache
def scale(size, offset=12):
    return size ** SETTINGS["power"] + offset

class Base(Mixer):
    GAIN = torch.tensor(13.0)

    def finish(self, heads):
        import late_tools
        return heads * self.GAIN * late_tools.FACTOR

class Mine(Base):
    name = "mine"

    def weights(self, q, k, x, mask):
        return far_tools.shape(squash(q @ k.mT) / scale(q.size(-1))).sigmoid() * mask  # a comment

class Other(Mixer):
    name, left_to_right = "other", True
""",
    "far/far_tools.py": "def shape(x):\n    return x * 14\n\ndef idle():\n    return 15\n",
    "far/late_tools.py": "FACTOR = 16\n",
}


@pytest.fixture
def after(tmp_path, monkeypatch, registries):
    """Gives the fingerprint after an edit. The folder `far` is not beside the plugin."""
    for folder in ("here", "far"):
        (tmp_path / folder).mkdir()
    monkeypatch.syspath_prepend(tmp_path / "far")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def edited(old="", new=""):
        monkeypatch.setattr("signal_task.plugins.LOADED", {})
        assert not old or any(old in text for text in FILES.values())
        for name, text in FILES.items():
            (tmp_path / name).write_text(text.replace(old, new))
        load_plugin(tmp_path / "here/mine.py")
        found = fingerprint({"mixer": "softmax,mine"})
        del sys.modules["far_tools"], sys.modules["late_tools"]
        return found

    return edited


@pytest.mark.parametrize("edit", [
    ("sigmoid", "tanh"), ("0.5", "0.6"), ("11", "1"), ("12", "1"), ("13", "1"), ("14", "1"),
    ("16", "1"), ("clamp", "clamp_min"), ('name = "mine"', 'name, uses_keys = "mine", False'),
])  # fmt: skip
def test_an_edit_to_what_it_runs_counts(after, edit):
    assert after(*edit) != after()


@pytest.mark.parametrize("edit", [
    ("a comment", "another"), ("import torch", "\n\nimport torch"), (", 7", ", 8"), ("15", "1"),
    ('"other", True', '"other", False'),
])  # fmt: skip
def test_any_other_edit_does_not(after, edit):
    assert after(*edit) == after() != fingerprint({"mixer": "path"}) == ""


@pytest.mark.slow
def test_another_process_finds_the_same(after, tmp_path):
    here = after()
    script = "import signal_task.fingerprints as f, signal_task as s; s.load_plugin('here/mine.py')"
    script += "; print(f.fingerprint({'mixer': 'mine'}))"
    assert python("-c", script, cwd=tmp_path, env={"PYTHONPATH": "far"}).out.strip() == here
