"""Imports run down the table in docs/code.md."""

import ast
import re

import pytest
from helpers import ROOT

PACKAGE = ROOT / "signal_task"
TABLE = (ROOT / "docs/code.md").read_text("utf-8").split("## ")[0]
LEVEL = {
    name: level
    for level, row in enumerate(re.findall(r"(?m)^\| (`.*?) \|", TABLE))
    for name in re.findall(r"`(\w+)", row)
}
SOURCES = [path for path in sorted(PACKAGE.rglob("*.py")) if not path.name.startswith("__")]


def imports(tree):
    """All of them: in functions, and for type checking too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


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
