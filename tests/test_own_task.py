import json

from helpers import ROOT, python

EXAMPLE = ROOT / "examples/repeats.py"


def test_the_example_of_the_how_to_learns(tmp_path):
    assert EXAMPLE.read_text() in (ROOT / "docs/tasks.md").read_text()
    flags = "--task repeats --pos_enc --max_len 4 --heads 2 --hidden 32 --steps 400"
    trained = python(EXAMPLE, "train", *flags.split(), cwd=tmp_path)
    assert "repeats.py test --ckpt" in trained.out
    flags = "--ckpt lightning_logs/version_0 --input AABB --json"
    result = json.loads(python(EXAMPLE, "test", *flags.split(), cwd=tmp_path).out)
    assert result["example"]["truth"] == [2] and result["accuracy"] > 0.9
