"""Makes a site of Markdown that is written for the repository. MkDocs calls these functions."""

import os
import re
from pathlib import Path
from typing import Any

from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File

import signal_task

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
PAGES = {ROOT / "README.md": "index.md", ROOT / "CHANGELOG.md": "changelog.md"}
RESULTS = (
    "results.scores", "results.predictions", "results.proofs", "results.explanations",
    "api.run.Tokens", "sweeps.result.SweepResult", "sweeps.scorecard.Scorecard",
)  # fmt: skip
LINK = re.compile(r"(?<=\]\()(?!http)[^)#\s]+(?=[)#])")


def on_files(files: Any, config: Any) -> Any:
    """Adds the README, the changelog, the API, its results, and each file that a page links to."""
    texts = {name: path.read_text("utf-8") for path, name in PAGES.items()}
    names = (f"::: signal_task.{name}" for name in signal_task.__all__)
    texts["api.md"] = "\n\n".join(["# API", *names])
    texts["results.md"] = "\n\n".join(["# Results", *(f"::: signal_task.{x}" for x in RESULTS)])
    for name, text in texts.items():
        files.append(File.generated(config, name, content=text))
    pages = [*PAGES, *DOCS.glob("*.md")]
    linked = {_target(page, x) for page in pages for x in LINK.findall(page.read_text("utf-8"))}
    for path in linked - PAGES.keys():
        if DOCS not in path.parents:
            files.append(File.generated(config, _address(path), abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    source = {name: path for path, name in PAGES.items()}.get(page.file.src_uri, DOCS / "page.md")
    return LINK.sub(lambda link: _address(_target(source, link[0])), markdown)


def _target(page: Path, link: str) -> Path:
    if not (path := Path(os.path.normpath(page.parent / link))).is_file():
        raise PluginError(f"{page.name} links to {link}, which is no file")
    return path


def _address(path: Path) -> str:
    """Where a file of the repository is in the site. A browser shows a .txt, and saves a .py."""
    if path in PAGES:
        return PAGES[path]
    if DOCS in path.parents:
        return path.relative_to(DOCS).as_posix()
    suffix = "" if path.suffix == ".ipynb" else ".txt"
    return f"source/{path.relative_to(ROOT).as_posix()}{suffix}"
