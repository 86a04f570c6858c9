"""Each kind of page against axe-core's rules, at a laptop's size and at a phone's."""

import os
import shutil

import numpy as np
import pytest
from browsing import PHONE, serving, shown_input
from helpers import ROOT
from matplotlib.colors import to_hex

from signal_task.explorer.site import write_site
from signal_task.views.charts.base import new_figure, shade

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


EVERY_SHADE = """async (kind) => {
  const { shade } = await import("page/charts/cells.js");
  const cells = Array.from({ length: 401 }, (_, i) => {
    const cell = document.createElement("button");
    Object.assign(cell, { className: kind, textContent: "0.50" });
    shade(cell, i / 200 - 1);
    return cell;
  });
  document.querySelector(".sheet").replaceChildren(...cells);
  return cells.map(getComputedStyle).map((style) => [style.color, style.backgroundColor]);
}"""
LOWEST_CONTRAST = """(pairs) => {
  const { Color, getContrast } = axe.commons.color;
  const parsed = pairs.map((pair) => pair.map((text) => new Color().parseString(text)));
  return Math.min(...parsed.map(([text, background]) => getContrast(background, text)));
}"""


def test_text_is_easy_to_read_on_every_shade_of_a_page_or_a_chart(visit, site):
    """A trained model shows only a few shades, and other ones on another CPU."""
    page = visit((site / "subtraction.html").as_uri())
    page.wait_for_selector(".sheet")
    page.add_script_tag(path=AXE)
    for kind in ("", "later", "mistake"):
        assert page.evaluate(LOWEST_CONTRAST, page.evaluate(EVERY_SHADE, kind)) >= 4.5

    shares, (_, (axes,)) = np.linspace(0, 1, 401), new_figure(4, 4)
    image = shade(axes, shares[None], [["0.50"] * len(shares)])
    cells = zip(axes.texts, image.to_rgba(shares), strict=True)
    pairs = [[to_hex(text.get_color()), to_hex(background)] for text, background in cells]
    assert page.evaluate(LOWEST_CONTRAST, pairs) >= 4.5


def test_the_served_page_with_and_without_its_token(visit, tmp_path):
    with serving("--savepath", tmp_path) as url:
        shown_input(page := visit(url))
        assert violations(page) == violations(visit(url.partition("?")[0])) == []
        page.close()
