"""The page in real headless Chromium, and its server."""

import json
import shutil
import socket
import threading
import time
from itertools import pairwise

import pytest
from browsing import (
    PHONE,
    assert_shows_the_model,
    only_chromium,
    point_at,
    post,
    serving,
    shown_input,
)
from helpers import refused
from playwright.sync_api import expect

import signal_task
from signal_task.checkpoints import read_checkpoint
from signal_task.explorer.server import make_server
from signal_task.explorer.session import Session

INPUT = "BABBCAACBBA"
NAME = "<img src=x onerror=alert(1)> & {{7}} <!--<script>"


@pytest.fixture(scope="module")
def server(solved_run, blind_run, tmp_path_factory):
    named = shutil.copytree(blind_run, tmp_path_factory.mktemp("named") / NAME)
    with serving("--ckpt", solved_run, "--ckpt", named, "--input", INPUT) as url:
        yield url


@pytest.fixture
def live(visit, server):
    return visit(server)


def test_typed_clicked_shuffled_and_random_inputs_show_the_models_numbers(
    live, solved_run, blind_run
):
    live.fill("#sequence", "c c a b c a b c c c a")
    assert shown_input(live) == "CCABCABCCCA"
    live.click("#letter-2")
    assert shown_input(live) == "CCBBCABCCCA"
    assert_shows_the_model(live, 0, solved_run)
    for _ in range(3):
        live.click("#shuffle")
        assert sorted(shown_input(live)) == sorted("CCBBCABCCCA")
    shuffled = shown_input(live)
    live.click("#random")
    expect(live.locator("#sequence")).not_to_have_value(shuffled)  # The server draws the input.
    assert sorted(shown_input(live)) != sorted("CCBBCABCCCA")
    assert_shows_the_model(live, 1, blind_run)


def test_the_lecture_demo_by_keyboard(live):
    shown_input(live)
    before = live.locator(".prediction").all_inner_texts()
    live.press("#front-4", "Enter")
    assert shown_input(live) == "CBABBAACBBA"
    assert (before[0], live.locator(".prediction").all_inner_texts()) == ("4", ["1", before[1]])
    expect(live.locator("#front-4")).to_be_focused()
    live.locator(".cells").first.press("ArrowDown")
    expect(live.locator("#tip")).to_contain_text("1 (B) attends to 0 (C)")


def test_mistakes_bad_sequences_and_odd_names(live):
    with live.expect_response("**/api/wrong?*"):
        live.locator(".find-wrong").nth(1).click()
    expect(live.locator(".verdict").nth(1)).to_contain_text("wrong")
    live.locator(".find-wrong").first.click()
    said = "version_0 at step 260 is right on all 177,147 inputs of length 10"
    expect(live.locator("#message")).to_contain_text(said)
    for text, message in [
        ("AB<b>", "unknown letter '<'"),
        ("", "empty"),
        ("A", "too short"),
        ("A" * 129, "at most 128"),
    ]:
        live.fill("#sequence", text)
        expect(live.locator("#message")).to_contain_text(message)
    live.fill("#sequence", "A" * 12)
    expect(live.locator(".result").first).to_contain_text("position table")
    assert live.locator("h2").nth(1).text_content() == NAME and not live.locator("img").count()


@pytest.mark.parametrize("size", [(1920, 1080), (768, 1024), PHONE, (667, 375)])
def test_a_cells_value_shows_beside_it_by_pointer_or_touch(visit, server, blind_run, size):
    page = visit(server, size)
    shown_input(page)
    example = signal_task.open_run(blind_run).example(INPUT)
    card = page.locator(".model").nth(1)
    for selector, (row, column), values in [
        (".cells", (0, 10), example.self_attention[0][3]),
        (".cells", (10, 0), example.self_attention[0][3]),
        (".strip", (0, 4), example.decoder_attention[3]),
        (".distribution .bars", (0, 3), example.probabilities),
    ]:
        x, y = point_at(card.locator(selector).last, row, column, values.shape)
        tip = page.locator("#tip")
        assert float(tip.inner_text().split(": ")[1]) == pytest.approx(
            values[row, column], abs=6e-4
        )
        expect(tip).to_be_in_viewport(ratio=1)
        box = tip.bounding_box()
        assert box["x"] - 20 < x < box["x"] + box["width"] + 20 and abs(box["y"] - y) < 120
    assert page.evaluate("document.documentElement.scrollWidth") <= size[0]


def test_news_of_no_change_leaves_the_charts_in_place(live):
    shown_input(live)
    chart = live.locator(".cells").first.element_handle()
    live.evaluate("backend.update('state')")
    assert chart.evaluate("chart => chart.isConnected")


def test_each_map_has_its_own_scale_on_which_even_attention_is_pale(live, solved_run, blind_run):
    shown_input(live)
    maps = [
        head
        for run in (solved_run, blind_run)
        for head in signal_task.open_run(run).example(INPUT).self_attention[0]
    ]
    tops = [max(3 / 11, head.max()) for head in maps]
    assert live.locator(".map .legend").all_text_contents() == [f"0{top:.2f}" for top in tops]
    pixels = live.locator(".cells canvas").evaluate_all(
        "maps => maps.flatMap(x => [...x.getContext('2d').getImageData(0, 0, 11, 11).data])"
    )
    weights = [x / top for head, top in zip(maps, tops, strict=True) for x in head.flat]
    reds = [red for _, red in sorted(zip(weights, pixels[::4], strict=True))]
    assert all(a >= b - 1 for a, b in pairwise(reds))
    assert reds[-1] < reds[len(reds) // 2] and reds[len(reds) // 2] > 130  # from 247 down to 8


def test_the_mechanism_names_its_head_and_the_hint_leads_to_the_trained_length(live):
    shown_input(live)
    head = live.evaluate("page.shown.mechanisms[1].head")
    single, several = (card.inner_text() for card in live.locator(".model").all())
    assert f"of its attention in head {head} to" in several and " in head " not in single
    assert live.inner_text(".hint").startswith("Type 11 letters, as in training")


def test_a_long_paste_is_read_whole_or_refused(live):
    live.fill("#sequence", "C" + " " * 1500 + "CCCCCCCCCA")
    assert shown_input(live) == "CCCCCCCCCCA"
    live.fill("#sequence", INPUT + " " * 5000 + "A")
    expect(live.locator("#message")).to_contain_text("too long")


def test_a_slow_search_shows_progress_leaves_the_page_usable_and_cancels(visit, solved_run):
    checkpoint = read_checkpoint(solved_run)
    checkpoint.model.register_forward_hook(lambda _, x, __: time.sleep(len(x[0]) / 1000))
    server = make_server(Session([checkpoint]), [INPUT], 0, "t")
    threading.Thread(target=server.run, daemon=True).start()
    page = visit(f"http://127.0.0.1:{server.effective_port}/?token=t")
    page.click(".find-wrong")  # three minutes of work, as the model now takes 1 ms an input
    page.wait_for_function("document.querySelector('#search progress').value > 0")
    page.click("#front-4")
    expect(page.locator(".prediction")).to_have_text("1")
    expect(page.locator("#search")).to_contain_text("version_0 at step 260")
    page.click("#cancel")
    expect(page.locator("#message")).to_contain_text("cancelled")
    server.close()


@only_chromium
def test_an_old_tab_notices_another_server(live, server, tiny_run):
    shown_input(live)
    with serving("--ckpt", tiny_run) as other:
        live.route("**/api/*", lambda route: route.fulfill(response=route.fetch(
            url=route.request.url.replace(server.split("?")[0], other.split("?")[0]),
            headers=route.request.headers | {"origin": other.split("/?")[0]},
        )))  # fmt: skip
        live.click("#random")
        expect(live.locator("#message")).to_contain_text("has restarted")
        assert shown_input(live) == INPUT
        live.unroute_all(behavior="wait")


def test_refused_text_stays_marked_through_a_search(live):
    live.fill("#sequence", "ABX")
    expect(live.locator("#message")).to_contain_text("unknown letter")
    live.route("**/api/wrong?*", lambda route: route.fulfill(json={"message": "There is none."}))
    live.locator(".find-wrong").first.click()
    expect(live.locator("#message")).to_contain_text("C There is none.")
    expect(live.locator("#models")).to_have_class("stale")


def test_a_server_that_hangs_is_noticed_and_the_old_answer_never_passes_for_new(live):
    shown_input(live)
    held = []
    live.evaluate(
        "() => { const wait = AbortSignal.timeout; AbortSignal.timeout = () => wait(1500); }"
    )
    live.route("**/api/*", lambda route: held.append(route))
    live.fill("#sequence", "CABBCAACBBA")
    expect(live.locator("#message")).to_contain_text("does not answer")
    expect(live.locator("#models")).to_contain_class("stale")
    live.unroute_all(behavior="ignoreErrors")
    expect(live.locator("#models")).not_to_contain_class("stale")
    assert (live.locator(".prediction").first.inner_text(), live.inner_text("#message")) == (
        "2",
        "",
    )


def test_the_last_press_wins_over_a_slow_one_and_over_news(live):
    shown_input(live)
    held = []
    live.route("**/api/random?*", lambda route: held.append(route))
    for later, expected in [
        ("backend.update('state')", "CCCCCCCCCCA"),
        ("document.getElementById('front-1').click()", "CCCCCCCCCCA"),
    ]:
        live.click("#random")
        live.evaluate(later)
        while not held:
            live.wait_for_timeout(20)
        with live.expect_response("**/api/random?*"):
            held.pop().fulfill(json={"input": "CCCCCCCCCCA" if "state" in later else "AAAAAAAAAAA"})
        live.wait_for_timeout(200)
        assert shown_input(live) == expected


@only_chromium
def test_a_touchs_value_goes_away(visit, server):
    page = visit(server, PHONE)
    shown_input(page)
    point_at(page.locator(".cells").first, 2, 2, (11, 11))
    expect(page.locator("#tip")).to_be_visible()
    expect(page.locator("#tip")).to_be_hidden()


@pytest.mark.parametrize(
    ("route", "body", "headers", "status"),
    [
        ("run", json.dumps({"input": INPUT}), {"Host": "localhost"}, 200),
        ("run", json.dumps({"input": INPUT}), {"Host": "other.example"}, 400),
        ("wrong", '{"model": 0}', {"Origin": "http://other.example"}, 403),
        ("run", json.dumps({"input": "A" * 5000}), {}, 413),
        ("run", '{"input": 3}', {}, 400),
        ("run", "[" * 3000, {}, 400),
        ("wrong", '{"model": -1}', {}, 400),
        ("train", '{"model": 0, "settings": {}}', {}, 400),
    ],
    ids=["good", "host", "origin", "too large", "not text", "too deep", "no model", "no training"],
)
def test_requests_are_checked(server, route, body, headers, status):
    assert post(server, route, body, headers) == status


@pytest.mark.parametrize("query", ["", "?token=", "?token=wrong", "?token=é"])
def test_no_route_answers_without_the_token(server, visit, query):
    bare = server.split("?")[0] + query.replace("é", "%C3%A9")
    assert {post(bare, route, '{"model": 0}') for route in ("state", "wrong", "train")} == {403}
    assert "needs its token" in visit(bare).inner_text("main p")


def test_a_token_can_be_chosen(tiny_run):
    with serving("--ckpt", tiny_run, "--token", "a b&c") as url:
        assert url.endswith("/?token=a+b%26c") and post(url, "state", "{}") == 200
    assert "--token" in refused("explore", "--ckpt", tiny_run, "--token", "")


def test_a_port_in_use(tiny_run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in refused("explore", "--ckpt", tiny_run, "--port", taken.getsockname()[1])
