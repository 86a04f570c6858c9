"""Imports run down the table in docs/code.md."""

import ast
import re
from importlib.metadata import version

import pytest
from helpers import ROOT

PACKAGE = ROOT / "signal_task"
TABLE = (ROOT / "docs/code.md").read_text("utf-8").split("## ")[0]
LEVEL = {
    name: level
    for level, row in enumerate(re.findall(r"(?m)^\| (`.*?) \|", TABLE))
    for name in re.findall(r"`(\w+)", row)
}
BY_NAME = r"(import_module|__import__)$"
SOURCES = [path for path in sorted(PACKAGE.rglob("*.py")) if not path.name.startswith("__")]


def imports(tree):
    """All of them: in functions, for type checking, and those made by name at run time."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and re.search(BY_NAME, ast.unparse(node.func)):
            name = node.args[0]
            start = name.values[0] if isinstance(name, ast.JoinedStr) else name
            if not ast.unparse(name).startswith("resolve_name("):  # That is a user's own import.
                yield start.value  # A name that cannot be read from the source fails here.


def test_imports_by_name_are_seen():
    source = 'import_module("signal_task.tasks"); importlib.import_module(f"signal_task.api.{x}")'
    assert [*imports(ast.parse(source))] == ["signal_task.tasks", "signal_task.api."]


def test_lightning_is_pinned_to_the_version_that_is_tested():
    """`training/` sets its private loop state, which any release may change."""
    pin = f"pytorch-lightning=={version('pytorch-lightning')}"
    assert f'"{pin}"' in (ROOT / "pyproject.toml").read_text("utf-8")


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: str(path.relative_to(PACKAGE)))
def test_imports_run_downwards(path):
    part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
    names = [name.split(".") for name in imports(ast.parse(path.read_text("utf-8")))]
    ours = {name[1] for name in names if name[0] == "signal_task"} - {part}
    libraries = {name[0] for name in names}
    assert {other for other in ours if LEVEL[other] <= LEVEL[part]} == set()
    assert "pytorch_lightning" not in libraries or part in ("training", "api")
    assert "torch" not in libraries or part not in ("views", "tasks", "config", "commands", "cli")
    assert part != "nn" or ours <= {"errors", "labels", "registry"}
