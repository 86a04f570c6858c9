"""The docs' commands and code run as written, in order. Commands have their training cut short."""

import json
import re
import runpy
import shlex
import shutil
import zipfile
from pathlib import Path

import nbformat
import pytest
from helpers import ROOT, cli, code_of, python, succeeds
from nbclient import NotebookClient

from signal_task import Config, make_task
from signal_task.cli import COMMANDS, parse
from signal_task.config.settings import SETTINGS
from signal_task.registry import MIXERS, TASKS, built_in

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMAND = r"(?m)^ +(?:python (train|test)\.py|signal-task (\w+))\b([^#\n]*)"
SHORT = {
    "train": ["--steps", 3, "--hidden", 24, "--heatmaps", 0],
    "test": ["--samples", 20],
    "explain": ["--samples", 100],
    "sweep": ["--dry_run"],
    "compare": ["--dry_run"],
    "explore": ["--out", "page.html"],
}


def run_commands(page):
    commands = re.findall(COMMAND, (ROOT / page).read_text("utf-8"))
    for script, command, rest in commands:
        words = [script or command, *shlex.split(rest)]
        if words == ["explore"]:  # it serves until it is stopped
            parse(words)
        elif "--lengths" in words and re.search("addition|multiplication", rest):
            succeeds(*words, "--lengths", 6, "--samples", 5)  # Long numbers take seconds each.
        elif command == "check":  # A model of three steps gets no certificate.
            succeeds("check", ROOT / "tests/fixtures/certificate_1.npz")
        elif "--predictions" in words:
            succeeds(*words)
        elif command == "prove":
            # A model of three steps is wrong, and the input that shows it must bear that out.
            found = json.loads(cli(*words, "--json").out)
            replay = shlex.split(found["replay"])
            more = ["--max_tokens", 50] * ("universal" in rest)
            replay = [*replay[replay.index("test") :], *more]
            shown = json.loads(succeeds(*replay, "--json", "--samples", 5))
            written = shown["example"]["written"]
            right = (
                written["right"]
                if written
                else shown["example"]["prediction"] == shown["example"]["truth"]
            )
            assert (found["verdict"], right) == ("refuted", False)
        else:
            succeeds(*words, *SHORT[words[0]])
    return len(commands)


@pytest.fixture
def clone(tmp_path, monkeypatch, registries):
    for folder in ("configs", "examples"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal_task.proof.counting.every_input.MAX_BAGS", 20_000)
    monkeypatch.setattr("signal_task.tasks.sources.MAX_EXHAUSTIVE", 20_000)
    monkeypatch.setattr("signal_task.plugins.LOADED", {})


@pytest.mark.slow
def test_the_readme_then_the_pages_that_build_on_its_runs(clone):
    for name in ("train.txt", "test.txt"):
        Path(name).write_text("".join(f"{a}+7={a + 7}\n" for a in range(30)))
    succeeds("train", "--pos_enc", *SHORT["train"])  # as `make train` does
    assert run_commands("README.md") >= 2
    with_commands = [page for page in PAGES[1:] if re.search(COMMAND, page.read_text("utf-8"))]
    assert all(run_commands(page) for page in with_commands if page.stem != "lab")


def test_the_manual_is_short_and_names_every_command_and_task():
    words = (word for page in PAGES for word in page.read_text("utf-8").split())
    assert sum(1 for _ in words) < 33_000
    commands, tasks = ((ROOT / f"docs/{x}.md").read_text("utf-8") for x in ("commands", "tasks"))
    assert all(f"| `{name}`" in commands for name in COMMANDS)
    assert all(f"`{name}`" in commands for name in SETTINGS if name != "options")
    mixers = (ROOT / "docs/mixers.md").read_text("utf-8")
    assert all(f"| `{name}` |" in mixers for name, mixer in MIXERS.items() if built_in(mixer))
    example = (ROOT / "examples/sigmoid.py").read_text("utf-8")
    assert example in (ROOT / "docs/compare.md").read_text("utf-8")
    for name, task in TASKS.items():
        if built_in(task) and not name.startswith("chomsky_"):
            assert all(f"`{x}`" in tasks for x in (name, *task._declared_options()))


def test_the_readmes_figures_are_those_of_the_tables(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    table, _ = runpy.run_module("benchmarks.findings.readme")["results"]()
    assert table in (ROOT / "README.md").read_text("utf-8")


def test_the_machine_and_the_grid_that_the_docs_show(registries):
    exec(code_of("docs/extending.md"), {"__name__": __name__})
    task = make_task(Config(task="times_seven"))
    assert f"`95` gives {task.format_answer(task.answer(task.parse('95')))}." in task.question
    task = make_task(Config(task="multiplication"))
    prompt = task.parse("957*68")
    grid = task.format_working(prompt, task.answer(prompt)).rpartition("\n")[0]
    assert grid in (ROOT / "docs/arithmetic.md").read_text("utf-8")


@pytest.mark.slow
def test_the_lab(clone):
    assert run_commands("docs/lab.md") >= 20


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")  # a stock Trainer's advice
def test_the_librarys_code(clone):
    exec(code_of("docs/library.md"), names := {})
    assert names["answers"].tolist() == [[4]] and names["weights"].shape == (2, 4, 11, 11)
    assert names["symbols"] == [*"ABCA=ABCA"] and names["gradient"].shape[:2] == (1, 11)
    assert names["trainer"].callback_metrics["accuracy/test"] == 1


def test_the_scheme_of_the_how_to_sees_order(clone):
    exec(code_of("docs/extending.md"), {"__name__": __name__})
    flags = "--pos_enc", "nearby", "--random_positions", 20
    assert "this model sees order" in succeeds("train", *flags, *SHORT["train"])
    succeeds("train", "--model", "bigram", "--task", "copy", "--steps", 2)
    assert "bigram model" in succeeds("test", "--ckpt", "lightning_logs/version_1", *SHORT["test"])


@pytest.mark.slow
def test_the_readmes_code_from_a_wheel_in_another_folder(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in ("signal_task", "configs"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("*.pyc"))
    shipped = {p.relative_to(source).as_posix() for p in source.rglob("*") if p.is_file()}
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, source)
    python("-c", "import setuptools.build_meta as meta; meta.build_wheel('.')", cwd=source)
    with zipfile.ZipFile(next(source.glob("*.whl"))) as wheel:
        wheel.extractall(site)
        assert {x.replace("signal_task/presets/", "configs/") for x in wheel.namelist()} >= shipped
    shutil.rmtree(source)

    script = code_of("README.md") + "print(signal_task.__file__, run.step)"
    result = python("-c", script, cwd=tmp_path, env={"PYTHONPATH": str(site)})
    assert result.code == 0, result.err
    assert "\n[4]\n0\n" in result.out
    assert result.out.endswith(f"{site / 'signal_task/__init__.py'} 260\n")


SHARED_RUNS = """
import signal_task.api
def train(config, **settings):
    if config in {runs}:
        return signal_task.open_run({runs}[config])
    return signal_task.api.train(config, **settings | {{"snapshots": 0}})
signal_task.train = train
"""


def test_the_tours_imports_work():
    """The whole tour is too slow to run every time."""
    cells = nbformat.read(ROOT / "examples/tour.ipynb", 4).cells
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    imports = re.findall(r"(?m)^from signal_task.* import .*", code)
    assert imports
    exec("\n".join(imports), {})


@pytest.mark.slow
def test_the_tour(tmp_path, proved_run, induction_run, addition_run):
    """It is given those presets that other tests have trained already."""
    notebook = nbformat.read(ROOT / "examples/tour.ipynb", 4)
    runs = {"proved": proved_run, "induction": induction_run, "addition": addition_run}
    sharing = SHARED_RUNS.format(runs={name: str(run) for name, run in runs.items()})
    notebook.cells.insert(0, nbformat.v4.new_code_cell(sharing))
    options = {"resources": {"metadata": {"path": str(tmp_path)}}}
    NotebookClient(notebook, timeout=240, **options).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [output.data for output in outputs if "data" in output]
    text = "\n".join(data["text/plain"] for data in shown)
    assert "0 wrong of 177,147" in text and "proved: right on every input of every length" in text
    assert sum("image/png" in data for data in shown) == 5 and "all 10,100 sums" in text


def test_the_tour_is_stored_small_and_with_its_outputs():
    file = ROOT / "examples/tour.ipynb"
    code = [cell for cell in nbformat.read(file, 4).cells if cell.cell_type == "code"]
    assert all(cell.outputs for cell in code[1:]) and file.stat().st_size < 400_000


@pytest.mark.slow
def test_the_site(tmp_path):
    runpy.run_path(ROOT / "examples/class_site.py")["build"](
        tmp_path, steps=1, hidden=12, heatmaps=0
    )
    links = re.findall(r'href="(\w+\.html)"', (tmp_path / "index.html").read_text())
    assert len(links) == 7 and all(
        '"editable":true' in (tmp_path / x).read_text("utf-8") for x in links
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
