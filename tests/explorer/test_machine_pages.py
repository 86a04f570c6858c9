"""A machine's page in a real browser: its whole run, its table and its diagram."""

import shutil
from itertools import combinations, islice

import pytest
import torch
from browsing import PHONE, is_uncovered, point_at, serving, shown_input
from helpers import succeeds
from playwright.sync_api import expect

import signal_task
from signal_task import checker
from signal_task.checkpoints import read_checkpoint
from signal_task.explorer import bundle
from signal_task.explorer.session import Session

pytestmark = pytest.mark.slow
SIDES = [("left", "right"), ("top", "bottom")]
ONES = "10" + "1" * 12
MARKS = """
blank: " "
start: a
transitions:
  a: {"*": ["[", R, a], " ": [" ", R, b]}
  b: {" ": [" ", R, c]}
  c: {" ": [" ", R, d]}
  d: {" ": ["*", R, done]}
  done:
"""


def write_page(folder, checkpoint, *inputs):
    session = Session([checkpoint], live=False)
    boot = session.boot(session.first_inputs([*inputs]))
    (folder / "page.html").write_text(bundle.page(boot=boot), "utf-8")
    return folder / "page.html"


@pytest.fixture
def show(visit):
    def open_page(file, size=(1366, 768)):
        page = visit(file.as_uri(), size)
        page.wait_for_selector(".sheet")
        return page

    return open_page


@pytest.fixture(scope="module")
def beaver(turing_run, tmp_path_factory):
    """Without its run's folder, so that it has no snapshots."""
    copy = tmp_path_factory.mktemp("beaver") / "model.ckpt"
    return read_checkpoint(shutil.copy(turing_run / "checkpoints/last.ckpt", copy))


@pytest.fixture(scope="module")
def beavers_page(beaver):
    return write_page(beaver.path.parent, beaver)


def assert_shows_step(page, table, step):
    """Against the plain simulator, from a blank tape."""
    (tape, head, state), _ = islice(table.run([0], 0, 0), step - 1, step + 1)
    expect(page.locator(".machine-steps span")).to_have_text(f"machine step {step} of 107")
    cells = page.locator(".sheet button span").all_inner_texts()[: len(tape)]
    expected = [table.states[state] * (i == head) + str(x) for i, x in enumerate(tape)]
    assert [cell.rstrip("⇢") for cell in cells] == expected
    assert page.inner_text("tr.present th") == table.states[state]
    assert f"In state {table.states[state]} on “{tape[head]}”" in page.inner_text(".rule")
    assert "(100%)" in page.inner_text(".readers") and "earlier" not in page.inner_text(".readers")


def test_any_step_is_picked_by_the_picture_the_keys_and_the_buttons(show, beaver, beavers_page):
    page, table = show(beavers_page), beaver.task.table
    assert page.inner_text(".prediction") == f"halts in state Z, with the tape {ONES}"
    assert_shows_step(page, table, 1)
    page.mouse.click(*point_at(page.locator(".run"), 1, 60, (14, 108)))
    assert_shows_step(page, table, 60)
    page.keyboard.press("ArrowRight")
    assert_shows_step(page, table, 61)
    for button, step in [(".forward", 62), (".back", 61)]:
        page.click(button)
        assert_shows_step(page, table, step)
    page.fill(".machine-steps input", "80")
    page.mouse.move(0, 0)
    page.press(".run", "ArrowRight")  # The keys go on from the step on show, however it was picked.
    assert_shows_step(page, table, 81)
    page.fill(".machine-steps input", "105")
    page.click(".run-on")
    expect(page.locator(".machine-steps span")).to_have_text("the halt")
    expect(page.locator(".run-on")).to_contain_text("Run")
    assert "the run ends here" in page.inner_text(".rule")
    assert len(set(page.locator(".map figcaption").all_inner_texts())) == 3
    assert "Turing machine's table" in page.inner_text(".proved")
    assert "1RB" not in page.inner_text("#question") and "1RB means" in page.inner_text(".result")


def test_a_phone_has_wide_steps_and_follows_the_one_on_show(show, beaver, beavers_page):
    page = show(beavers_page, PHONE)
    page.fill(".machine-steps input", "90")
    assert_shows_step(page, beaver.task.table, 90)
    marker = page.locator(".run .now").bounding_box()
    assert marker["width"] >= 20 and 0 < marker["x"] < PHONE[0] - 20
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE[0]


def test_the_page_runs_as_far_as_test_does_and_takes_the_empty_tape(show, beavers_page):
    page = show(beavers_page)
    for text, said in [("0" * 12, ONES), ("", ONES)]:
        page.fill("#sequence", text)
        shown_input(page)
        assert page.inner_text(".prediction").endswith(said) and page.inner_text("#message") == ""
    assert len(page.evaluate("backend.run('0'.repeat(12))")["models"][0]["own_tokens"]) > 2000


def test_a_run_that_was_cut_is_not_called_right(show, beavers_page, tmp_path):
    html = beavers_page.read_text("utf-8").replace('"limit":10000', '"limit":103')
    (tmp_path / "page.html").write_text(html, "utf-8")
    page = show(tmp_path / "page.html")
    verdict = page.inner_text(".model .verdict")
    assert "unfinished" in verdict and "✓" not in verdict and "halt" not in verdict
    steps = page.inner_text(".prediction").split()[0]
    assert page.inner_text(".machine-steps span") == f"machine step 1 of {steps}"
    page.press(".machine-steps input", "End")
    assert page.inner_text(".machine-steps span") == "a step that was cut off"


def test_a_click_on_a_cell_never_loses_it(show, beavers_page):
    page = show(beavers_page)
    page.fill("#sequence", "11@011")
    shown_input(page)
    page.click("#letter-0")
    assert shown_input(page) == "01@011" and page.locator("#letter-2").is_disabled()


def test_a_wrong_run_opens_at_its_first_wrong_token(show, beaver, tmp_path):
    """The model is made to misread state D, which the run first reaches after its opening steps."""
    damaged = read_checkpoint(beaver.path)
    task, embed = damaged.task, damaged.model.encoder.embed.weight
    with torch.no_grad():
        embed[task.symbols.index("D:0")] = embed[task.symbols.index("A:0")]
    page, truth = show(write_page(tmp_path, damaged)), task.answer_kind.true_answer(task.parse(""))
    said = page.evaluate("page.shown.models[0].own_tokens")
    first = next(i for i, token in enumerate(said) if token != truth[i])
    step = 1 + truth[:first].count(task.tokens.open)
    assert step > 2 and f"machine step {step} of" in page.inner_text(".machine-steps span")
    expect(page.locator(".picked")).to_contain_class("mistake")
    text = page.inner_text(".model")
    assert "its first mistake" in text and "✗" in text and "are right" not in text
    page.click(".find-wrong")
    expect(page.locator("#search")).to_be_hidden()
    assert shown_input(page) is not None and "None found" not in page.inner_text("#message")


def test_the_served_page_follows_a_run_too(visit, beaver):
    with serving("--ckpt", beaver.path) as url:
        page = visit(url)
        page.fill(".machine-steps input", "77")
        assert_shows_step(page, beaver.task.table, 77)
        page.close()


def test_blanks_and_a_machines_own_marks_are_told_from_ours(show, trained, tmp_path):
    (tmp_path / "marks.yaml").write_text(MARKS)
    run = trained("--machine", tmp_path / "marks.yaml", "--steps", 1, "--max_tokens", 200)
    page = show(write_page(tmp_path, read_checkpoint(run), "**"))
    assert page.inner_text(".truth") == "halts in state done, with the tape [[␣␣␣*"
    assert page.locator(".sheet button").all_inner_texts()[0].startswith("start")
    point_at(page.locator(".cells").first, 5, 4, (14, 14))
    assert page.inner_text("#tip").startswith("5 ([) attends to 4 (⟦)")


def test_the_pages_own_arithmetic_lies_inside_the_checkers_ranges(
    show, beaver, beavers_page, tmp_path
):
    page, run = show(beavers_page), signal_task.open_run(beaver.path)
    weights, shape, rule = checker.read(run.write_certificate(tmp_path / "a.npz"))
    model = checker.Model(weights, shape, checker.FLOAT32)
    cases = run.task.windows_in(run.tokens("0110").ids.numpy())[0]
    found = model.logits(cases[:, 0], checker.Attention(model, rule).in_case(7, cases), True)
    logits = page.evaluate("backend.run('0110', null)")["models"][0]["logits"][6:]
    assert (abs(logits - found.mid) <= found.radius).all()


def test_a_large_automaton_shows_its_present_row_and_which_states_accept(show, trained, tmp_path):
    run = trained("--regex", "(a|b)*a(a|b){4}", "--steps", 1)
    page = show(write_page(tmp_path, read_checkpoint(run), "aaaaaa"))
    page.locator(".sheet button:enabled").last.click()
    page.locator(".table").evaluate("table => table.scrollIntoView({block: 'center'})")
    assert page.evaluate("document.querySelector('.table').scrollTop") > 0
    assert is_uncovered(page.locator("tr.present th"))
    names = page.locator(".table tr th:first-child").all_inner_texts()[1:]
    assert (len(names), sum(name.endswith("✓") for name in names)) == (32, 16)


@pytest.mark.parametrize("flags", [("--task", "division"), ("--regex", "(ab|ba|cc)*d[a-d]")])
def test_no_labels_of_a_diagram_collide(visit, trained, tmp_path, flags):
    succeeds("explore", "--ckpt", trained(*flags, "--steps", 1), "--out", tmp_path / "page.html")
    page = visit((tmp_path / "page.html").as_uri())
    page.wait_for_selector(".diagram .read")
    boxes = page.eval_on_selector_all(
        ".diagram text", "all => all.map(x => x.getBoundingClientRect().toJSON())"
    )
    for a, b in combinations(boxes, 2):
        apart = [max(a[low] - b[high], b[low] - a[high]) for low, high in SIDES]
        assert max(apart) > -3  # A box has some room around its letters.
