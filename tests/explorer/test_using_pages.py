"""What a page says under its maps, and what must not get in a reader's way, in a real browser."""

import re
from itertools import combinations

import numpy as np
import pytest
from browsing import PHONE, is_uncovered, serving, shown_input
from helpers import ROOT
from playwright.sync_api import expect

import signal_task
from signal_task.checkpoints import read_checkpoint
from signal_task.explorer.bench import CHOICES
from signal_task.explorer.session import Session
from signal_task.explorer.site import write_site

pytestmark = pytest.mark.slow
SMALL_PHONE = 360, 740
# The boxes of each chart's labels and of its button, as [left, top, right, bottom].
LABELS = """chart => {
    const boxes = [], walker = document.createTreeWalker(chart, NodeFilter.SHOW_TEXT);
    const add = (box, pad) => boxes.push([box.left, box.top + pad, box.right, box.bottom - pad]);
    while (walker.nextNode()) {
        const range = document.createRange(), parent = walker.currentNode.parentNode;
        range.selectNode(walker.currentNode);
        if (parent.matches(".save")) add(parent.getBoundingClientRect(), 0);
        else if (parent.closest(".scale, .ends, .key")) add(range.getBoundingClientRect(), 2);
    }
    for (const area of chart.querySelectorAll(".area")) add(area.getBoundingClientRect(), 0);
    return boxes;
}"""


@pytest.fixture
def page_of(visit, tmp_path):
    def open_page(*runs, size=(1280, 720)):
        write_site(tmp_path, {"page": runs})
        shown_input(page := visit((tmp_path / "page.html").as_uri(), size))
        return page

    return open_page


@pytest.mark.parametrize("mixer", CHOICES["mixer"])
def test_the_words_under_the_maps_fit_the_maps(page_of, tmp_path, mixer):
    sizes = {"hidden": 8, "steps": 1, "heatmaps": 0, "batchsize": 8}
    run = signal_task.train(mixer=mixer, folder=tmp_path / "run", verbose=False, **sizes)
    page = page_of(tmp_path / "run")
    maps, text = run.example(shown_input(page)).self_attention[0], page.inner_text(".model")
    assert page.locator(".map").count() == len(maps)
    assert ("Self-attention" in text) == bool(len(maps)) == ("no attention weights" not in text)
    assert ("are negative" in text) == bool((maps < -1e-5).any())
    assert ("A blank map" in text) == any(abs(each).max() < 0.005 for each in maps)
    sums, said = maps.sum(-1), re.search(r"add up to between (\S+)% and (\S+)%", text)
    assert bool(said) == (not np.allclose(sums, 1, atol=0.005))
    if said:
        ends = [100 * sums.min(), 100 * sums.max()]
        assert [*map(float, said.groups())] == pytest.approx(ends, abs=0.6)


def test_a_mistake_is_sought_at_the_length_on_show(page_of, remembering_runs, blind_run):
    page = page_of(*remembering_runs)
    page.fill("#pairs", "40")
    length = len(shown_input(page))
    page.click("#letter-9")  # This changes the input, so the search must bring another.
    before = shown_input(page)
    page.locator(".find-wrong").first.click()
    expect(page.locator("#sequence")).not_to_have_value(before)
    assert len(shown_input(page)) == length
    page.fill("#sequence", "w0i1r")
    shown_input(page)
    page.locator(".find-wrong").last.click()
    expect(page.locator("#message")).to_contain_text("random inputs of length 5.")

    softmax, path = (Session([read_checkpoint(run)]) for run in remembering_runs)
    assert len(softmax.wrong(0, like=before)["input"]) == length
    assert "of length 5." in path.wrong(0, like="w0i1r")["message"]
    assert "Plot 2 changes all 4 heads" in page_of(blind_run).inner_text(".model")


def test_a_phone_shows_the_slider_with_its_bars_and_a_digit_with_its_sources(
    page_of, remembering_runs, subtraction_run
):
    page = page_of(*remembering_runs, size=PHONE)
    for bars in page.locator(".looks .bars").all():
        bars.evaluate("bars => bars.scrollIntoView({block: 'center'})")
        assert is_uncovered(bars) and is_uncovered(page.locator("#pairs"))
    page = page_of(subtraction_run, size=SMALL_PHONE)
    page.fill("#sequence", "1111111-10000000")
    shown_input(page)
    page.locator(".paper").evaluate("paper => paper.scrollIntoView({block: 'center'})")
    page.focus(".picked")
    assert page.inner_text(".cut") == "← more on the left"
    for _ in range(6):
        page.keyboard.press("ArrowLeft")
        assert all(map(is_uncovered, page.locator(".source, .picked").all()))
    assert "more on the right" in page.inner_text(".cut")


def test_tab_stops_once_among_the_tiles_and_the_glossary_opens(page_of, addition_run):
    page = page_of(addition_run)
    page.fill("#sequence", "9" * 30 + "+1")
    shown_input(page)
    page.locator("#tries button").last.focus()
    for key in ("Tab", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert shown_input(page).startswith("909")
    page.keyboard.press("Tab")
    expect(page.locator("#sequence")).to_be_focused()
    page.get_by_role("button", name="Glossary").click()
    terms = page.locator("#glossary dt:visible").all_inner_texts()
    manual = (ROOT / "docs/glossary.md").read_text("utf-8")
    assert {"softmax", "layer"} <= {*terms} and all(f"\n| {x} |" in manual for x in terms)


def test_no_label_runs_into_another_and_each_card_names_its_pictures(page_of, trained, blind_run):
    page = page_of(trained("--pos_enc", "--steps", 30, "--hidden", 8, "--snapshots", 3), blind_run)
    assert page.locator(".curves .key").count() == 2
    for chart in page.locator(".chart").all():
        for a, b in combinations(chart.evaluate(LABELS), 2):
            assert min(a[2], b[2]) <= max(a[0], b[0]) or min(a[3], b[3]) <= max(a[1], b[1])
    names = []
    for card in page.locator(".model").all():
        with page.expect_download() as download:
            card.locator(".map .save").first.click()
        names.append(download.value.suggested_filename)
    assert "step-30-self-attention" in names[0] and "step-300-self-attention" in names[1]


def test_a_run_that_is_opening_says_so_and_a_second_choice_wins(visit, tmp_path):
    for scheme in ("learned", "alibi"):
        settings = {"pos_enc": scheme, "savepath": tmp_path, "folder": tmp_path / scheme}
        signal_task.train("classroom", verbose=False, **settings)
    with serving("--savepath", tmp_path) as url:
        page = visit(url)
        card = page.locator(".model").first
        said = card.evaluate("""card => ["learned", "alibi"].map((run) => {
            const list = card.querySelector("[name=earlier]");
            list.value = run;
            list.onchange();
            return card.querySelector(".outcome").textContent;
        })""")
        assert said == ["Opening learned…", "Opening alibi…"]
        expect(card.locator(".outcome")).to_contain_text("Saved at step 1000")
        expect(card.locator("h2")).to_contain_text("alibi")
        expect(card.locator(".limits")).to_contain_text("no training can")
        card.locator("[name=mixer]").select_option("forgetting")
        expect(card.locator(".limits")).to_have_text(re.compile(r"^The mixer forgetting [^.]*\.$"))
        page.close()
