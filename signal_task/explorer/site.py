"""Written pages that link to each other, and their index."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from signal_task.checkpoints import read_checkpoint
from signal_task.explorer import bundle
from signal_task.explorer.session import Session
from signal_task.system.files import make_writable_folder, write_atomically
from signal_task.tasks import Lesson


def write_site(
    out: Path,
    pages: Mapping[str, Sequence[Path]],
    lessons: Mapping[str, Lesson] | None = None,
    manual: str | None = None,
) -> None:
    """`pages` has each page's name and its one or two runs. A page opens on its lesson's first
    input. `lessons` replace those of some pages. The index links to the address `manual`."""
    make_writable_folder(out)
    links = [(f"{name}.html", name.replace("_", " ").capitalize()) for name in pages]
    index = []
    for (file, _), (name, runs) in zip(links, pages.items(), strict=True):
        session = Session([read_checkpoint(run) for run in runs], live=False)
        session.lesson = (lessons or {}).get(name, session.lesson)
        boot = session.boot(session.first_inputs([]))
        page = bundle.page(boot=boot, links=links, here=file)
        write_atomically(out / file, page)
        index.append((file, session.lesson.title, boot["question"]))
    write_atomically(out / "index.html", bundle.page("index.html", pages=index, manual=manual))
