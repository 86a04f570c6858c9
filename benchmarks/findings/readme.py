"""The README's headline figures. Each is read off a measured table in the docs."""

import re
from pathlib import Path

from benchmarks.findings.runs import Section, markdown

DOCS = Path(__file__).parents[2] / "docs"


def results() -> Section:
    exact = {row[0]: row[1] for row in _rows("findings", "exact")}
    counting = _rows("proof", "proved")[0]
    counted = 1 + int(counting[0].split()[-1])
    presets = [margin for row in _rows("machines", "machines") for margin in row[-1].split(", ")]
    rows = [
        ["[The Signal task](docs/findings.md)", "no wrong input", exact["ours"]],
        ["The same with the tutorial's recipe", "no wrong input", exact["tutorial, 1e-2"]],
        ["[Counting](docs/proof.md#every-seed)", "proved", f"{counting[1]} of {counted}"],
        ["[Addition](docs/addition.md)", "proved", _proved(_column("addition", "addition", -1))],
        ["[Six state machines](docs/machines.md#every-seed)", "proved", _proved(presets)],
        [
            "Random state machines, one seed each",
            "proved",
            _proved(_column("machines", "random_machines", -1)),
        ],
        [
            "[Multiplication](docs/multiplication.md)",
            "proved",
            _proved(_column("multiplication", "multiplication", 2)),
        ],
    ]
    return markdown(["Task", "Result", "Seeds"], rows), None


def _rows(page: str, name: str) -> list[list[str]]:
    text = (DOCS / f"{page}.md").read_text("utf-8")
    (table,) = re.findall(f"(?s)<!-- {name} -->\n(.*)\n<!-- /{name} -->", text)
    return [line.strip("| ").split(" | ") for line in table.splitlines()[2:]]


def _column(page: str, name: str, index: int) -> list[str]:
    return [row[index] for row in _rows(page, name)]


def _proved(margins: list[str]) -> str:
    """A proved model has a margin in its cell, and any other has a word."""
    return f"{sum(margin[:1].isdigit() for margin in margins)} of {len(margins)}"
