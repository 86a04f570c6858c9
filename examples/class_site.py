"""Builds a static site for a class: `python examples/class_site.py site`."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import signal_task
from signal_task.explorer.site import write_site
from signal_task.tasks.lessons import flip_flop_lesson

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
    "remembering": [
        ("Softmax, with rotary positions", "remembering", {}),
        ("PaTH, with no positions", "remembering", {"mixer": "path", "pos_enc": "none"}),
    ],
    "busy_beaver": [("The Turing machine's model", "busy_beaver", {})],
}
BUSY_BEAVER = signal_task.Lesson(
    "The busy beaver: a transformer runs a Turing machine",
    [
        "A Turing machine has a tape of cells, and a tape head on one of them. At each step, its "
        "table says what to write there, which way to move, and which state comes next. The model "
        "writes the whole tape again for every step, one cell at a time.",
        "From a blank tape, no machine of two symbols and four working states halts later than "
        "this one: it takes 107 steps, and leaves 13 ones. The model was trained on only two of "
        "the machine's steps at a time, from tapes of at most 5 cells. To start the tape head on "
        "another cell than the first, type @ before that cell.",
    ],
    {"The blank tape": "0", "Another tape": "1011", "Start on the third cell": "11@011"},
)
REMEMBERING = replace(
    flip_flop_lesson(32),
    paragraphs=[
        "The pairs that start with i are the distraction. To answer the last r, a model must look "
        "past them, and tell the latest write from older ones. Both models were trained on at "
        "most 32 symbols. Drag the slider, and watch the blue and the orange bars.",
        "Rotary positions turn each key by its distance. At a distance that training never had, "
        "an older write can get too much. So the slips come and go as you drag, and one can come "
        "while blue is still the taller bar. In PaTH, each token decides what it does to the keys "
        "before it. So it can learn that a write erases older ones, and that an i changes nothing.",
    ],
)


def build(out: Path, **settings: int) -> None:
    with tempfile.TemporaryDirectory() as runs:
        folders: dict[str, list[Path]] = {page: [] for page in PAGES}
        for page, models in PAGES.items():
            for name, preset, changes in models:
                folder = Path(runs, name)
                signal_task.train(preset, folder=folder, snapshots=12, **changes, **settings)
                folders[page].append(folder)
        manual = "manual/index.html" if (out / "manual").is_dir() else None
        write_site(out, folders, {"busy_beaver": BUSY_BEAVER, "remembering": REMEMBERING}, manual)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    build(parser.parse_args().out)
