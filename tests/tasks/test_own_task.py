import copy
import json
import pickle
import re
import shlex
import sys

import numpy as np
import pytest
from helpers import ROOT, TINY, cli, python, refused, report, succeeds, tiny
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from signal_task import SignalData, SignalModule, plugins
from signal_task.registry import SCHEMES, TASKS
from signal_task.views.charts.heatmap_images import Heatmap, to_card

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


@pytest.mark.slow
def test_the_example_of_the_how_to_learns(tmp_path):
    assert EXAMPLE.read_text() in (ROOT / "docs/extending.md").read_text()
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
    found = report("test", run, "--input", "w1  w29 w3", "--samples", 200, "--lengths", 9)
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


def test_siblings_of_one_name_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "sibling.py").write_text(f"FOLDER = {name!r}")
        (tmp_path / name / "p.py").write_text("def later():\n    import sibling")
    plugins.load_plugin(tmp_path / "a/p.py")
    with pytest.raises(ValueError, match=r"imports sibling, which already means .*a.sibling.py"):
        plugins.load_plugin(tmp_path / "b/p.py")
    forget()


def test_a_run_is_scored_by_its_own_task_or_refused(plugin, tmp_path):
    flags = plugin(LAST)
    succeeds("train", *flags)
    run, other = tmp_path / "version_0", tmp_path / "other.py"
    errors = report("test", run, *flags[:2])["errors"]
    other.write_text(flags[1].read_text().replace("-1", "0"))
    assert "namesake" in refused("test", "--ckpt", run, "--plugin", other)
    assert report("test", run, *flags[:2])["errors"] == errors
    moved = flags[1].rename(tmp_path / "moved.py")
    assert "other symbols or labels" in refused("test", "--ckpt", run, "--plugin", other)
    moved.write_text(f"# coding: latin-1\n# é\n{moved.read_text()}", "latin-1")
    assert report("test", run, "--plugin", moved)["errors"] == errors


@pytest.mark.slow
def test_a_plugin_reaches_a_spawned_process(plugin, tmp_path):
    """As under `ddp_spawn`, which pickles the module and its data."""
    plugins.load_plugin(plugin(LAST, SCHEME)[1])
    config = tiny(task="mine", pos_enc="mine")
    module, data = SignalModule(config), SignalData(config)
    (tmp_path / "sent").write_bytes(pickle.dumps((copy.deepcopy(module), data)))
    script = "import pickle; m, d = pickle.load(open('sent', 'rb'))\n"
    script += "print(m.training_step(next(iter(d.train_dataloader()))).item())"
    received = python("-c", script, cwd=tmp_path)
    assert (
        float(received.out) == module.training_step(next(iter(data.train_dataloader()))).item()
    ), received.err


def test_outputs_that_change_with_the_length(plugin, tmp_path):
    flags = plugin("def label(self, t): return t[:, : 1 + (t.shape[1] == 7)]")
    assert "2 answers for one input" in refused("train", *flags, "--min_len", 1, "--max_len", 20)
    assert not list(tmp_path.glob("version_*"))
    succeeds("train", *flags)
    (row,) = report("test", tmp_path / "version_0", *flags[:2], "--lengths", 7)["lengths"]
    assert row["uniform"] is None and "2 answers" in row["note"]


@pytest.mark.slow
@pytest.mark.parametrize("symbols", ["-+", " ,", "*1"])
def test_a_replay_runs_as_printed(plugin, tmp_path, symbols):
    body = f"""symbols = {symbols!r}
    def label(self, t): return (t == 0).sum(1)
    def label_bags(self, signals, counts): return counts[:, :1]"""
    flags = plugin(body)
    succeeds("train", *flags, "--steps", 1)
    found = json.loads(cli("prove", "--ckpt", tmp_path / "version_0", "--json", *flags[:2]).out)
    words, said = shlex.split(found["replay"]), found["counterexample"]["prediction"]
    if "test" in words:
        assert f"Prediction:  {said[0]}" in succeeds(*words[words.index("test") :])
    else:
        assert python(*words[1:]).out == f"{said}\n"


@pytest.mark.filterwarnings("error:Glyph")
def test_symbols_of_any_script_are_drawn_apart(plugin, tmp_path):
    flags = plugin(f"symbols = class_names = '一二λ'\n    classes = 3\n    {LAST}")
    succeeds("train", *flags)
    for form in ("svg", "png"):
        succeeds(
            "test",
            "--ckpt",
            tmp_path / "version_0",
            *flags[:2],
            "--plot",
            tmp_path,
            "--format",
            form,
        )
    cards = {to_card(Heatmap("", "", np.ones((1, 1)), [x], 0)) for x in "一二λμ"}
    assert len(cards) == 4  # boxes would all be alike
