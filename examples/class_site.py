"""Builds a static site for a class: `python examples/class_site.py site`."""

import argparse
import tempfile
from pathlib import Path

import signal_task
from signal_task.cli import main as command

# The file's name, its title, its first input, and a preset with changes for each model on it.
PAGES = [
    ("signal", "Counting, with positions and without", "CBABBAACBBA",
     {"positions": ("classroom", {"pos_enc": "learned"}), "no positions": ("classroom", {})}),
    ("induction", "Induction heads", "QRSTABCDEUVWXYZA", {"induction": ("induction", {})}),
    ("addition", "Addition, learned from 10 digits", "957+68", {"addition": ("addition", {})}),
]  # fmt: skip
INDEX = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>signal-task</title>
<body style="font: 1.2rem/1.8 system-ui; max-width: 36rem; margin: 2rem auto; padding: 1rem">
<h1>See how attention works</h1>
<p>Each page runs a small transformer in your browser. Type an input, and see what it reads.</p>
<ul>{links}</ul>
"""


def build(out: Path, **settings: int) -> None:
    with tempfile.TemporaryDirectory() as runs:
        for name, _, first, models in PAGES:
            flags = ["explore", "--input", first, "--out", str(out / f"{name}.html")]
            for label, (preset, changes) in models.items():
                folder = Path(runs, label)
                signal_task.train(preset, folder=folder, snapshots=12, **changes, **settings)
                flags += ["--ckpt", str(folder)]
            if code := command(flags):
                raise SystemExit(code)
    links = "".join(f'<li><a href="{name}.html">{title}</a>' for name, title, *_ in PAGES)
    (out / "index.html").write_text(INDEX.format(links=links), "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    build(parser.parse_args().out)
