"""Makes one file of the page. A page that is opened from a disk cannot load modules from other
files, so an import map gives each module as a data URL, under the name `page/FILE`."""

import base64
import posixpath
import re
from pathlib import Path

from signal_task.views.pages import render_page

FOLDER = Path(__file__).with_name("page")


def page(template: str = "explore.html", **values: object) -> str:
    files = (file.relative_to(FOLDER).as_posix() for file in sorted(FOLDER.rglob("*.js")))
    modules = {"imports": {f"page/{file}": _data_url(file) for file in files}}
    return render_page(template, FOLDER, modules=modules, **values)


def _data_url(file: str) -> str:
    def by_name(path: re.Match[str]) -> str:
        return f'"{posixpath.normpath(posixpath.join("page", file, "..", path[1]))}"'

    code = re.sub(r'"(\.\.?/[\w/.]+\.js)"', by_name, (FOLDER / file).read_text("utf-8"))
    return f"data:text/javascript;charset=utf-8;base64,{base64.b64encode(code.encode()).decode()}"
