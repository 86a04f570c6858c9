"""The README's headline figures. Each is read off a measured table in the docs."""

import re
from pathlib import Path

from benchmarks.findings.runs import Section, markdown

DOCS = Path(__file__).parents[2] / "docs"


def results() -> Section:
    exact = {row[0]: row[1] for row in _rows("findings", "exact")}
    counting = _rows("proof", "proved")[0]
    counted = 1 + int(counting[0].split()[-1])
    proved = {row[0].strip("`"): row[1] for row in _rows("proof", "provable")}
    rows = [
        ["[The Signal task](docs/findings.md)", "no wrong input", exact["ours"]],
        ["[Counting](docs/proof.md#counting)", "proved", f"{counting[1]} of {counted}"],
        ["[Addition](docs/arithmetic.md)", "proved", proved["addition"]],
        ["[Multiplication](docs/arithmetic.md#multiplication)", "proved", proved["multiplication"]],
        [
            "[A universal Turing machine](docs/machines.md#the-universal-machine)",
            "proved",
            proved["universal"],
        ],
    ]
    return markdown(["Task", "Result", "Seeds"], rows), None


def _rows(page: str, name: str) -> list[list[str]]:
    text = (DOCS / f"{page}.md").read_text("utf-8")
    (table,) = re.findall(f"(?s)<!-- {name} -->\n(.*)\n<!-- /{name} -->", text)
    return [line.strip("| ").split(" | ") for line in table.splitlines()[2:]]
