"""The docs' commands and code run as written, in order, with training cut short."""

import re
import shlex

import pytest
from helpers import ROOT, succeeds

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMAND = r"(?m)^ *(?:python (train|test)\.py|signal-task (\w+))\b([^#\n]*)"


def run_commands(page, folder):
    commands = re.findall(COMMAND, page.read_text("utf-8"))
    for script, command, rest in commands:
        words = [script or command, *shlex.split(rest)]
        if words[0] == "sweep":
            words.append("--dry_run")
        elif words[0] == "explore" and "--out" not in words:
            words += ["--out", folder / "page.html"]
        else:
            small = {"train": ["--steps", 3, "--hidden", 8, "--heatmaps", 0], "explore": []}
            words += small.get(words[0], ["--samples", 100])
        succeeds(*words)
    return len(commands)


@pytest.fixture
def clone(tmp_path, monkeypatch):
    (tmp_path / "configs").symlink_to(ROOT / "configs")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_readme_then_the_pages_that_build_on_its_runs(clone):
    for page in ("README.md", "docs/explain.md", "docs/sweeps.md", "docs/positions.md"):
        assert run_commands(ROOT / page, clone) >= 2
    code = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/library.md").read_text("utf-8"))
    names = {}
    exec("\n".join(code), names)
    assert names["answers"].shape == (1, 1) and names["weights"].shape == (2, 4, 11, 11)


def test_the_lab(clone):
    assert run_commands(ROOT / "docs/lab.md", clone) >= 10


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
