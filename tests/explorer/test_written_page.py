"""`explore --out`: its timeline, its layout and its words, in real headless Chromium."""

import io
import shutil
from itertools import pairwise

import numpy as np
import pytest
from browsing import PHONE, assert_shows_the_model
from helpers import TINY, succeeds, train
from PIL import Image
from playwright.sync_api import expect


@pytest.fixture
def written(visit, tmp_path):
    def write(run, *flags, size=(1366, 768)):
        succeeds("explore", "--ckpt", run, *flags, "--out", tmp_path / "page.html")
        page = visit((tmp_path / "page.html").as_uri(), size)
        page.wait_for_selector(".result > *")
        return page

    return write


def test_the_slider_and_the_play_button_go_through_the_snapshots(written, tmp_path):
    run = train(tmp_path, *TINY, "--max_len", 10, "--pos_enc", "--snapshots", 4)
    page = written(run, "--input", "BABBCAACBBA")
    for key in ("Home", "ArrowRight"):
        page.press("#slider", key)
    expect(page.locator("#step")).to_have_text("training step 4")
    assert_shows_the_model(page, 0, run / "snapshots/step_000004.ckpt")
    page.click("#play")
    expect(page.locator("#step")).to_have_text("training step 30")
    expect(page.locator("#play")).to_contain_text("Play")
    assert_shows_the_model(page, 0, run)


@pytest.mark.parametrize(("length", "size"), [(10, PHONE), (100, PHONE), (100, (1366, 768))])
def test_bars_stand_over_their_labels_beside_a_scale(written, tmp_path, length, size):
    run = train(tmp_path, *TINY, "--steps", 2, "--max_len", length, "--pos_enc")
    page = written(run, "--input", "AB" * (length // 2) + "C", size=size)
    boxes = "nodes => nodes.map(node => node.getBoundingClientRect().toJSON())"
    for chart, cell in [(".distribution", ".bar"), (".norms", ".bar"), (".decoder", ".cell")]:
        expect(page.locator(f"{chart} {cell}")).to_have_count(length + 1)
        bars, labels = (
            page.eval_on_selector_all(f"{chart} {x}", boxes) for x in (cell, ".axis > *")
        )
        middles = [[box["x"] + box["width"] / 2 for box in row] for row in (bars, labels)]
        assert middles[0] == pytest.approx(middles[1], abs=1.5)
        assert all(a["right"] <= b["left"] + 0.1 for a, b in pairwise(bars))
        expect(page.locator(f"{chart} :is(.scale, .legend)")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= size[0]


def test_runs_of_one_name_are_told_apart_and_the_mechanism_is_shown(written, solved_run, tmp_path):
    first, second = (shutil.copytree(solved_run, tmp_path / name / "version_0") for name in "ab")
    page = written(first, "--ckpt", second)
    assert page.locator(".model h2").all_inner_texts() == ["a/version_0", "b/version_0"]
    expect(page.locator(".more .sentence").nth(1)).to_contain_text("This model counts")
    page.locator(".mechanism .readable").first.focus()
    expect(page.locator("#tip")).to_contain_text("count 0: 0.0%")


def test_other_tasks_and_gates_are_explained_in_their_own_words(written, tmp_path):
    text = written(train(tmp_path, *TINY, "--task", "counting", "--readout", "sum")).inner_text(
        "body"
    )
    assert all(words in text for words in ("each letter occur", "_ is a blank", "their sum"))
    assert "Decoder attention" not in text
    text = written(train(tmp_path, *TINY, "--task", "reverse")).inner_text("body")
    assert "positions are right" in text and "count" not in text and "signal" not in text


@pytest.mark.parametrize("chart", [".map", ".distribution", ".decoder", ".mechanism .plot"])
def test_a_chart_is_saved_as_a_picture_that_looks_like_it(written, solved_run, chart):
    page = written(solved_run)
    shown = page.locator(chart).first
    with page.expect_download() as download:
        shown.locator(".save").click()
    saved = Image.open(download.value.path()).convert("L")
    page.mouse.move(0, 0)
    page.add_style_tag(content=".save { visibility: hidden }")
    seen = Image.open(io.BytesIO(shown.screenshot())).convert("L")
    top = saved.height - 48 - 3 * seen.height  # It has a margin, and above it a title.
    assert top > 150 and saved.crop((48, 48, saved.width, top - 20)).getextrema()[0] < 100
    assert saved.width - 96 >= 3 * seen.width - 9
    saved = saved.crop((48, top, 48 + 3 * seen.width, saved.height - 48))
    small = [np.ravel(picture.resize((20, 10))) for picture in (saved, seen)]
    assert np.corrcoef(*small)[0, 1] > 0.9


def test_a_data_page_calls_no_made_up_prompt_an_example(written, tmp_path):
    (data := tmp_path / "a.txt").write_text("".join(f"{x} {x}={x}\n" for x in range(100, 140)))
    flags = "--data", data, "--steps", 1, "--heatmaps", 0
    labels = written(train(tmp_path, *flags)).locator("#tries button").all_inner_texts()
    assert labels and all("not from the file" in label for label in labels)
    printed = succeeds("train", *flags, "--keep_lines", 50, "--savepath", tmp_path / "kept")
    assert "keeps 4 of the 50 lines" in printed
    page = written(tmp_path / "kept/version_0")
    assert "An example" in page.inner_text("#tries") and "␣" in page.inner_text("#letters")
