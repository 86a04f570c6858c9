"""`python -m benchmarks.findings [SECTION ...]`. Runs that are already in sweeps/ are kept."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path

from benchmarks.findings import (
    baselines,
    claims,
    generalising,
    hybrid,
    lengths,
    mixers,
    next_token,
    proofs,
    readme,
    sections,
)
from benchmarks.findings.runs import Section
from signal_task.system.files import write_atomically, write_pictures
from signal_task.views.charts.base import render

DOCS = Path("docs")
SECTIONS: dict[str, Callable[[], Section]] = {
    "exact": sections.exactness,
    "claims": claims.section,
    "depth": sections.depth,
    "blind": sections.blind,
    "signals": sections.three_signals,
    "tasks": sections.tasks,
    "positions": sections.positions,
    "length": lengths.length,
    "first_letter": mixers.first_letter,
    "scorecard": mixers.scorecard,
    "harder": mixers.harder,
    "hops": mixers.hops,
    "state": mixers.state,
    "known": mixers.known,
    "mqar": mixers.mqar,
    "weights": mixers.weights,
    "chomsky": hybrid.scores,
    "layers": hybrid.layers,
    "rates": baselines.rates,
    "proved": lengths.proved,
    "soft": lengths.soft,
    "copy": next_token.copying,
    "induction": next_token.induction,
    "scale": next_token.scale,
    "coupling": next_token.coupling,
    "provable": proofs.provable,
    "random_machines": proofs.random_machines,
    "holdout": generalising.holdout,
    "grokking": generalising.grokking,
    "paper": generalising.paper,
    "results": readme.results,
}


def rewrite(name: str) -> None:
    place = f"(?s)(<!-- {name} -->).*(<!-- /{name} -->)"
    pages = [Path("README.md"), *DOCS.glob("*.md")]
    (page,) = (page for page in pages if re.search(place, page.read_text("utf-8")))
    table, figure = SECTIONS[name]()
    write_atomically(page, re.sub(place, f"\\1\n{table}\n\\2", page.read_text("utf-8")))
    if figure:
        write_pictures(DOCS / "images", {name: render(figure)})
    print(f"Rewrote {name} in {page}. Check that the text still follows.", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; by default all")
    names = parser.parse_args().sections
    if unknown := [name for name in names if name not in SECTIONS]:
        parser.error(f"no section {unknown[0]}; choose from {', '.join(SECTIONS)}")
    for name in dict.fromkeys([*(names or SECTIONS), "results"]):  # The README follows the tables.
        rewrite(name)


if __name__ == "__main__":
    main()
