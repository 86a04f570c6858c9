"""`python -m benchmarks.findings`. Runs that are already in sweeps/ are kept."""

import re
from pathlib import Path

from benchmarks.findings import claims, sections
from benchmarks.findings.runs import finished_sweep
from signal_task.files import write_atomically, write_pictures

PAGE = Path("docs/findings.md")


def main() -> None:
    default, positions, depth, tutorial = map(
        finished_sweep, ["default", "positions", "depth", "tutorial"]
    )
    long, length, blind, signals = map(finished_sweep, ["long", "length", "blind", "three_signals"])
    ours = default + depth + positions
    made = {
        "exact": sections.exactness(ours, tutorial),
        "claims": claims.section(tutorial, ours),
        "depth": sections.depth(default + depth),
        "blind": sections.blind(blind, positions),
        "positions": sections.positions(default + positions),
        "length": sections.length(long + length),
        "signals": sections.three_signals(signals),
    }
    page = PAGE.read_text("utf-8")
    for name, (table, picture) in made.items():
        page, found = re.subn(
            f"(?s)(<!-- {name} -->).*(<!-- /{name} -->)", f"\\1\n{table}\n\\2", page
        )
        if found != 1:
            raise SystemExit(f"{PAGE} has no place marked <!-- {name} -->")
        write_pictures(PAGE.parent / "images", {name: picture})
    write_atomically(PAGE, page)
    print(f"Rewrote the tables and figures of {PAGE}. Check that its answers still follow.")


if __name__ == "__main__":
    main()
