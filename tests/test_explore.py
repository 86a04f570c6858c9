"""The page in real headless Chromium, and its server."""

import http.client
import json
import os
import re
import shutil
import signal
import socket

import psutil
import pytest
import torch
from helpers import finish, refused, started, succeeds
from playwright.sync_api import expect, sync_playwright

import signal_task

INPUT = "BABBCAACBBA"
NAME = "<img src=x onerror=alert(1)> & {{7}} <!--<script>"


@pytest.fixture(scope="module")
def server(solved_run, blind_run, tmp_path_factory):
    named = shutil.copytree(blind_run, tmp_path_factory.mktemp("named") / NAME)
    flags = "--ckpt", solved_run, "--ckpt", named, "--input", INPUT, "--port", 0
    with started("-m", "signal_task", "explore", *flags) as process:
        port = int(re.search(r":(\d+)/", process.stdout.readline())[1])
        assert [c.laddr.ip for c in psutil.Process(process.pid).net_connections()] == ["127.0.0.1"]
        yield port
        process.send_signal(signal.SIGINT)
        assert finish(process) == (130, "", "")


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program and not os.environ.get("CI"):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(), []
    page.set_default_timeout(60_000)
    expect.set_options(timeout=60_000)
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert errors == []


@pytest.fixture
def live(page, server):
    page.goto(f"http://127.0.0.1:{server}/")
    return page


def shown_input(page):
    expect(page.locator("#models")).not_to_have_attribute("aria-busy", "true")
    return "".join(page.locator(".letter").all_inner_texts())


def titles(card, selector):
    return [
        float(node.get_attribute("title").split(": ")[1]) for node in card.locator(selector).all()
    ]


def assert_shows_the_model(page, index, run):
    text, card = shown_input(page), page.locator(".model").nth(index)
    logits, values = signal_task.record(
        signal_task.load(run), torch.tensor([["ABC".index(x) for x in text]])
    )
    assert card.locator(".prediction").inner_text() == str(logits.argmax().item())
    assert card.locator(".truth").inner_text() == str(text[1:].count(text[0]))
    norms = values["encoder.positions"].norm(dim=1)
    for selector, expected in [
        (".distribution .bar", logits.softmax(-1)),
        (".strip div", values["decoder.attention.weights"]),
        (".norms .bar", norms[norms > 0]),
    ]:
        assert titles(card, selector) == pytest.approx(expected.flatten().tolist(), abs=6e-4)
    for head, weights in enumerate(values["encoder.layers.0.attention.weights"][0]):
        cells = card.locator(".cells").nth(head)
        cell = cells.bounding_box()["width"] / len(text)
        cells.hover(position={"x": 7.5 * cell, "y": 2.5 * cell})
        where, value = card.locator("output").nth(head).inner_text().split(": ")
        assert where == f"2 ({text[2]}) attends to 7 ({text[7]})"
        assert float(value) == pytest.approx(weights[2, 7].item(), abs=6e-4)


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
    live.click("#random")
    assert sorted(shown_input(live)) != sorted("CCBBCABCCCA")
    assert_shows_the_model(live, 1, blind_run)


def test_the_lecture_demo_by_keyboard(live):
    before = live.locator(".prediction").all_inner_texts()
    live.press("#front-4", "Enter")
    assert shown_input(live) == "CBABBAACBBA"
    assert (before[0], live.locator(".prediction").all_inner_texts()) == ("4", ["1", before[1]])
    expect(live.locator("#front-4")).to_be_focused()
    live.locator(".cells").first.press("ArrowDown")
    expect(live.locator("output").first).to_contain_text("1 (B) attends to 0 (C)")


def test_mistakes_bad_sequences_and_odd_names(live):
    live.locator(".find-wrong").nth(1).click()
    shown_input(live)
    expect(live.locator(".verdict").nth(1)).to_contain_text("wrong")
    live.locator(".find-wrong").first.click()
    expect(live.locator("#message")).to_contain_text("right on all 177,147")
    for text, message in [
        ("AB<b>", "unknown letter '<'"),
        ("", "too short"),
        ("A" * 129, "at most 128"),
    ]:
        live.fill("#sequence", text)
        expect(live.locator("#message")).to_contain_text(message)
    live.fill("#sequence", "A" * 12)
    expect(live.locator(".result").first).to_contain_text("position table")
    assert live.locator("h2").nth(1).text_content() == NAME and not live.locator("img").count()


def test_a_written_page_stands_alone(page, solved_run, tmp_path):
    out, requests = tmp_path / "page.html", []
    succeeds(
        "explore", "--ckpt", solved_run, "--input", INPUT, "--input", "CCCCCCCCCCA", "--out", out
    )
    page.on("request", lambda request: requests.append(request.url))
    page.goto(out.as_uri())
    page.get_by_role("button", name="CCCCCCCCCCA").click()
    assert shown_input(page) == "CCCCCCCCCCA"
    assert_shows_the_model(page, 0, solved_run)
    assert requests == [out.as_uri()]


@pytest.mark.parametrize(
    ("route", "body", "host", "status"),
    [
        ("run", json.dumps({"input": INPUT}), "localhost", 200),
        ("run", json.dumps({"input": INPUT}), "other.example", 400),
        ("run", json.dumps({"input": "A" * 5000}), "localhost", 413),
        ("run", '{"input": 3}', "localhost", 400),
        ("run", "[" * 3000, "localhost", 400),
        ("wrong", '{"model": -1}', "localhost", 400),
    ],
    ids=["good", "foreign host", "too large", "not text", "too deep", "no such model"],
)
def test_requests_are_checked(server, route, body, host, status):
    connection = http.client.HTTPConnection("127.0.0.1", server)
    connection.request(
        "POST", f"/api/{route}", body, {"Host": host, "Content-Type": "application/json"}
    )
    reply = connection.getresponse()
    assert (reply.status, "error" in json.load(reply)) == (status, status != 200)


def test_a_port_in_use(tiny_run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in refused("explore", "--ckpt", tiny_run, "--port", taken.getsockname()[1])
