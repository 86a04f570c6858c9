"""Each kind of page against axe-core's rules, at a laptop's size and at a phone's."""

import os
import shutil

import pytest
from browsing import PHONE, serving, shown_input
from helpers import ROOT

from signal_task.explorer.site import write_site

AXE = ROOT / ".venv/axe/node_modules/axe-core/axe.min.js"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (AXE.exists() or os.environ.get("CI")), reason="`make test-slow` installs axe-core"
    ),
]


@pytest.fixture(scope="module")
def site(tmp_path_factory, solved_run, blind_run, subtraction_run, turing_run, remembering_runs):
    out = tmp_path_factory.mktemp("site")
    pages = {
        "counting": [solved_run, blind_run],
        "subtraction": [subtraction_run],
        "machine": [shutil.copy(turing_run / "checkpoints/last.ckpt", out / "machine.ckpt")],
        "remembering": remembering_runs,
    }
    write_site(out, pages)
    return out


def violations(page):
    page.add_script_tag(path=AXE)
    found = page.evaluate("axe.run()")["violations"]
    return [(x["id"], x["nodes"][0]["target"], x["nodes"][0]["failureSummary"]) for x in found]


@pytest.mark.parametrize("size", [(1280, 720), PHONE])
@pytest.mark.parametrize("name", ["index", "counting", "subtraction", "machine", "remembering"])
def test_a_written_page(visit, site, name, size):
    page = visit((site / f"{name}.html").as_uri(), size)
    if name != "index":
        page.wait_for_selector(".result > *")
    assert violations(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= size[0]


def test_the_served_page_with_and_without_its_token(visit, tmp_path):
    with serving("--savepath", tmp_path) as url:
        shown_input(page := visit(url))
        assert violations(page) == violations(visit(url.partition("?")[0])) == []
        page.close()
