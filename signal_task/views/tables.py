"""Tables for other programs: CSV, Markdown and LaTeX. In each, a user's text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

LATEX_SIGNS = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    **{sign: f"${sign}$" for sign in "<>|"},
    **{sign: f"{{{sign}}}" for sign in "[*"},  # At the start of a row, \\ would swallow these.
    "±": r"$\pm$",
    "×": r"$\times$",
    "▲": r"$\uparrow$",
    "▼": r"$\downarrow$",
    "†": r"$\dagger$",
}


def as_csv(rows: list[dict[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows({key: _inert(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*|<>\[\]&$~]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))


def as_markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(markdown_text, cells))} |\n"

    return "".join(map(line, [header, ["---", *["---:"] * (len(header) - 1)], *rows]))


def as_latex(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        signs = str.maketrans(LATEX_SIGNS)
        return " & ".join(" ".join(cell.split()).translate(signs) for cell in cells) + r" \\"

    start = r"\begin{tabular}{l" + "r" * (len(header) - 1) + "}"
    lines = [start, r"\hline", line(header), r"\hline", *map(line, rows), r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def _inert(value: object) -> object:
    """A spreadsheet would run text that begins like a formula. A plain number is no formula."""
    if not isinstance(value, str) or re.fullmatch(r"-[0-9.]+", value):
        return value
    return f"'{value}" if value.startswith(tuple("=+-@\t\r")) else value
