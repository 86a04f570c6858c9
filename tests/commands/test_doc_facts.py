"""What the manual names must exist, and what it shows as an input must be one."""

import ast
import dataclasses
import inspect
import re
import typing

import pytest
from helpers import ROOT

import signal_task
from signal_task import Config, Run, make_task
from signal_task.registry import TASKS, built_in
from signal_task.results.explanations import Circuits, Lens
from signal_task.sweeps.scorecard import Scorecard

PAGES = {x.name: x.read_text("utf-8") for x in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
FOLDERS = "signal_task", "benchmarks", "configs", "docs", "examples", "tests"


def test_each_source_file_that_the_manual_names_is_there():
    files = [*ROOT.glob("*.py"), *(x for folder in FOLDERS for x in (ROOT / folder).rglob("*"))]
    paths = "\n".join(file.as_posix() for file in files) + "\n"
    ours = rf"[\w/]+\.(?:py|js|sh|ipynb)|(?:{'|'.join(FOLDERS)})/[\w/.]+"
    named = {x for page in PAGES.values() for x in re.findall(rf"(?<=[` ])({ours})(?=[`\s])", page)}
    missing = {x for x in named if f"/{x.rstrip('/')}\n" not in paths}
    assert len(named) > 30 and missing == {"FILE.py"}


def examples():
    """From the tasks' own descriptions, and from the tables in which a row starts with a task."""
    texts = [(name, kind.__doc__ or "") for name, kind in TASKS.items() if built_in(kind)]
    for page in ("tasks.md", "compare.md"):
        texts += re.findall(r"(?m)^\| \[?`(\w+)`(.*)", PAGES[page].replace("\\|", "|"))
    pattern = r"`([^`]+)`\s+(?:gives|sorts)"
    return {(name, x) for name, text in texts if name in TASKS for x in re.findall(pattern, text)}


def test_each_example_input_is_read_by_its_task():
    found = examples()
    assert len(found) > 40 and ("selective_copy", "_B__AD_C|") in found
    of_presets = re.findall(r"`([^`]+)` gives .*in its preset", PAGES["tasks.md"])
    for name, text in sorted(found):
        config = signal_task.load_config(name) if text in of_presets else Config(task=name)
        assert len(make_task(config).parse(text))


def results_in(kind, found):
    """Adds each class of results that this type leads to."""
    for part in typing.get_args(kind):
        results_in(part, found)
    is_result = getattr(kind, "__module__", "").startswith("signal_task.results")
    if is_result and dataclasses.is_dataclass(kind) and kind not in found:
        found.add(kind)
        for hint in typing.get_type_hints(kind).values():
            results_in(hint, found)


def public_results():
    found = {Lens, Circuits, Scorecard, *Scorecard.__bases__, Run.tokens.__annotations__["return"]}
    methods = [x for name, x in inspect.getmembers(Run, inspect.isfunction) if name[0] != "_"]
    for function in [signal_task.evaluate, *methods]:
        results_in(function.__annotations__["return"], found)
    return sorted(found, key=str)


@pytest.mark.parametrize("kind", public_results(), ids=lambda kind: kind.__name__)
def test_each_result_has_an_entry_with_all_its_fields(kind):
    hooks = (ROOT / "docs/hooks.py").read_text("utf-8")
    listed = ast.literal_eval(re.search(r"(?s)RESULTS = (\(.*?\))", hooks)[1])
    module = kind.__module__.removeprefix("signal_task.")
    assert module in listed or f"{module}.{kind.__name__}" in listed
    properties = {name: x for name, x in vars(kind).items() if isinstance(x, property)}
    needed = {*kind.__annotations__, *(name for name, x in properties.items() if not x.__doc__)}
    described = re.findall(r"(?m)^ {8}(\w+): ", kind.__doc__)
    assert {name for name in needed if name[0] != "_"} <= {*described}
    assert all(name in kind.__annotations__ or hasattr(kind, name) for name in described)


def test_the_results_that_the_library_returns_are_all_found():
    names = "Evaluation FileScore Proof Explanation LengthResult Scorecard SweepResult Rung"
    assert {*names.split()} <= {kind.__name__ for kind in public_results()}
