"""Builds a static site for a class: `python examples/class_site.py site`."""

import argparse
import tempfile
from pathlib import Path

import signal_task
from signal_task.explorer.site import write_site

# Each page has one or two models, and each model a name, a preset and changes to that preset.
PAGES = {
    "counting": [
        ("With positions", "classroom", {"pos_enc": "learned"}),
        ("Without positions", "classroom", {}),
    ],
    "induction": [("Two layers of attention", "induction", {})],
    "addition": [("The adding model", "addition", {})],
    "subtraction": [("The subtracting model", "subtraction", {})],
    "multiplication": [("The multiplying model", "multiplication", {})],
}


def build(out: Path, **settings: int) -> None:
    with tempfile.TemporaryDirectory() as runs:
        folders: dict[str, list[Path]] = {page: [] for page in PAGES}
        for page, models in PAGES.items():
            for name, preset, changes in models:
                folder = Path(runs, name)
                signal_task.train(preset, folder=folder, snapshots=12, **changes, **settings)
                folders[page].append(folder)
        write_site(out, folders)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    build(parser.parse_args().out)
