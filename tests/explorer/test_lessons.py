"""What a student can learn from each page, in real headless Chromium."""

import pytest
from browsing import PHONE, shown_input
from helpers import succeeds
from playwright.sync_api import expect

import signal_task
from signal_task.explorer.site import write_site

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
        titles.add(page.title())
        buttons = page.locator("#tries button").all()
        assert 2 <= len(buttons) <= 3
        for button in buttons:
            button.click()
            assert shown_input(page) == button.get_attribute("value")
            assert page.inner_text("#message") == "" and "right" in page.inner_text(
                ".model .verdict"
            )
            assert page.evaluate("sequence.scrollWidth <= sequence.clientWidth")
        assert ("proved right" in page.inner_text("body")) == (name in PAGES[2:])
    assert len(titles) == len(PAGES)


def test_counting_says_what_the_blind_model_cannot_do(lesson):
    page = lesson("counting")
    before = page.locator(".prediction").all_inner_texts()
    page.get_by_role("button", name="Move the C to the front").click()
    expect(page.locator(".prediction")).to_have_text(["1", before[1]])
    seeing, blind = (card.inner_text() for card in page.locator(".model").all())
    assert "cannot tell which letter is first" in blind and "Positional vectors" not in blind
    assert "the answer follows when" in seeing and "does not follow when" in blind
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
    expect(page.locator(".rule")).to_contain_text("The state (borrow) is 1")
    expect(page.locator(".rule")).to_contain_text("reads 5 and 1 and writes 3")
    page = lesson("multiplication")
    shares = [int(x.strip("%")) for x in page.locator(".source small").all_inner_texts()]
    assert len(shares) == 3 and min(shares) > 90


def test_an_untrained_sheet_shows_what_the_model_wrote(trained, visit, tmp_path):
    run = trained("--config", "addition", "--steps", 2)
    succeeds("explore", "--ckpt", run, "--input", "957+68", "--out", tmp_path / "page.html")
    shown_input(page := visit((tmp_path / "page.html").as_uri()))
    cells = [page.inner_text(f"#model-0-cell-{position}")[0] for position in (13, 12, 11, 10)]
    assert ("".join(cells).lstrip("0") or "0") == signal_task.open_run(run).generate("957+68")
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
