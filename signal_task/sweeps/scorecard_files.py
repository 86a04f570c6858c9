"""A comparison's files: its tables, and its pictures and page when those are out of date."""

import hashlib

from signal_task.runs.migrations import FORMAT_VERSION
from signal_task.sweeps.running import write_tables
from signal_task.sweeps.scorecard import Scorecard
from signal_task.system.files import write_atomically
from signal_task.views.tables import as_csv, as_latex, as_markdown, latex_figure, markdown_text

DRAWN = ".drawn"  # a digest of the tables that the pictures show


def write_scorecard(card: Scorecard, charts: str | None) -> None:
    caption, *lines = *card.legend, *card.notes
    items = "".join(f"- {markdown_text(line)}\n" for line in lines)
    tables = {
        "scorecard.csv": as_csv(card.scores) if card.scores else "",
        "table.md": f"{as_markdown(*card.table)}\n{markdown_text(caption)}\n\n{items}",
        "table.tex": _latex(card),
    }
    write_tables(card, tables)

    # Drawing takes most of the time of a comparison that is finished.
    shown = FORMAT_VERSION, tables, [job.folder.name for job in card.outcomes]
    digest, stamp = hashlib.sha256(ascii(shown).encode()).hexdigest(), card.path / DRAWN
    is_there = all(
        x.exists() for x in (stamp, card.path / "report.html", card.path / "scorecard.png")
    )
    if charts or not is_there or stamp.read_text() != digest:
        from signal_task.sweeps.scorecard_report import write_pictures_and_page

        stamp.unlink(missing_ok=True)
        write_pictures_and_page(card, charts)
        write_atomically(stamp, digest)


def _latex(card: Scorecard) -> str:
    header, rows = card.table
    lengths = card.plan.lengths
    bold = {
        (card.names.index(name) * len(lengths) + lengths.index(length), header.index(task, 2))
        for name, task, length in card.leaders
    }
    starts = range(len(lengths), len(card.names) * len(lengths) + 1, len(lengths))
    caption, *tests = card.legend
    if bold:
        caption += " Bold is what the same test cannot tell from the best of its task and length."
    return latex_figure(as_latex(header, rows, bold, rules=starts), [caption, *tests])
