"""Tables for other programs: CSV, Markdown and LaTeX. In each, a user's text stays text."""

import csv
import io
import re
from collections.abc import Container, Iterable, Sequence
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
    "−": "$-$",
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


def latex_text(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(LATEX_SIGNS))


def as_latex(
    header: Sequence[str],
    rows: Iterable[Sequence[str]],
    bold: Container[tuple[int, int]] = (),
    rules: Container[int] = (),
) -> str:
    """It needs the package booktabs. `bold` has rows and columns, and `rules` the rows that start a
    group."""

    def line(cells: Sequence[str], row: int) -> str:
        texts = (latex_text(cell) for cell in cells)
        shown = (rf"\textbf{{{x}}}" if (row, i) in bold else x for i, x in enumerate(texts))
        return ("\\midrule\n" if row == 0 or row in rules else "") + " & ".join(shown) + r" \\"

    start = r"\begin{tabular}{l" + "r" * (len(header) - 1) + "}"
    lines = [start, r"\toprule", line(header, -1), *(line(x, i) for i, x in enumerate(rows))]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def latex_figure(tabular: str, captions: Iterable[str]) -> str:
    """A table that shrinks to the width of the text if it must, with small print under it."""
    width = r"\ifdim\width>\linewidth\linewidth\else\width\fi"
    lines = ["% Needs \\usepackage{booktabs,graphicx}", rf"\noindent\resizebox{{{width}}}{{!}}{{%"]
    lines += [tabular.rstrip() + "}", r"\par\smallskip{\scriptsize\raggedright"]
    return "\n".join([*lines, *(rf"{latex_text(x)}\par" for x in captions), "}", ""])


def _inert(value: object) -> object:
    """A spreadsheet would run text that begins like a formula. A plain number is no formula."""
    if not isinstance(value, str) or re.fullmatch(r"-[0-9.]+", value):
        return value
    return f"'{value}" if value.startswith(tuple("=+-@\t\r")) else value
