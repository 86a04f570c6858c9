import json
import re

import pytest
from helpers import ROOT, TINY, cli, python, refused, report, succeeds
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from signal_task import plugins
from signal_task.registry import SCHEMES, TASKS

EXAMPLE = ROOT / "examples/repeats.py"
HEADER = """
import numpy as np
from signal_task import Positions, Task

class Mine(Task):
    name = "mine"
"""
LAST = "def label(self, t): return t[:, -1]"
WORDS = """per_position, classes, lengths = True, 2, [3, 5]
    symbols = [f"w{n}" for n in range(30)]
    def sample(self, rng, size, length): return rng.integers(10, size=(size, length))
    def label(self, t): return t % 2
"""
SCHEME = """
class Ramp(Positions):
    name = "mine"
    def vectors(self, x, ids): return ids[:, None] * x.new_ones(x.size(-1))
"""


def test_the_example_of_the_how_to_learns(tmp_path):
    assert EXAMPLE.read_text() in (ROOT / "docs/tasks.md").read_text()
    flags = "--task repeats --pos_enc --max_len 4 --heads 2 --hidden 32 --steps 400"
    trained = python(EXAMPLE, "train", *flags.split(), cwd=tmp_path)
    assert "repeats.py test --ckpt" in trained.out
    flags = "--ckpt lightning_logs/version_0 --input AABB --json"
    result = json.loads(python(EXAMPLE, "test", *flags.split(), cwd=tmp_path).out)
    assert result["example"]["truth"] == [2] and result["accuracy"] > 0.9


@pytest.fixture
def plugin(tmp_path):
    """Writes a plugin. What it defines is forgotten afterwards."""

    def write(body, rest=""):
        file = tmp_path / "mine.py"
        file.write_text(f"{HEADER}    {body}\n{rest}")
        return "--plugin", file, "--task", "mine", *TINY, "--savepath", tmp_path

    yield write
    forget()


def forget():
    TASKS.pop("mine", None), SCHEMES.pop("mine", None), plugins.LOADED.clear()


@pytest.mark.parametrize(("label", "cause"), [
    ("t.mean(1)", "whole numbers"),
    ("t[:, :1] - 1", "holds -1"),
    ("t[:, :1] + 5", "its classes end at 4"),
    ("t[:1, :1]", "has shape (1, 1)"),
    ("t[:, :, None]", "has shape"),
    ("t[:, 0].astype(str)", "whole numbers"),
    ("t[:, 0] * np.nan", "holds nan"),
    ("t.sum(1) * 0\n    per_position = True", "has shape"),
])  # fmt: skip
def test_bad_labels_get_one_line_before_training(plugin, tmp_path, label, cause):
    line = refused("train", *plugin(f"def label(self, t): return {label}"))
    assert cause in line and "label" in line and not list(tmp_path.glob("version_*"))


@pytest.mark.parametrize(
    "label", ["t[::-1, ::-1][::-1, :1]", "t[:, -1].astype('u1')", "t[:, -1:] * 1.0"]
)
def test_any_array_of_whole_numbers_is_a_label(plugin, tmp_path, label):
    succeeds("train", *plugin(f"def label(self, t): return {label}"))
    assert report("test", tmp_path / "version_0", "--input", "AABC")["example"]["truth"] == [2]


def test_words_a_sampler_and_answers_by_position_are_not_called_counts(plugin, tmp_path):
    succeeds("train", *plugin(WORDS)[:4], "--steps", 60, "--hidden", 8, "--savepath", tmp_path)
    run = tmp_path / "version_0"
    found = report("test", run, "--input", "w1, w29 w3", "--samples", 200, "--lengths", 9)
    assert (found["example"]["truth"], found["exhaustive"]) == ([1, 1, 1], False)
    assert found["token_accuracy"] == found["lengths"][0]["uniform"]["token_accuracy"] == 1
    said = succeeds("test", "--ckpt", run, "--samples", 200) + succeeds("explain", "--ckpt", run)
    said += str(EventAccumulator(str(run)).Reload().Tags())
    said = said.replace(str(tmp_path), "").partition("No mechanism")[::2]
    assert "token_accuracy/val" in said[1]
    assert not re.search("count|signal", said[0] + said[1].partition("\n")[2])


def test_a_checkpoint_names_its_plugin_and_never_runs_it(plugin, tmp_path):
    ran = tmp_path / "ran"
    flags = plugin(LAST, f"open({str(ran)!r}, 'w').close()\n{SCHEME}")
    assert "--plugin" in succeeds("train", *flags, "--pos_enc", "mine").splitlines()[-1]
    forget(), ran.unlink()
    line = refused("test", "--ckpt", tmp_path / "version_0")
    assert "mine.py" in line and "--plugin" in line and not ran.exists()
    norms = report("test", tmp_path / "version_0", *flags[:2])["example"]["position_norms"]
    assert norms == pytest.approx([n * 8**0.5 for n in range(4)])


def test_an_error_in_a_users_task_keeps_its_traceback(plugin, tmp_path):
    succeeds("train", *plugin(LAST))
    flags = plugin("def __init__(self, config): len(3)")
    with pytest.raises(TypeError, match="has no len"):
        cli("test", "--ckpt", tmp_path / "version_0", *flags[:2])


def test_a_sweep_notices_that_its_plugin_has_changed(plugin, tmp_path):
    (tmp_path / "s.yaml").write_text("base: {task: mine, steps: 5, hidden: 8, max_len: 3}")
    command = "sweep", tmp_path / "s.yaml", "--out", tmp_path / "out", *plugin(LAST)[:2]
    assert "1 to run" in succeeds(*command) and "0 to run" in succeeds(*command)
    plugin(LAST.replace("-1", "0"))
    assert "pending" in succeeds(*command, "--dry_run")
