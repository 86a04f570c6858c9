from itertools import pairwise

import pytest
from helpers import ROOT, TINY, python, read_config, refused, train

from signal_task.config import Config

CLEAN = "# café\npos_enc: learned\nlr: 0.02\nsteps: 10\n"


@pytest.mark.parametrize("content", [
    *map(CLEAN.encode, ["utf-8-sig", "utf-16"]),
    CLEAN.replace("\n", "\r\n").encode(),
    CLEAN.replace("\n", "\r").encode(),
    CLEAN.replace(": ", ":\t").encode(),
    b"---\npos_enc: yes\nlr: 2e-2\nsteps: 010\n---\n",
    b"pos-enc: True\nLR: '0.02'\nsteps: \"1e1\"",
    b'{"pos_enc": true, "lr": 0.02, "steps": 10.0}',
])  # fmt: skip
def test_files_as_people_save_them(tmp_path, content):
    (tmp_path / "c.yaml").write_bytes(content)
    assert read_config(tmp_path / "c.yaml") == {"pos_enc": "learned", "lr": 0.02, "steps": 10}


@pytest.mark.parametrize("content", ["", "\n\n", "# nothing\n", "\ufeff", "---\n"])
def test_an_empty_file_means_the_defaults(tmp_path, content):
    (tmp_path / "c.yaml").write_text(content, "utf-8")
    assert read_config(tmp_path / "c.yaml") == {}


BAD_FILES = {
    "duplicate key 'lr' on line 2": "lr: 1\nlr: 2",
    "duplicate key max_len": "max_len: 1\nmax-len: 2",
    "did you mean hidden": "hiden: 3",
    "steps needs a value": "steps:",
    "lr must be a number": "lr: .nan",
    "not a list": "lr: !!python/object/apply:os.getcwd []",
    "space after the colon": "steps=3",
    "line 2": "lr: 1\n  steps: 3",
    "several": "lr: 1\n---\nlr: 2",
    "nested deeper": "a: " + "[" * 20,
    "aliases expand past": "a: &a [x,x,x,x,x,x,x,x,x,x]\n"
    + "".join(f"{b}: &{b} [{f'*{a},' * 20}]\n" for a, b in pairwise("abcdef")),
    "'2.000' is ambiguous": "steps: 2.000",
    "'0,01' is ambiguous": "lr: 0,01",
    "line 1 is a Markdown fence": "```yaml\nlr: 1\n```",
    "nest": "a: " + "[" * 20_000,
    "100,000 bytes": "#" * 100_001,
    "not a text file": "abc\0\1",
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_bad_files(tmp_path, cause):
    (tmp_path / "c.yaml").write_text(BAD_FILES[cause])
    line = refused("train", "--config", tmp_path / "c.yaml", "--savepath", tmp_path)
    assert cause in line and "c.yaml" in line


@pytest.mark.parametrize(("flags", "cause"), [
    ("--steps 0", "steps must be a whole number from 1"),
    ("--steps 2.5", "'2.5'"),
    ("--lr -1e-3", "'-1e-3'"),
    ("--lr nan", "lr must be"),
    ("--hidden many", "'many'"),
    ("--heads 5", "must divide hidden"),
    ("--heads 0", "heads must be"),
    ("--vocab_size 27", "to 26"),
    ("--batch_size 3", "did you mean --batchsize"),
    ("--pos_enc rotery", "did you mean rotary"),
    ("--pos_enc rotary --hidden 7", "even"),
    ("--task countng", "did you mean counting"),
    ("--task counting --pos_enc marker", "has none"),
    ("--task sort --readout sum", "one answer for the whole input"),
    ("--task modular_addition --max_len 5", "max_len does not apply"),
    ("--pos_enc cope --causal no", "needs causal"),
    ("--round_gates", "needs readout sum"),
    ("--pos_enc --random_positions 5", "at least"),
    ("--random_positions 50", "takes ids"),
    ("--task addition --pos_enc cope", "would be ignored"),
    ("--max_tokens 5", "max_tokens does not apply"),
    ("--holdout 1", "holdout must be"),
    ("--plugin absent.py", "No such file"),
    ("--min_len 11", "exceed"),
    ("--gpus 1 --accelerator cpu", "contradicts"),
    ("--devices 3", "divide among 3"),
    ("--num_nodes 2", "torchrun"),
    ("--config absent.yaml", "No such file"),
    ("--max_len 1000000", "GB of memory"),
    ("--hidden 1000000", "GB of memory"),
])  # fmt: skip
def test_bad_flags_leave_nothing_behind(tmp_path, flags, cause):
    assert cause in refused("train", "--savepath", tmp_path / "logs", *flags.split())
    assert not (tmp_path / "logs").exists()


@pytest.mark.parametrize("name", ["Ann’s runs", "a “b” c", "a\u00a0b", "$HOME/x", "café"])
def test_text_inside_a_value_stays_as_typed(tmp_path, name):
    (tmp_path / "c.yaml").write_text(f"savepath: {name}\npos_enc: rotary", "utf-8")
    assert read_config(tmp_path / "c.yaml") == {"savepath": name, "pos_enc": "rotary"}


def test_flags_beat_the_file_wherever_it_stands(tmp_path):
    (tmp_path / "c.yaml").write_text("pos_enc: yes\nseed: 4\nlr: 0.5")
    run = train(tmp_path, *TINY, "--pos_enc=False", "--config", tmp_path / "c.yaml", "--lr=0.25")
    config = Config(**read_config(run / "config.yaml"))
    assert (config.pos_enc, config.seed, config.lr, config.vocab_size) == ("none", 4, 0.25, 3)


@pytest.mark.parametrize(("words", "code"), [
    ("train.py --help", 0), ("test.py --help", 0), ("-m signal_task", 0), ("train.py --heads 5", 2),
    ("train.py --hidden 1000000", 2), ("test.py --ckpt absent", 2), ("-m signal_task tarin", 2),
])  # fmt: skip
def test_help_and_refusals_do_not_import_torch(words, code):
    result = python("-X", "importtime", *words.split())
    assert result.code == code
    assert "signal_task.commands.flags" in result.err and " torch" not in result.err


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/*.yaml")), ids=lambda path: path.stem)
def test_shipped_configs_train_and_hold_no_defaults(path, tmp_path):
    given = read_config(path)
    defaults = Config(task=given.get("task", "signal"))  # A task brings defaults of its own.
    same = (name for name, value in given.items() if value == getattr(Config, name, None))
    assert not [name for name in same if given[name] == getattr(defaults, name)]
    task = ["--task", "chomsky_binary_addition"] * (path.stem == "hybrid")  # It names none.
    run = train(tmp_path, "--config", path, *task, "--steps", 2, "--heatmaps", 0)
    assert (run / "config.yaml").exists()
