"""What a student can learn from each page, in real headless Chromium."""

import re

import numpy as np
import pytest
from browsing import PHONE, is_uncovered, shown_input
from helpers import TINY, succeeds
from playwright.sync_api import expect

import signal_task
from signal_task.explorer.site import write_site

pytestmark = pytest.mark.slow
LAPTOP = 1280, 720
PAGES = ["counting", "induction", "addition", "subtraction", "multiplication"]


@pytest.fixture(scope="module")
def site(request, tmp_path_factory, solved_run, blind_run):
    runs = ["induction_run", "addition_run", "subtraction_run", "binary_run"]
    folders = [[solved_run, blind_run], *([request.getfixturevalue(name)] for name in runs)]
    write_site(out := tmp_path_factory.mktemp("site"), dict(zip(PAGES, folders, strict=True)))
    return out


@pytest.fixture
def lesson(visit, site):
    def open_page(name, size=LAPTOP):
        shown_input(page := visit((site / f"{name}.html").as_uri(), size))
        return page

    return open_page


def test_each_page_has_its_own_title_things_to_try_and_a_link_to_the_next(lesson):
    page, titles = lesson(PAGES[-1]), set()
    for name in PAGES:
        page.get_by_role("link", name=name).click()
        page.wait_for_url(f"**/{name}.html")
        page.wait_for_selector("#tries button")
        titles.add(page.title())
        buttons = page.locator("#tries button").all()
        assert 2 <= len(buttons) <= 4
        for button in buttons:
            button.click()
            assert shown_input(page) == button.get_attribute("value")
            assert page.inner_text("#message") == ""
            assert (
                "right" in page.inner_text(".model .verdict")
                or "two followers" in button.inner_text()
            )
            assert page.evaluate("sequence.scrollWidth <= sequence.clientWidth")
        assert ("It is proved" in page.inner_text("body")) == (name in PAGES[2:])
    assert len(titles) == len(PAGES)


def test_counting_says_what_the_blind_model_cannot_do(lesson):
    page = lesson("counting")
    before = page.locator(".prediction").all_inner_texts()
    page.get_by_role("button", name="That example, C first").click()
    expect(page.locator(".prediction")).to_have_text(["1", before[1]])
    seeing, blind = (card.inner_text() for card in page.locator(".model").all())
    assert "cannot tell which letter is first" in blind and "Positional vectors" not in blind
    for text, mechanism in zip(
        (seeing, blind), page.evaluate("page.shown.mechanisms"), strict=True
    ):
        near = {count for count, mean in mechanism["answers"] if abs(mean - count) < 0.5}
        span = re.search(r"for the counts from (\d+) to (\d+)", text)
        assert span or text is blind
        low, high = map(int, span.groups()) if span else (1, 0)
        assert {*range(low, high + 1)} <= near and not (span and {low - 1, high + 1} & near)
    row = page.evaluate("page.shown.models[0].self_attention[0][0][0]")
    share = sum(
        x for x, letter in zip(row[1:], shown_input(page)[1:], strict=True) if letter == "C"
    )
    assert f"gives {share:.0%} of its attention to the 1 letter that matches" in seeing
    page.fill("#sequence", "")
    expect(page.locator("#message")).to_contain_text("empty")


def test_induction_names_its_heads_in_view_and_no_click_is_an_error(lesson):
    page = lesson("induction")
    names = page.locator(".map figcaption").all_inner_texts()
    assert "Layer 0: looks one back" in names and "Layer 1: copies (induction head)" in names
    expect(page.locator(".cells").last).to_be_in_viewport(ratio=1)
    expect(page.locator("#shuffle")).to_be_hidden()
    for place in (4, 15, 7, 0):
        page.click(f"#letter-{place}")
        assert len(shown_input(page)) == 16 and page.inner_text("#message") == ""
    page.press("#slider", "Home")
    expect(page.locator(".map figcaption").first).to_have_text("Layer 0: head 0")


def test_addition_shows_where_the_carry_comes_from(lesson, addition_run):
    page = lesson("addition")
    page.fill("#sequence", "957+98")
    page.click("#letter-4")
    assert shown_input(page) == "957+08"
    page.fill("#sequence", "957+68")
    page.click("#model-0-cell-1")
    expect(page.locator(".rule")).to_contain_text("holds 5 and 6, and its digit is 2")
    expect(page.locator(".rule")).to_contain_text("9 + 0 + 1 = 10")
    weights = signal_task.open_run(addition_run).example("957+68").self_attention[0][:, 11].max(0)
    for position in (1, 2, 7):
        expect(page.locator(f"#model-0-cell-{position} small")).to_have_text(
            f"{weights[position]:.0%}"
        )
    assert "Reads this column" in page.inner_text(".readers")


def test_the_other_sheets_name_the_cells_that_decide(lesson):
    page = lesson("subtraction")
    first, second = map(int, page.input_value("#sequence").split("-"))
    assert first > second and first % 10 < second % 10  # The page opens on a borrow.
    page.fill("#sequence", "52-17")
    expect(page.locator(".rule")).to_contain_text("is 10 + 2 − 7 − 0 = 5. It borrowed ten")
    expect(page.locator(".rule")).to_contain_text("This column is 5 − 1 − 1 = 3")
    assert page.locator(".diagram circle.present + text").text_content() == "1"
    assert (
        max(map(int, re.findall(r"(\d+)% of its attention goes", page.inner_text("body")))) == 100
    )
    page.fill("#sequence", "1−999")
    expect(page.locator(".truth")).to_contain_text("002 − 1000 = −998")
    page = lesson("multiplication")
    shares = sorted(int(x[:-1] or 0) for x in page.locator(".source small").all_inner_texts())
    assert len(shares) == 4 and min(shares[1:]) > 90  # The carry's cell is the one that looks.
    expect(page.locator(".picked + button")).to_contain_class("source")


def test_an_untrained_sheet_shows_what_the_model_wrote(trained, visit, tmp_path):
    run = trained("--config", "addition", "--steps", 2)
    succeeds("explore", "--ckpt", run, "--input", "957+68", "--out", tmp_path / "page.html")
    shown_input(page := visit((tmp_path / "page.html").as_uri()))
    cells = [page.inner_text(f"#model-0-cell-{position}")[0] for position in (13, 12, 11, 10)]
    assert ("".join(cells).lstrip("0") or "0") == signal_task.open_run(run).generate("957+68")
    assert "its first mistake" in page.inner_text(".rule")
    page.click("#model-0-cell-13")
    assert "if the model had made no mistake" in page.inner_text(".rule")
    assert page.locator(".mistake").count() and page.inner_text(".proved") == ""
    page.evaluate("() => { window.reportError = () => {}; backend.run = () => null.input; }")
    page.fill("#sequence", "1+1")
    expect(page.locator("#message")).to_contain_text("could not run")


def test_the_sum_readout_has_an_account_of_its_own(proved_run, visit, tmp_path):
    succeeds("explore", "--ckpt", proved_run, "--input", "BABBC", "--out", tmp_path / "page.html")
    shown_input(page := visit((tmp_path / "page.html").as_uri()))
    text = page.inner_text("body")
    assert (
        "2 of the 2 letters that match" in text and "proved right" in text and "grows" not in text
    )


def test_a_sheet_takes_arrow_keys_and_the_address_keeps_the_input(lesson):
    page = lesson("addition", PHONE)
    page.fill("#sequence", text := "9" * 20 + "+1")
    assert shown_input(page) == text
    page.reload()
    assert shown_input(page) == text and page.locator(".sheet [tabindex='0']").count() == 1
    page.focus(".picked")
    for _ in range(15):
        page.keyboard.press("ArrowLeft")
    assert page.evaluate("page.pick") == 16
    expect(page.locator(".picked")).to_be_focused()
    assert page.evaluate("document.querySelector('.paper').scrollLeft") > 0
    expect(page.locator(".sheet .names").last).to_be_in_viewport(ratio=1)
    page.get_by_role("link", name="Start here").click()
    assert all(x in page.inner_text(".primer") for x in ("tokens", "attention", "head", "loss"))


def test_a_card_with_no_snapshot_says_which_step_it_shows(trained, tiny_run, visit, tmp_path):
    flags = "--ckpt", trained(*TINY, "--snapshots", 3), "--ckpt", tiny_run
    succeeds("explore", *flags, "--out", tmp_path / "page.html")
    shown_input(page := visit((tmp_path / "page.html").as_uri()))
    page.press("#slider", "Home")
    expect(page.locator(".other-step")).to_have_text(["", re.compile("so this is step 30")])


def test_a_phone_keeps_the_multiplier_in_sight(lesson):
    page = lesson("multiplication", PHONE)
    page.fill("#sequence", "11011*10111")
    shown_input(page)
    page.locator(".picked").scroll_into_view_if_needed()
    assert page.evaluate("document.querySelector('.paper').scrollLeft") > 0
    for cell in (".picked", ".pinned.source"):
        assert is_uncovered(page.locator(cell))


def test_softmax_slips_as_the_distraction_grows_and_path_does_not(
    visit, remembering_runs, tmp_path
):
    write_site(tmp_path, {"remembering": remembering_runs})
    shown_input(page := visit((tmp_path / "remembering.html").as_uri()))
    runs, wrong = [*map(signal_task.open_run, remembering_runs)], {}
    for pairs in (2, 18, 25, 45, 58):
        page.fill("#pairs", str(pairs))
        text = shown_input(page)
        assert re.fullmatch(f"w0i1w0r0w1(i[01]){{{pairs}}}r", text)
        examples = [run.example(text) for run in runs]
        said = page.locator(".prediction").all_inner_texts()
        assert said == [str(example.prediction[-1]) for example in examples]
        weights = examples[0].self_attention[0][0, -1]
        shares = [float(x[:-1]) for x in page.locator(".looks b").all_inner_texts()]
        older = weights[[0, 1, 4, 5, 6, 7]].sum()
        assert shares[:2] == pytest.approx([100 * weights[8:10].sum(), 100 * older], abs=0.6)
        wrong[pairs] = [answer != "1" for answer in said]
    assert wrong[2] == [False, False] and np.any([*wrong.values()], 0).tolist() == [True, False]
    for place in (9, 12, 0):  # No click gives an input that is refused.
        page.click(f"#letter-{place}")
        assert shown_input(page) and page.inner_text("#message") == ""


def test_on_a_phone_targets_are_large_and_both_answers_are_near_the_tiles(lesson):
    page = lesson("counting", PHONE)
    tiles, answers = (page.locator(x).bounding_box() for x in ("#letters", "#answers"))
    assert page.locator("#answers .verdict").count() == 2 and answers["y"] - tiles["y"] < 400
    adding = lesson("addition", PHONE)
    adding.fill("#sequence", "9" * 30 + "+1")
    shown_input(adding)
    for each in (page, adding):
        sizes = each.locator("button:visible, input:visible, a").evaluate_all(
            "all => all.map(x => Math.min(x.offsetWidth, x.offsetHeight))"
        )
        assert (
            min(sizes) >= 44 and each.evaluate("document.documentElement.scrollWidth") <= PHONE[0]
        )
